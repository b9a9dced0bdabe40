"""Convolution on the GEMM core, for any kernel, stride, dilation and grouping."""

from collections.abc import Callable
from typing import NamedTuple

from lite.core import native_kernel
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import WORK_PER_ELEMENT, spaced

from ..gemm import Blocking, blocking, pack_matrices, round_up, sparse_blocking
from .conv2d import Conv2d, Ending

# With this few channels, as in a picture, reading planes where they lie beats interleaving them first.
_MAX_PLANES = 4


class Geometry(NamedTuple):
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pad_top: int
    pad_left: int
    """Either may be negative, which skips input. Whatever is read past the other edges is zero."""
    groups: int


def emit_direct(tape: TapeBuilder, source: View, weights: View, blocks: Blocking, geometry: Geometry, ending: Ending) -> None:
    (kernel_height, kernel_width), (stride_y, stride_x), (dilation_y, dilation_x), top, left, groups = geometry
    batch, filters, height, width = ending.out.shape
    _, channels, in_height, in_width = source.shape
    depth, extent = channels // groups * kernel_height * kernel_width, (kernel_height - 1) * dilation_y + 1
    span = (width - 1) * stride_x + (kernel_width - 1) * dilation_x + 1
    is_planar = not source.is_dense_along(1)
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
    workspace = -1
    if blocks.sparse_depth_block:
        workspace, scratch = scratch, scratch + blocks.workspace_bytes(depth)
    outputs = batch * height * width * filters
    tape.stage(
        "conv",
        (ending.out, source, ending.residual, weights, ending.bias),
        Window(extent, stride_y, top),
        (
            *(kernel_height, kernel_width, stride_x, left, dilation_y, dilation_x, groups),
            *patch,
            workspace,
            *blocks,
            *ending.activation,
        ),
        work=outputs * (depth + WORK_PER_ELEMENT) + weights.shape[0] * WORK_PER_ELEMENT,
        multiply_adds=outputs * depth,
        scratch=scratch,
        weight_bytes=weights.shape[0] * 4,
        channel_slices=groups if groups > 1 else -(-filters // blocks.panel),
    )


def _emit(op: Conv2d, tape: TapeBuilder, choose_blocking: Callable[[TapeBuilder, int, int], Blocking]) -> str | None:
    if refusal := op.native_refusal():
        return refusal
    filters, channels, kernel_height, kernel_width = op.weights.shape
    groups, depth = op.groups, channels * kernel_height * kernel_width
    source = op.any_image(tape, op.x)
    if source.strides[1] != 1 and (source.shape[1] > _MAX_PLANES or source.strides[3] != 1):
        source = op.input_image(tape, op.x)
    blocks = choose_blocking(tape, depth, filters // groups)
    weights = pack_matrices(
        tape,
        op.weights,
        "filters",
        (groups, depth, filters // groups),
        blocks.panel,
        lambda data: data.transpose(0, 2, 3, 1).reshape(groups, -1, depth).transpose(0, 2, 1),
    )
    geometry = Geometry((kernel_height, kernel_width), op.strides, op.dilations, op.pads[0][0], op.pads[1][0], groups)
    ending = op.ending(tape)
    emit_direct(tape, source, weights, blocks, geometry, ending)
    op.finish(tape, ending)
    return None


@native_kernel("direct", Conv2d, layout="channels last")
def direct(op: Conv2d, tape: TapeBuilder) -> str | None:
    return _emit(op, tape, blocking)


@native_kernel("sparse", Conv2d, layout="channels last")
def sparse(op: Conv2d, tape: TapeBuilder) -> str | None:
    """Skips the zeros of its input, in each block of pixels where they are many."""
    _, channels, *kernel = op.weights.shape
    if channels <= _MAX_PLANES or (channels % tape.instruction_set.lanes and (max(kernel) > 1 or max(map(max, op.pads)))):
        return "its channels do not fill whole vectors"
    return _emit(op, tape, sparse_blocking)
