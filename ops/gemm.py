"""Packing and blocking for the GEMM core, shared by convolutions and matrix products."""

import functools
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from lite.core import Array, Tensor
from lite.planner import TapeBuilder, View
from lite.runtime.native import floats, lib
from lite.toolchain.instruction_sets import FLOAT

# A tile one vector wide loads more than it multiplies, so its columns cost this much more.
_NARROW_TILE_COST = 1.4
# As kernels_c/kernels/sparse_gemm.c has them.
_MAX_SPARSE_VECTORS, _MAX_SPARSE_DEPTH_BLOCK = 12, 256


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


@functools.lru_cache(maxsize=4096)
def _panel_vectors(vectors: int, preferred: int, tile_rows: tuple[int, ...]) -> int:
    """The width of a panel: the preferred one, unless another leaves no narrow remainder."""

    def cost(width: int) -> tuple[float, int]:
        panels = [width] * (vectors // width) + [vectors % width]
        return sum(_NARROW_TILE_COST if each == 1 else each for each in panels), abs(width - preferred)

    widths = [width for width in range(1, len(tile_rows) + 1) if tile_rows[width - 1] and width <= vectors]
    return min(widths, key=cost)


class Blocking(NamedTuple):
    """A `gemm_blocking`."""

    panel: int
    row_block: int
    depth_block: int
    sparse_depth_block: int = 0
    sparse_percent: int = 0

    def workspace_bytes(self, depth: int) -> int:
        """For a block's rows, and the lists of their values that are not zero. C rounds it up to whole tiles."""
        return (self.row_block + 8) * (24 + 5 * depth + 2 * -(-depth // self.sparse_depth_block)) + 192


def blocking(tape: TapeBuilder, depth: int, columns: int, *, arithmetic: str = FLOAT) -> Blocking:
    """`depth` counts words.

    Small weights stay in the cache whatever the rows do, so there the results share the rows' budget.
    """
    tuning, lanes = tape.tuning, tape.instruction_set.lanes
    if depth * columns * 4 <= tuning["gemm_small_weights"]:
        rows, preferred = tuning["gemm_small_block_bytes"] // ((depth + columns) * 4), tuning["gemm_small_vectors"]
    else:
        rows, preferred = tuning["gemm_block_bytes"] // (depth * 4), tuning["gemm_vectors"]
    vectors = -(-columns // lanes)
    # Only the remainder matters, and 12 is a multiple of every tile's width.
    panel = lanes * _panel_vectors(
        min(vectors, 12 + vectors % 12), preferred, tape.instruction_set.tile_rows_for(arithmetic)
    )
    return Blocking(panel, max(rows, 24), tuning["gemm_depth_block"])


def sparse_blocking(tape: TapeBuilder, depth: int, columns: int) -> Blocking:
    """Wide panels of equal size, cut into blocks that fit the L1 cache."""
    tuning, lanes = tape.tuning, tape.instruction_set.lanes
    vectors = -(-columns // lanes)
    panel = lanes * -(-vectors // -(-vectors // min(tuning["sparse_vectors"], _MAX_SPARSE_VECTORS)))
    most = min(max(tuning["sparse_l1_bytes"] // (panel * 4) // lanes, 1) * lanes, _MAX_SPARSE_DEPTH_BLOCK)
    block = round_up(-(-depth // -(-depth // most)), lanes)
    rows = max(tuning["sparse_l2_bytes"] // ((depth + panel) * 4), 64)
    # Finding the zeros costs about as much as multiplying by `sparse_overhead` more columns.
    percent = tuning["sparse_percent"] * columns // (columns + tuning["sparse_overhead"])
    return Blocking(panel, rows, 2 * most, block, percent)


def pack_matrices(
    tape: TapeBuilder,
    tensor: Tensor,
    layout: Hashable,
    shape: tuple[int, int, int],
    panel: int,
    as_matrices: Callable[[Array], Array],
    taps: int = 1,
    is_reversible: bool = True,
) -> View:
    """A tensor's data as packed matrices. `as_matrices` arranges the data in `shape`: [count, depth, columns].

    Its depth runs over (channel, tap), and is packed as (tap, channel).
    It is reversible when it gives a view of all the data. The original is then dropped.
    """
    count, depth, columns = shape
    lanes, original_shape = tape.instruction_set.lanes, tensor.shape
    padded = round_up(columns, lanes)

    def pack(data: Array, packed: Array) -> None:
        matrices = as_matrices(np.require(data, requirements=("C", "A")))
        _, row_bytes, column_bytes = matrices.strides
        for matrix, target in zip(matrices, packed.reshape(count, -1)):
            lib.lite_pack_panels(
                floats(matrix), depth, columns, row_bytes // 4, column_bytes // 4, taps, panel, lanes, floats(target)
            )

    def unpack(packed: Array) -> Array:
        data = np.empty(original_shape, np.float32)
        matrices, by_matrix = as_matrices(data), packed.reshape(count, -1)
        for first in range(0, columns, panel):
            block = by_matrix[:, first * depth : min(first + panel, padded) * depth].reshape(
                count, taps, depth // taps, -1
            )
            matrices[:, :, first : first + panel] = block.swapaxes(1, 2).reshape(count, depth, -1)[
                :, :, : columns - first
            ]
        return data

    return tape.packed(tensor, (layout, shape, panel), count * depth * padded, pack, unpack if is_reversible else None)
