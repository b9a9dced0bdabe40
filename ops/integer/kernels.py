"""The binding of the integer layers to C. Every kernel gives the same bits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lite.core import Array, dtypes, native_kernel
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import CODE_SLACK, WORK_PER_ELEMENT
from lite.toolchain.instruction_sets import kernel_name

from ..conv import winograd
from ..conv.conv2d import Ending
from ..conv.direct import geometry_of
from ..conv.narrow import (
    POINTWISE,
    as_words,
    emit_narrow,
    in_lane_order,
    pack_filter,
    packed_panels,
    pairs_are_small,
    per_word,
)
from ..gemm import blocking, round_up
from .layers import IntegerConv2d, IntegerFullyConnected, IntegerLayer
from .recode import CODES_AT_ONCE

# As in kernels_c/kernels/code_depthwise.c.
_LONG_TILE = 7
_DEPTHWISE_BLOCK_BYTES = 16384

# Winograd's filter transforms, times 2 and 24. The last row of the second lacks a factor of 4, which C supplies.
_TRANSFORMS = {
    2: ((2, 0, 0), (1, 1, 1), (1, -1, 1), (0, 0, 2)),
    4: ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 6)),
}
_SCALES = {2: 4, 4: 576}
# A 32-bit sum loses the power of two in that scale.
_LARGEST_SUMS = {2: 2**29 - 1, 4: 2**25 - 1}


def _padded(values: Array) -> Array:
    return np.concatenate([values, np.zeros(CODE_SLACK, values.dtype)])


def _operands(op: IntegerLayer, tape: TapeBuilder, arithmetic: str, scale: int = 1) -> tuple[View, Ending]:
    """The input, and an ending whose bias takes the input's zeros out of sums that are `scale` times too large."""
    key = (op, "zeros", arithmetic, scale)
    if key not in tape.memo:
        start = -scale * op.sums_of_zeros(tape.instruction_set.narrow[arithmetic].code_offset)
        tape.memo[key] = tape.weight(_padded(start.astype(np.int32))), tape.weight(_padded(op.zeros()))
    (start, zeros), (table, words) = tape.memo[key], op.recoding(tape)
    source = op.operand(tape, tape.view(op.x))
    return source, Ending(op.room(tape), op.residual_image(tape), start, words, (zeros, table))


def _direct(op: IntegerLayer, tape: TapeBuilder, arithmetic: str) -> str | None:
    geometry, key = geometry_of(op) if isinstance(op, IntegerConv2d) else POINTWISE, (op, arithmetic)
    if key not in tape.memo:
        filters = op.weights.array.reshape(*op.weights.shape[:2], *geometry.kernel)
        is_exact = arithmetic != "small_quads" or pairs_are_small(filters)
        tape.memo[key] = pack_filter(tape, filters, geometry, arithmetic) if is_exact else None
    if tape.memo[key] is None:
        return "its weights are large enough to saturate"
    source, ending = _operands(op, tape, arithmetic)
    emit_narrow(tape, source, tape.memo[key], geometry, ending)
    return None


def _depthwise(op: IntegerConv2d, tape: TapeBuilder, arithmetic: str) -> str | None:
    channels, depth, kernel_height, kernel_width = op.weights.shape
    if (channels, depth) != (op.groups, 1):
        return "it is not one filter for each channel"
    key = (op, "depthwise", arithmetic)
    if key not in tape.memo:
        spare = -channels % tape.instruction_set.lanes
        columns = np.pad(op.weights.array[:, 0], ((0, spare), (0, 0), (0, 0))).swapaxes(1, 2)
        tape.memo[key] = tape.weight(in_lane_order(tape, as_words(columns, arithmetic).T.ravel(), arithmetic))
    source, ending = _operands(op, tape, arithmetic)
    pixel_bytes = 4 * (round_up(channels, CODES_AT_ONCE) | CODES_AT_ONCE)
    block_pixels = max(_DEPTHWISE_BLOCK_BYTES // (pixel_bytes * _LONG_TILE), 1) * _LONG_TILE
    padding = round_up(8 * round_up(kernel_height, per_word(arithmetic)), 64)
    sums = round_up(padding + (source.shape[3] - 1) * source.strides[3] + channels + CODE_SLACK, 64)
    taps = kernel_height * kernel_width
    tape.stage(
        kernel_name("code_depthwise", arithmetic),
        (ending.out, source, ending.residual, tape.memo[key], ending.bias, *ending.tables),
        Window((kernel_height - 1) * op.dilations[0] + 1, op.strides[0], op.pads[0][0]),
        (
            *(kernel_height, kernel_width, op.strides[1], op.pads[1][0], *op.dilations),
            *(padding, sums, block_pixels),
            *ending.activation,
        ),
        work=op.out.size * (taps + WORK_PER_ELEMENT),
        multiply_adds=op.out.size * taps,
        scratch=sums + (block_pixels + _LONG_TILE) * pixel_bytes,
        weight_bytes=tape.memo[key].nbytes,
        channel_slices=-(-channels // CODES_AT_ONCE),
    )
    return None


def _transformed(filters: Array, tile: int) -> Array:
    """[positions, filters, channels]. No entry passes 144 * 128."""
    taps = np.ascontiguousarray(filters.transpose(2, 3, 0, 1), np.int16)
    for _ in range(2):  # down the columns, then along the rows
        transformed = np.zeros((taps.shape[1], tile + 2, *taps.shape[2:]), np.int16)
        for row, factors in enumerate(_TRANSFORMS[tile]):
            for factor, line in zip(factors, taps):
                if factor:
                    transformed[:, row] += line if factor == 1 else factor * line
        taps = transformed
    return taps.reshape(-1, *filters.shape[:2])


def _winograd(op: IntegerConv2d, tape: TapeBuilder, arithmetic: str, tile: int) -> str | None:
    if refusal := winograd.refusal(op):
        return refusal
    key = (op, "winograd", tile)
    if key not in tape.memo:
        tape.memo[key] = None
        if op.largest_source() <= _LARGEST_SUMS[tile] or op.largest_sum() <= _LARGEST_SUMS[tile]:
            words = as_words(_transformed(op.weights.array, tile), arithmetic)
            panel = blocking(tape, words.shape[2], words.shape[1], arithmetic=arithmetic).panel
            tape.memo[key] = tape.weight(packed_panels(tape, words, panel, arithmetic))
    if tape.memo[key] is None:
        return "its sums could be too large to be exact"
    winograd.emit_phases(op, tape, tape.memo[key], tile, *_operands(op, tape, arithmetic, _SCALES[tile]), arithmetic)
    return None


def _register(name: str, arithmetic: str, emit: Callable[..., str | None], *op_classes: type[IntegerLayer]) -> None:
    def emit_or_refuse(op: IntegerLayer, tape: TapeBuilder) -> str | None:
        return op.native_refusal() or emit(op, tape, arithmetic)

    native_kernel(name, *op_classes, dtypes=(dtypes.UINT8,), layout="channels last", arithmetic=arithmetic)(
        emit_or_refuse
    )


for _arithmetic in ("quads", "pairs"):
    _register(f"depthwise_{_arithmetic}", _arithmetic, _depthwise, IntegerConv2d)
for _arithmetic in ("quads", "small_quads", "pairs"):
    _register(_arithmetic, _arithmetic, _direct, IntegerConv2d, IntegerFullyConnected)
for _tile in _TRANSFORMS:
    _register(f"winograd{_tile}", "pairs", partial(_winograd, tile=_tile), IntegerConv2d)
