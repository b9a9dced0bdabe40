"""The binding to C of convolutions and matrix products whose operands have 8 or 16 bits."""

from typing import NamedTuple

import numpy as np

from lite.core import Array, dtypes
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import CODE_SLACK, WORK_PER_ELEMENT, spaced
from lite.runtime.native import floats, lib
from lite.toolchain.instruction_sets import INTEGER_ARITHMETIC, kernel_name

from ..gemm import Blocking, blocking, round_up, sparse_blocking
from .conv2d import Ending
from .direct import Geometry, patch_rows

_OPERAND_TYPES = {
    "pairs": dtypes.INT16,
    "quads": dtypes.INT8,
    "small_quads": dtypes.INT8,
    "bf16": np.dtype(np.uint16),
    "fp16": dtypes.FLOAT16,
}
# The block of integer sums that waits for the epilogue.
_BLOCK_COLUMNS, _BLOCK_BYTES = 64, 16384
POINTWISE = Geometry((1, 1), (1, 1), (1, 1), 0, 0, 1)
LARGEST_SMALL_PAIR = 128
"""The largest sum of two weights whose products with any codes fit 16 bits."""


def per_word(arithmetic: str) -> int:
    return 4 // _OPERAND_TYPES[arithmetic].itemsize


def as_words(values: Array, arithmetic: str) -> Array:
    """Operands along the last axis, padded with zeros to whole words, which are typed as floats."""
    if arithmetic == "bf16":  # the top half of a float, rounded to even
        bits = np.ascontiguousarray(values).view(np.uint32)
        values = np.where(np.isnan(values), bits | 0x400000, bits + (0x7FFF + (bits >> 16 & 1))) >> 16
    depth = values.shape[-1]
    operands = np.zeros((*values.shape[:-1], round_up(depth, per_word(arithmetic))), _OPERAND_TYPES[arithmetic])
    with np.errstate(over="ignore"):
        operands[..., :depth] = values
    return operands.view(np.float32)


def in_lane_order(tape: TapeBuilder, words: Array, arithmetic: str) -> Array:
    """Whole vectors of words, as the instruction set wants each vector."""
    if not tape.instruction_set.narrow[arithmetic].splits_words:
        return words
    halves = words.view(np.int16).reshape(-1, tape.instruction_set.lanes, 2)
    return np.ascontiguousarray(halves.swapaxes(1, 2)).reshape(-1).view(np.float32)


def packed_panels(tape: TapeBuilder, words: Array, panel: int, arithmetic: str) -> Array:
    """Matrices of words, [count, columns, depth], as GEMM's panels."""
    count, columns, depth = words.shape
    lanes = tape.instruction_set.lanes
    packed = np.zeros((count, depth * round_up(columns, lanes)), np.float32)
    for matrix, target in zip(words, packed):
        lib.lite_pack_panels(floats(matrix), depth, columns, 1, depth, 1, panel, lanes, floats(target))
    return in_lane_order(tape, packed.reshape(-1), arithmetic)


class NarrowFilter(NamedTuple):
    """Packed weights, and the layout of the copy of the input that goes with them. Strides count operands."""

    arithmetic: str
    weights: View
    blocks: Blocking
    runs: int
    run_words: int
    pixel_stride: int
    group_stride: int


def pairs_are_small(filters: Array) -> bool:
    """Whether int8 filters suit small_quads, in which channels 2i and 2i + 1 share a 16-bit sum of products."""
    pairs = filters.shape[1] // 2
    sums = np.add(filters[:, 0 : 2 * pairs : 2], filters[:, 1 : 2 * pairs : 2], dtype=np.int16)
    return int(np.abs(sums).max(initial=0)) <= LARGEST_SMALL_PAIR


