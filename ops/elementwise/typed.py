"""The binding to the elementwise C kernels whose operands are not all float32."""

from collections.abc import Sequence
from math import prod

from lite.core import Tensor, dtypes
from lite.planner import TapeBuilder, View
from lite.planner.builder import WORK_PER_ELEMENT

# In the order of the enum in kernels_c/kernels/typed.c.
CAST_TYPES = (dtypes.BOOL, dtypes.UINT8, dtypes.INT32, dtypes.INT64, dtypes.FLOAT32)
_MAX_OPERANDS = 3


def emit_typed(
    tape: TapeBuilder, kernel: str, result: Tensor, operands: Sequence[View], in_type: int = 0, variant: int = 0
) -> None:
    """The kernels take operands that are one value, or lie as the result does. Others are copied out first."""
    shape = result.shape
    order = next((view.axis_order() for view in operands if view.shape == shape), list(range(len(shape))))
    out = tape.output(result, order)
    views: list[View | None] = [None] * _MAX_OPERANDS
    words = [0] * (2 * _MAX_OPERANDS)
    for index, view in enumerate(operands):
        is_single = prod(view.shape) == 1
        if not is_single and not view.broadcast(shape).permuted(order).is_dense:
            view = tape.copied(view.broadcast(shape), order)
        views[index] = view
        words[2 * index : 2 * index + 2] = view.itemsize, is_single
    work = result.size * WORK_PER_ELEMENT
    tape.call(kernel, (out, *views), (*words, result.size, out.itemsize, in_type, variant), work=work)
