"""Reading elements by index."""

from math import prod

import numpy as np

from lite.core import dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integer_from
from ..embedding import Lookup, gather_rows, look_up
from .indices import Indexing


class Gathering(Indexing):
    """Picks whole entries along some neighbouring axes of X."""

    x = fields.input("X")
    index = fields.input("Index")
    out = fields.output("Out")
    axes: range

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.x.shape[self.axes.start : self.axes.stop]


@native_kernel("rows", Gathering, dtypes=())
def gather(op: Gathering, tape: TapeBuilder) -> str | None:
    views = tape.dense(op.x), tape.dense(op.index), tape.output(op.out)
    gather_rows(tape, views, op.axes, op.range_message(op.sizes), from_end=op.from_end)
    return None


@register("gather")
class Gather(Gathering):
    """A scalar index drops the axis."""

    axis_tensor = fields.optional_input("Axis", decides_shape=True)
    axis = fields.integer(0)
    ignored_attrs = ("overwrite",)

    def check_shape(self) -> None:
        self.expect_list()

    def infer_shape_impl(self) -> None:
        shape = self.x.shape
        axis = self.axis_of(integer_from(self, self.axis, self.axis_tensor), len(shape))
        self.axes = range(axis, axis + 1)
        self.out.describe((*shape[:axis], *self.index.shape[:1], *shape[axis + 1 :]), self.x.dtype, self.x.lod)

    def reference(self) -> None:
        picked = self.checked(self.sizes).ravel().astype(np.intp, copy=False)
        self.out.store(self.x.array.take(picked, self.axes.start).reshape(self.out.shape))


@register("index_select")
class IndexSelect(Gather):
    axis = fields.integer(0, name="dim")

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_min_rank(self.index, 1)


@register("gather_nd")
class GatherNd(Gathering):
    """Each row of Index holds coordinates in the leading axes of X."""

    def infer_shape_impl(self) -> None:
        self.axes = range(self.expect_coordinates())
        self.out.describe(self.index.shape[:-1] + self.x.shape[self.axes.stop :], self.x.dtype, self.x.lod)

    def reference(self) -> None:
        table = self.x.array.reshape(prod(self.sizes), *self.x.shape[self.axes.stop :])
        self.out.store(table[self.flat_rows(self.sizes)])


@register("take_along_axis")
class TakeAlongAxis(Indexing):
    """The output has the shape of Index, whose values stand in for the coordinate along one axis."""

    x = fields.input("Input")
    index = fields.input("Index")
    out = fields.output("Result")
    axis = fields.integer(name="Axis")

    def infer_shape_impl(self) -> None:
        self.along = self.expect_along_axis(self.axis)
        self.out.describe(self.index.shape, self.x.dtype)

    def reference(self) -> None:
        self.out.store(self.x.array[self.along_axis(self.along)])


@register("index_sample")
class IndexSample(Indexing):
    """Out[i, j] = X[i, Index[i, j]]."""

    x = fields.input("X")
    index = fields.input("Index")
    out = fields.output("Out")
    from_end = False

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_rank(self.index, 2)
        self.expect_dtype(self.index, *dtypes.INDICES)
        self.expect_shape(self.index, (self.x.shape[0], self.index.shape[1]))

    def infer_shape_impl(self) -> None:
        self.out.describe(self.index.shape, self.x.dtype, self.index.lod)

    def reference(self) -> None:
        self.out.store(self.x.array[self.along_axis(1)])


@register("lookup_table_dequant")
class QuantizedLookupTable(Lookup):
    """Each row of W is its lowest and highest value as floats, then its values as bytes, four to a float."""

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_dtype(self.table, dtypes.FLOAT32)
        self.expect_shape(self.ids, (*self.ids.shape[:-1], 1))
        if self.table.shape[1] < 2:
            raise self.error(f"each row of {self.label(self.table)} must begin with its two bounds")

    def infer_shape_impl(self) -> None:
        self.out.describe((*self.ids.shape[:-1], (self.table.shape[1] - 2) * 4), dtypes.FLOAT32, self.ids.lod)

    def reference(self) -> None:
        rows = look_up(self, self.table, self.ids, self.padding_idx)
        low, high = rows[:, :1], rows[:, 1:2]
        levels = np.ascontiguousarray(rows[:, 2:]).view(np.uint8)
        self.out.store(((high - low) / np.float32(256) * levels + low).reshape(self.out.shape))
