"""The binding of matrix products to C."""

from math import prod

from lite.core import Shape, Tensor
from lite.planner import TapeBuilder, View
from lite.planner.builder import WORK_PER_ELEMENT

from ..gemm import blocking, pack_matrices, panel_width, round_up

NO_MATRICES = (0, 0, 0, 0)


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
    ending: tuple[View | None, View | None, tuple[int, ...]],
) -> None:
    """All but a packed `b` are stacks. `ending` is the addend, the bias and the activation."""
    addend, bias, activation = ending
    outer, inner, rows, columns = out.shape
    depth, lanes, panel = a.shape[3], tape.instruction_set.lanes, panel_width(tape, columns)
    packed_at_once = max(tape.tuning["gemm_l2_bytes"] // (depth * panel * 4), 1) * panel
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
            *blocking(tape, depth, columns),
            *activation,
        ),
        work=multiply_adds + depth * columns * WORK_PER_ELEMENT,
        multiply_adds=multiply_adds,
        scratch=0 if is_packed else 4 * depth * min(packed_at_once, round_up(columns, lanes)),
    )


def emit_linear(
    tape: TapeBuilder,
    out: View,
    source: View,
    weights: Tensor,
    depth: int,
    is_transposed: bool,
    ending: tuple[View | None, View | None, tuple[int, ...]],
) -> None:
    """Multiplies rows of `depth` elements by one matrix, [depth, columns] or its transpose. `out` is dense."""
    columns, (addend, bias, activation) = weights.size // depth, ending
    rows, panel = tape.rows(source, depth), panel_width(tape, columns)
    shape = (1, 1, rows.shape[0], columns)
    if weights.has_data:
        b = pack_matrices(
            tape,
            weights,
            ("matrix", is_transposed),
            (1, depth, columns),
            panel,
            lambda data: data.reshape(1, -1, depth).swapaxes(1, 2) if is_transposed else data.reshape(1, depth, -1),
        )
    else:
        matrix = tape.rows(tape.view(weights), depth if is_transposed else columns)
        b = (matrix.permuted((1, 0)) if is_transposed else matrix).broadcast((1, 1, depth, columns))
    addend = addend and tape.rows(addend, columns).broadcast(shape)
    a = rows.broadcast((1, 1, *rows.shape))
    emit_product(tape, out.split_as(shape), a, b, weights.has_data, (addend, bias, activation))
