"""Softmax and its logarithm."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

WORK_PER_EXPONENTIAL = 40


def _exponents(x: Array, axis: int) -> Array:
    """With Paddle's clamp at -64."""
    result: Array = np.maximum(x - x.max(axis, keepdims=True, initial=-np.inf), -64)
    return result


def softmax(x: Array, axis: int) -> Array:
    weights = np.exp(_exponents(x, axis))
    result: Array = weights / weights.sum(axis, keepdims=True)
    return result


class AlongAxis(Op):
    """An op that normalises each line of X along an axis."""

    x = fields.input("X")
    out = fields.output("Out")
    axis = fields.integer(-1)
    ignored_attrs = ("data_format",)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.axis_of(self.axis, max(self.x.rank, 1))

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)


@register("softmax")
class Softmax(AlongAxis):
    def reference(self) -> None:
        self.out.store(softmax(np.atleast_1d(self.x.array), self.axis).reshape(self.out.shape))


@register("log_softmax")
class LogSoftmax(AlongAxis):
    def reference(self) -> None:
        exponents = _exponents(np.atleast_1d(self.x.array), self.axis)
        self.out.store((exponents - np.log(np.exp(exponents).sum(self.axis, keepdims=True))).reshape(self.out.shape))


@native_kernel("rows", AlongAxis, layout="its axis last")
def softmax_rows(op: AlongAxis, tape: TapeBuilder) -> str | None:
    source = tape.view(op.x)
    if not source.shape:
        return "it has rank 0"
    axis = op.axis % len(source.shape)
    order = [*(other for other in source.axis_order() if other != axis), axis]
    length = source.shape[axis]
    rows = tape.rows(source.permuted(order), length)
    words = (*rows.shape, rows.strides[0], length)
    kernel = "log_softmax" if isinstance(op, LogSoftmax) else "softmax"
    tape.call(kernel, (rows, tape.output(op.out, order)), words, work=op.x.size * WORK_PER_EXPONENTIAL)
    return None
