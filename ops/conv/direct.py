"""Convolution on the GEMM core, for any kernel, stride, dilation and grouping."""

from functools import partial
from typing import NamedTuple

from lite.core import Array
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import WORK_PER_ELEMENT, spaced

from ..elementwise.native import emit_temporary
from ..gemm import Blocking, blocking, pack_matrices, round_up, sparse_blocking
from .conv2d import Conv2d, Ending, Filtering, conv_kernel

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

    def only_picks_pixels(self, source: View, out: View) -> bool:
        """Whether each output reads one pixel, and none reads padding, so that the input can be read in place."""
        (_, _, in_height, in_width), (_, _, height, width) = source.shape, out.shape
        is_inside = (height - 1) * self.strides[0] < in_height and (width - 1) * self.strides[1] < in_width
        return self.kernel[0] == self.kernel[1] == 1 and self.pad_top == self.pad_left == 0 and is_inside


def geometry_of(op: Filtering) -> Geometry:
    return Geometry(op.weights.shape[2:], op.strides, op.dilations, op.pads[0][0], op.pads[1][0], op.groups)


def patch_rows(tape: TapeBuilder, weights: View, row_words: int, extent: int, stride: int, height: int) -> int:
    """The output rows that one padded copy serves. Each passes over all the weights, so large weights want many."""
    budget = max(tape.tuning["patch_bytes"], weights.nbytes // 2) // (row_words * 4)
    rows = min(max((budget - extent) // stride + 1, 1), height)
    return -(-height // -(-height // rows))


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
    channels = source.shape[1]
    depth, extent = channels // groups * kernel_height * kernel_width, (kernel_height - 1) * dilation_y + 1
    span = (width - 1) * stride_x + (kernel_width - 1) * dilation_x + 1
    is_planar = source.strides[1] != 1 and channels > 1
    if geometry.only_picks_pixels(source, ending.out) and not is_planar:
        patch, scratch = (0, 0, 0, 0), 0
    else:
        pixel_stride, channel_stride = (1, round_up(span, 16)) if is_planar else (spaced(channels), 1)
        row_stride = spaced(channels * channel_stride if is_planar else span * pixel_stride)
        rows = patch_rows(tape, weights, row_stride, extent, stride_y, height)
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


def _useful_taps(op: Conv2d) -> tuple[range, ...]:
    """Along each axis, the taps that ever meet the input. On a map smaller than the kernel, some meet only padding."""
    sizes, counts = (op.shape_from_format(shape)[2:] for shape in (op.x.shape, op.result_shape))
    return tuple(
        range(max(-(((count - 1) * stride - pad) // apart), 0), min(-(-(size + pad) // apart), taps)) or range(1)
        for size, count, taps, stride, apart, (pad, _) in zip(
            sizes, counts, op.weights.shape[2:], op.strides, op.dilations, op.pads
        )
    )


def _pack(op: Conv2d, tape: TapeBuilder, skips_zeros: bool, taps: tuple[range, ...] | None) -> tuple[View, Blocking]:
    filters, channels, height, width = op.weights.shape
    rows, columns = taps or (range(height), range(width))
    groups, count = op.groups, len(rows) * len(columns)
    shape = (groups, channels * count, filters // groups)
    blocks = (sparse_blocking if skips_zeros else blocking)(tape, *shape[1:])

    def as_matrices(data: Array) -> Array:
        used = data[:, :, rows.start : rows.stop, columns.start : columns.stop]
        return used.reshape(groups, -1, shape[1]).transpose(0, 2, 1)

    is_whole = count == height * width
    packed = (
        pack_matrices(tape, op.weights, ("filters", rows, columns), shape, blocks.panel, as_matrices, count, is_whole),
        blocks,
    )
    if op.weights.is_weight:
        tape.memo[op, skips_zeros, taps] = packed
    return packed


def _emit(op: Conv2d, tape: TapeBuilder, skips_zeros: bool) -> None:
    source = op.any_image(tape, op.x)
    if source.strides[1] != 1 and (source.shape[1] > _MAX_PLANES or source.strides[3] != 1):
        source = op.input_image(tape, op.x)
    kernel, top, left, taps = op.weights.shape[2:], op.pads[0][0], op.pads[1][0], None
    if top >= source.shape[2] or left >= source.shape[3]:
        rows, columns = taps = _useful_taps(op)
        kernel = (len(rows), len(columns))
        top, left = top - rows.start * op.dilations[0], left - columns.start * op.dilations[1]
    weights, blocks = tape.memo.get((op, skips_zeros, taps)) or _pack(op, tape, skips_zeros, taps)
    geometry = Geometry(kernel, op.strides, op.dilations, top, left, op.groups)
    ending = op.ending(tape)
    gates = tape.optional(op.input_gate), tape.optional(op.output_gate)
    if gates[0] is not None and ending.out.shape[1] > source.shape[2] * source.shape[3]:
        # There are more filters than pixels, so the input is the smaller thing to scale.
        source, gates = emit_temporary(tape, "mul", source, gates[0]), (None, gates[1])
        source = source if source.is_dense_along(1) else tape.copied_image(source)
    emit_direct(tape, source, weights, blocks, geometry, ending, gates)
    op.finish(tape, ending)


def _sparse_refusal(op: Conv2d) -> str | None:
    """It reads whole vectors of channels, so they must not run over from one tap into the next."""
    _, channels, height, width = op.weights.shape
    is_read_in_place = height == width == 1 and not any(map(any, op.pads)) and channels > _MAX_PLANES
    return None if is_read_in_place or channels % _MAX_LANES == 0 else f"its channels are no multiple of {_MAX_LANES}"


conv_kernel("direct", lambda op: None, takes_gates=True)(partial(_emit, skips_zeros=False))
conv_kernel("sparse", _sparse_refusal, takes_gates=True)(partial(_emit, skips_zeros=True))
