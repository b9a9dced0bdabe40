"""Sorting along an axis. Equal values keep their order, and NaN counts as the largest value."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integer_from

_WORK_PER_COMPARISON = 50


def _ranks(x: Array, descending: bool) -> Array:
    """The indices that sort the last axis."""
    if not descending:
        return np.argsort(x, kind="stable")
    backwards: Array = np.arange(x.shape[-1])[::-1]
    return backwards.take(np.argsort(x[..., ::-1], kind="stable")[..., ::-1])


class Sorting(Op):
    x = fields.input("X")
    out = fields.output("Out")
    positions = fields.output("Indices")
    axis = fields.integer(-1)
    descending: bool

    def kept(self, size: int) -> int:
        """How many of the sorted values along the axis are given."""
        return size

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)

    def infer_shape_impl(self) -> None:
        shape = list(self.x.shape or (1,))
        axis = self.along = self.axis_of(self.axis, len(shape))
        shape[axis] = self.count = self.kept(shape[axis])
        self.out.describe(tuple(shape[: self.x.rank]), self.x.dtype, self.x.lod)
        self.positions.describe(self.out.shape, dtypes.INT64, self.x.lod)

    def reference(self) -> None:
        x = np.atleast_1d(self.x.array).swapaxes(self.along, -1)
        order = _ranks(x, self.descending)[..., : self.count]
        for out, data in ((self.out, np.take_along_axis(x, order, -1)), (self.positions, order)):
            out.store(data.swapaxes(self.along, -1).reshape(out.shape))


@native_kernel("heap", Sorting, layout="its axis last")
def sort_by_heap(op: Sorting, tape: TapeBuilder) -> str | None:
    if not op.x.rank:
        return "it has rank 0"
    order = [*(axis for axis in range(op.x.rank) if axis != op.along), op.along]
    rows = tape.rows(tape.view(op.x).permuted(order), op.x.shape[op.along])
    views = rows, tape.output(op.out, order), tape.output(op.positions, order)
    work = (op.x.size + op.out.size * op.count.bit_length()) * _WORK_PER_COMPARISON
    tape.call("top_k", views, (*rows.shape, rows.strides[0], op.count, op.descending), work=work)
    return None


@register("argsort")
class Argsort(Sorting):
    descending = fields.flag(False)
    ignored_attrs = ("stable",)  # it always is


@register("top_k", "top_k_v2")
class TopK(Sorting):
    k_tensor = fields.optional_input("K", decides_shape=True)
    k = fields.integer(1)
    descending = fields.flag(True, name="largest")
    ignored_attrs = ("sorted",)  # when it is off, any order is right

    def kept(self, size: int) -> int:
        k = integer_from(self, self.k, self.k_tensor)
        if not (0 if self.x.rank else 1) <= k <= size:
            raise self.error(f"k is {k}, but axis {self.along} of {self.label(self.x)} has {size} values")
        return k
