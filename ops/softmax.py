"""Softmax."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

_WORK_PER_ELEMENT = 40


def softmax(x: Array, axis: int) -> Array:
    """With Paddle's clamp of the exponent at -64."""
    weights = np.exp(np.maximum(x - x.max(axis, keepdims=True, initial=-np.inf), -64))
    result: Array = weights / weights.sum(axis, keepdims=True)
    return result


@register("softmax")
class Softmax(Op):
    x = fields.input("X")
    out = fields.output("Out")
    axis = fields.integer(-1)
    ignored_attrs = ("data_format",)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.axis_of(self.axis, max(self.x.rank, 1))

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        self.out.store(softmax(np.atleast_1d(self.x.array), self.axis).reshape(self.out.shape))


@native_kernel("rows", Softmax, layout="its axis last")
def softmax_rows(op: Softmax, tape: TapeBuilder) -> str | None:
    source = tape.view(op.x)
    if not source.shape:
        return "it has rank 0"
    axis = op.axis % len(source.shape)
    order = [*(other for other in source.axis_order() if other != axis), axis]
    length = source.shape[axis]
    rows = tape.rows(source.permuted(order), length)
    words = (*rows.shape, rows.strides[0], length)
    tape.call("softmax", (rows, tape.output(op.out, order)), words, work=op.x.size * _WORK_PER_ELEMENT)
    return None
