"""Cosine similarity."""

from math import prod

import numpy as np

from lite.core import Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder
from lite.planner.builder import WORK_PER_ELEMENT


@register("cos_sim")
class CosSim(Op):
    """Of each row of X with the same row of Y, or with its only row."""

    x = fields.input("X")
    y = fields.input("Y")
    out = fields.output("Out")
    x_norm = fields.optional_output("XNorm")
    y_norm = fields.optional_output("YNorm")

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.y, self.x.dtype)
        if self.y.shape[1:] != self.x.shape[1:] or self.y.shape[0] not in (1, self.x.shape[0]):
            raise self.error(f"{self.label(self.y)} must have the shape of {self.label(self.x)}, or of one row of it")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], 1), self.x.dtype, self.x.lod)
        for norm, source in ((self.x_norm, self.x), (self.y_norm, self.y)):
            if norm is not None:
                norm.describe((source.shape[0], 1), self.x.dtype)

    def reference(self) -> None:
        x, y = (tensor.array.reshape(tensor.shape[0], prod(tensor.shape[1:])) for tensor in self.inputs)
        x_norm, y_norm = (np.linalg.norm(rows, axis=1, keepdims=True) for rows in (x, y))
        self.out.store((x * y).sum(1, keepdims=True) / (x_norm * y_norm))
        for tensor, norm in ((self.x_norm, x_norm), (self.y_norm, y_norm)):
            if tensor is not None:
                tensor.store(norm)


@native_kernel("rows", CosSim)
def cos_sim(op: CosSim, tape: TapeBuilder) -> str | None:
    rows, width = op.x.shape[0], prod(op.x.shape[1:])
    norms = [None if norm is None else tape.output(norm) for norm in (op.x_norm, op.y_norm)]
    views = (tape.dense(op.x), tape.dense(op.y), tape.output(op.out), *norms)
    tape.call("cosine", views, (rows, width, width * (op.y.shape[0] > 1)), work=op.x.size * WORK_PER_ELEMENT)
    return None
