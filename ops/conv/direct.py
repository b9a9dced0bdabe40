"""Convolution on the GEMM core, for any kernel, stride, dilation and grouping."""

from functools import partial
from typing import NamedTuple

from lite.core import Array, Tensor
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import WORK_PER_ELEMENT, spaced

from ..elementwise.native import emit_elementwise
from ..epilogue import NO_ACTIVATION_WORDS
from ..gemm import Blocking, blocking, pack_matrices, round_up, sparse_blocking
from .conv2d import Conv2d, Ending, conv_kernel

# With this few channels, as in a picture, reading planes where they lie beats interleaving them first.
_MAX_PLANES = 4
_MAX_LANES = 16


class Geometry(NamedTuple):
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pad_top: int
    pad_left: int
    """Either may be negative, which skips input. Whatever is read past the other edges is zero."""
    groups: int


def emit_direct(
    tape: TapeBuilder,
    source: View,
    weights: View,
    blocks: Blocking,
    geometry: Geometry,
    ending: Ending,
    gates: tuple[View | None, View | None] = (None, None),
) -> None:
    (kernel_height, kernel_width), (stride_y, stride_x), (dilation_y, dilation_x), top, left, groups = geometry
    batch, filters, height, width = ending.out.shape
    _, channels, in_height, in_width = source.shape
    depth, extent = channels // groups * kernel_height * kernel_width, (kernel_height - 1) * dilation_y + 1
    span = (width - 1) * stride_x + (kernel_width - 1) * dilation_x + 1
    is_planar = source.strides[1] != 1 and channels > 1
    stays_inside = top == left == 0 and span <= in_width and (height - 1) * stride_y < in_height
    if kernel_height == kernel_width == 1 and stays_inside and not is_planar:
        patch, scratch = (0, 0, 0, 0), 0
    else:
        pixel_stride, channel_stride = (1, round_up(span, 16)) if is_planar else (spaced(channels), 1)
        row_stride = spaced(channels * channel_stride if is_planar else span * pixel_stride)
        # Each batch of rows passes over all the weights, so large weights want many rows.
        budget = max(tape.tuning["patch_bytes"], weights.nbytes // 2) // (row_stride * 4)
        rows = min(max((budget - extent) // stride_y + 1, 1), height)
        rows = -(-height // -(-height // rows))
        patch = (rows, row_stride, pixel_stride, channel_stride)
        scratch = 4 * (round_up(depth, 16) + ((rows - 1) * stride_y + extent) * row_stride)
    workspace = gated_weights = -1
    if gates != (None, None):
        gated_weights, scratch = scratch, scratch + 4 * round_up(weights.shape[0] + filters, 16)
    if blocks.sparse_depth_block:
        workspace, scratch = scratch, scratch + blocks.workspace_bytes(depth)
    outputs = batch * height * width * filters
    tape.stage(
        "conv",
        (ending.out, source, ending.residual, weights, ending.bias, *gates),
        Window(extent, stride_y, top),
        (
            *(kernel_height, kernel_width, stride_x, left, dilation_y, dilation_x, groups),
            *patch,
            *(gated_weights, workspace),
            *blocks,
            *ending.activation,
        ),
        work=outputs * (depth + WORK_PER_ELEMENT) + weights.shape[0] * WORK_PER_ELEMENT,
        multiply_adds=outputs * depth,
        scratch=scratch,
        weight_bytes=weights.shape[0] * 4,
        channel_slices=groups if groups > 1 else -(-filters // blocks.panel),
    )


def _pack(op: Conv2d, tape: TapeBuilder, skips_zeros: bool) -> tuple[View, Blocking]:
    filters, channels, height, width = op.weights.shape
    groups, depth = op.groups, channels * height * width
    blocks = (sparse_blocking if skips_zeros else blocking)(tape, depth, filters // groups)

    def as_matrices(data: Array) -> Array:
        return data.reshape(groups, -1, depth).transpose(0, 2, 1)

    shape = (groups, depth, filters // groups)
    packed = pack_matrices(tape, op.weights, "filters", shape, blocks.panel, as_matrices, height * width), blocks
    if op.weights.is_weight:
        tape.memo[op, skips_zeros] = packed
    return packed


def _emit(op: Conv2d, tape: TapeBuilder, skips_zeros: bool) -> None:
    weights, blocks = tape.memo.get((op, skips_zeros)) or _pack(op, tape, skips_zeros)
    source = op.any_image(tape, op.x)
    if source.strides[1] != 1 and (source.shape[1] > _MAX_PLANES or source.strides[3] != 1):
        source = op.input_image(tape, op.x)
    geometry = Geometry(op.weights.shape[2:], op.strides, op.dilations, op.pads[0][0], op.pads[1][0], op.groups)
    ending = op.ending(tape)
    gates = tape.optional(op.input_gate), tape.optional(op.output_gate)
    if gates[0] is not None and ending.out.shape[1] > source.shape[2] * source.shape[3]:
        # There are more filters than pixels, so the input is the smaller thing to scale.
        gated = Tensor("gated")
        gated.describe(source.shape, op.x.dtype)
        emit_elementwise(tape, gated, "mul", source, gates[0], NO_ACTIVATION_WORDS)
        source, gates = tape.channels_last(gated), (None, gates[1])
    emit_direct(tape, source, weights, blocks, geometry, ending, gates)
    op.finish(tape, ending)


def _sparse_refusal(op: Conv2d) -> str | None:
    """It reads whole vectors of channels, so they must not run over from one tap into the next."""
    _, channels, height, width = op.weights.shape
    is_read_in_place = height == width == 1 and not any(map(any, op.pads)) and channels > _MAX_PLANES
    return None if is_read_in_place or channels % _MAX_LANES == 0 else f"its channels are no multiple of {_MAX_LANES}"


conv_kernel("direct", lambda op: None, takes_gates=True)(partial(_emit, skips_zeros=False))
conv_kernel("sparse", _sparse_refusal, takes_gates=True)(partial(_emit, skips_zeros=True))
