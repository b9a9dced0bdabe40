"""Elementwise steps inside an op that is made of several."""

from lite.core import Tensor, dtypes
from lite.planner import TapeBuilder, View

from ..epilogue import NO_ACTIVATION_WORDS
from .native import emit_elementwise


def emit_temporary(
    tape: TapeBuilder,
    operation: str,
    first: View,
    second: View | None,
    activation: tuple[int, ...] = NO_ACTIVATION_WORDS,
) -> View:
    """Like `emit_elementwise`, for a result that has the shape of `first` and belongs to no variable."""
    result = Tensor("temporary")
    result.describe(first.shape, dtypes.FLOAT32)
    emit_elementwise(tape, result, operation, first, second, activation)
    return tape.view(result)
