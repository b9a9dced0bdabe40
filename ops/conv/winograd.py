"""3x3 convolution at stride 1 with 2.25 (F(2,3)) or 4 (F(4,3)) times fewer multiplications."""

import numpy as np

from lite.core import Array, native_kernel
from lite.planner import TapeBuilder, Window
from lite.planner.builder import WORK_PER_ELEMENT, spaced
from lite.runtime.native import floats, lib

from ..gemm import blocking, panel_width, round_up
from .conv2d import Conv2d

# Weights that fit in no cache come from memory once for each block of tiles, so blocks then grow up to this.
_MAX_BLOCK = 64
_MIN_BLOCK = 12


def _emit(op: Conv2d, tape: TapeBuilder, tile: int) -> str | None:
    if op.weights.shape[2:] != (3, 3) or op.strides != (1, 1) or op.dilations != (1, 1) or op.groups != 1:
        return "it is not a plain 3x3 convolution at stride 1"
    if refusal := op.native_refusal():
        return refusal
    filters, channels, _, _ = op.weights.shape
    lanes, panel, positions = tape.instruction_set.lanes, panel_width(tape, filters), (tile + 2) ** 2

    def pack(data: Array, packed: Array) -> None:
        dense = np.require(data, requirements=("C", "A"))
        lib.lite_pack_winograd(floats(dense), filters, channels, tile, panel, lanes, floats(packed))

    weights = tape.packed(op.weights, ("winograd", tile, panel), positions * channels * round_up(filters, lanes), pack)
    source, ending = op.input_image(tape, op.x), op.ending(tape)
    batch, _, height, width = ending.out.shape
    tiles = batch * -(-height // tile) * -(-width // tile)
    input_stride, product_stride = spaced(round_up(channels, lanes)), spaced(round_up(filters, lanes))
    budget = max(tape.tuning["winograd_bytes"], weights.nbytes // 2)
    block = budget // (positions * (input_stride + product_stride) * 4)
    block = round_up(min(max(block, _MIN_BLOCK), _MAX_BLOCK, tiles), 4)
    # An odd number of cache lines apart, so that the positions of one tile spread over the cache's sets.
    input_plane, product_plane = (round_up(block * stride, 32) + 16 for stride in (input_stride, product_stride))
    tape.stage(
        "winograd",
        (ending.out, source, ending.residual, weights, ending.bias),
        Window(3, 1, op.pads[0][0], tile),
        (
            *(op.pads[1][0], block, input_stride, input_plane, product_stride, product_plane),
            *blocking(tape, channels, filters),
            *ending.activation,
        ),
        work=tiles * positions * (channels * filters + (channels + filters) * WORK_PER_ELEMENT),
        multiply_adds=tiles * positions * channels * filters,
        scratch=4 * (input_stride + positions * (input_plane + product_plane)),
        weight_bytes=weights.nbytes,
        channel_slices=-(-filters // panel),
    )
    op.finish(tape, ending)
    return None


@native_kernel("winograd4", Conv2d, layout="channels last")
def winograd4(op: Conv2d, tape: TapeBuilder) -> str | None:
    return _emit(op, tape, 4)


@native_kernel("winograd2", Conv2d, layout="channels last")
def winograd2(op: Conv2d, tape: TapeBuilder) -> str | None:
    return _emit(op, tape, 2)