def pack_filter(
    tape: TapeBuilder, filters: Array, geometry: Geometry, arithmetic: str, skips_zeros: bool = False
) -> NarrowFilter:
    """`filters` is [filters, channels / groups, height, width]."""
    count, channels, height, width = filters.shape
    unit, groups = per_word(arithmetic), geometry.groups
    group_stride = round_up(channels, unit)
    pixel_stride, runs = groups * group_stride if groups > 1 else spaced(group_stride // unit) * unit, width
    # A picture's three channels waste less of their words when a row of the kernel is read as one run. What lies
    # past the run's end meets weights of zero, which only integers are sure to survive.
    is_one_run = groups == geometry.dilations[1] == 1 and geometry.strides[1] * channels % unit == 0
    if channels % unit and is_one_run and arithmetic in ("pairs", "quads"):
        pixel_stride, runs = channels, 1
    words = as_words(filters.transpose(0, 2, 3, 1).reshape(count, height, runs, -1), arithmetic)
    matrices = words.reshape(groups, count // groups, -1)
    shape = matrices.shape[2], count // groups
    blocks = sparse_blocking(tape, *shape) if skips_zeros else blocking(tape, *shape, arithmetic=arithmetic)
    weights = tape.weight(packed_panels(tape, matrices, blocks.panel, arithmetic))
    return NarrowFilter(arithmetic, weights, blocks, runs, words.shape[3], pixel_stride, group_stride)


def _is_words_already(tape: TapeBuilder, source: View, arithmetic: str) -> bool:
    is_aligned = not any(size % 4 for size in (source.offset, source.strides[0], *source.strides[2:]))
    return per_word(arithmetic) == 4 and not tape.instruction_set.narrow[arithmetic].code_offset and is_aligned


def emit_narrow(
    tape: TapeBuilder, source: View, packed: NarrowFilter, geometry: Geometry, ending: Ending, gate: View | None = None
) -> None:
    (kernel_height, kernel_width), (stride_y, stride_x), (dilation_y, dilation_x), top, left, groups = geometry
    arithmetic, weights, blocks, runs, run_words, pixel_stride, group_stride = packed
    batch, filters, height, width = ending.out.shape
    unit, depth = per_word(arithmetic), kernel_height * runs * run_words
    extent = (kernel_height - 1) * dilation_y + 1
    span = (width - 1) * stride_x + (kernel_width - 1) * dilation_x + 1
    row_words = -(-span * pixel_stride // unit)
    if extent > 1:
        row_words = spaced(row_words)
    if groups == 1 and geometry.only_picks_pixels(source, ending.out) and _is_words_already(tape, source, arithmetic):
        rows, patch_words, row_words, pixel_stride = 0, 0, source.strides[2] // unit, source.strides[3]
    else:
        rows = patch_rows(tape, weights, row_words, extent, stride_y, height)
        patch_words = ((rows - 1) * stride_y + extent) * row_words
    sums = scratch = round_up(4 * (round_up(depth, 16) + patch_words) + CODE_SLACK, 64)
    block_pixels = block_columns = 0
    if arithmetic in INTEGER_ARITHMETIC:
        block_columns = round_up(min(filters // groups, _BLOCK_COLUMNS), blocks.panel)
        # Weights that do not stay in the cache want many pixels for each pass over them.
        is_small = weights.nbytes <= tape.tuning["gemm_small_weights"]
        block_pixels = _BLOCK_BYTES // (4 * block_columns) if is_small else blocks.row_block
        scratch += 4 * (min(block_pixels, (rows or height) * width) + 8) * block_columns + CODE_SLACK
    workspace = -1
    if blocks.sparse_depth_block:
        workspace, scratch = scratch, scratch + blocks.workspace_bytes(depth)
    outputs = batch * height * width * filters
    tape.stage(
        kernel_name("narrow_conv", arithmetic),
        (ending.out, source, ending.residual, weights, ending.bias, *(ending.tables or (None, None)), gate),
        Window(extent, stride_y, top),
        (
            *(kernel_height, stride_x, left, dilation_y, groups),
            *(runs, run_words, dilation_x * pixel_stride // unit),
            *(rows, span, row_words * unit, pixel_stride, group_stride),
            *(sums, block_pixels, block_columns, workspace),
            *blocks,
            *ending.activation,
        ),
        work=outputs * (depth + WORK_PER_ELEMENT) + weights.shape[0] * WORK_PER_ELEMENT,
        multiply_adds=outputs * source.shape[1] // groups * kernel_height * kernel_width,
        scratch=scratch,
        weight_bytes=weights.nbytes,
        channel_slices=groups if groups > 1 else -(-filters // blocks.panel),
    )


def rows_as_image(tape: TapeBuilder, view: View, length: int) -> View:
    """Rows of `length` elements as an image one pixel wide, so that a matrix product is a POINTWISE convolution."""
    rows = tape.rows(view, length)
    step = rows.strides[0] if rows.shape[0] > 1 else length
    return rows.strided((1, length, rows.shape[0], 1), (0, 1, step, step))
