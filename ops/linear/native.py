"""The binding of matrix products to C."""

from math import prod

from lite.core import Array, Shape, Tensor
from lite.planner import TapeBuilder, View
from lite.planner.builder import WORK_PER_ELEMENT

from ..gemm import Blocking, blocking, pack_matrices, round_up

NO_MATRICES = (0, 0, 0, 0)

ProductEnding = tuple[View | None, View | None, tuple[int, ...]]
"""The addend, the bias and the activation."""


def as_stack(tape: TapeBuilder, view: View, shape: Shape, dense_rows: bool = True) -> View:
    """`view`, broadcast to `shape`, as [outer, inner, rows, columns]: the two batch axes that C takes."""
    if dense_rows and not view.is_dense_along(-1):
        view = tape.copied(view)
    view = view.broadcast(shape)
    four = (prod(shape[:-3]), prod(shape[-3:-2]), *shape[-2:])
    stack = view.reshaped(four)
    if stack is None or (dense_rows and not stack.is_dense_along(3)):
        stack = tape.copied(view).split_as(four)
    return stack


def emit_product(
    tape: TapeBuilder,
    out: View,
    a: View,
    b: View,
    is_packed: bool,
    blocks: Blocking,
    ending: ProductEnding,
) -> None:
    """All but a packed `b` are stacks."""
    addend, bias, activation = ending
    outer, inner, rows, columns = out.shape
    depth, lanes, panel = a.shape[3], tape.instruction_set.lanes, blocks.panel
    packed_at_once = max(tape.tuning["gemm_block_bytes"] // (depth * panel * 4), 1) * panel
    # Sharing columns spares each thread most of B, and sharing rows most of A.
    split_columns = outer * inner < tape.threads and columns >= max(rows, 2 * panel * tape.threads)
    multiply_adds = outer * inner * rows * depth * columns
    tape.call(
        "matmul",
        (out, a, b, addend, bias),
        (
            *out.strides,
            *a.strides,
            *(NO_MATRICES if is_packed else b.strides),
            *(addend.strides if addend else NO_MATRICES),
            *(outer * inner, inner, rows, depth, columns, 0 if is_packed else packed_at_once, split_columns),
            *blocks,
            *activation,
        ),
        work=multiply_adds + depth * columns * WORK_PER_ELEMENT,
        multiply_adds=multiply_adds,
        scratch=0 if is_packed else 4 * depth * min(packed_at_once, round_up(columns, lanes)),
    )


def _pack(tape: TapeBuilder, weights: Tensor, depth: int, is_transposed: bool) -> tuple[View, Blocking]:
    columns = weights.size // depth
    blocks = blocking(tape, depth, columns)

    def as_matrix(data: Array) -> Array:
        return data.reshape(1, -1, depth).swapaxes(1, 2) if is_transposed else data.reshape(1, depth, -1)

    layout = ("matrix", is_transposed)
    packed = pack_matrices(tape, weights, layout, (1, depth, columns), blocks.panel, as_matrix), blocks
    if weights.is_weight:
        tape.memo[weights, depth, is_transposed] = packed
    return packed


def _lone_matrix(tape: TapeBuilder, view: View, length: int) -> View:
    """A stack of one matrix, whose rows are `length` long."""
    rows = tape.rows(view, length)
    return rows.strided((1, 1, *rows.shape), (0, 0, *rows.strides))


def emit_linear(
    tape: TapeBuilder, out: View, source: View, weights: Tensor, depth: int, is_transposed: bool, ending: ProductEnding
) -> None:
    """Multiplies rows of `depth` elements by one matrix, [depth, columns] or its transpose. `out` is dense."""
    columns, (addend, bias, activation) = weights.size // depth, ending
    is_packed = weights.has_data
    if is_packed:
        b, blocks = tape.memo.get((weights, depth, is_transposed)) or _pack(tape, weights, depth, is_transposed)
    else:
        b, blocks = (
            _lone_matrix(tape, tape.view(weights), depth if is_transposed else columns),
            blocking(tape, depth, columns),
        )
        b = b.permuted((0, 1, 3, 2)) if is_transposed else b
    a = _lone_matrix(tape, source, depth)
    out = out.strided((1, 1, a.shape[2], columns), (0, 0, columns, 1))
    emit_product(tape, out, a, b, is_packed, blocks, (addend and _lone_matrix(tape, addend, columns), bias, activation))
