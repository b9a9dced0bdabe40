"""Between values and their positions: masks, distinct values and one-hot codes."""

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, register

from ..arguments import integer_from


def _give(out: Tensor | None, data: Array) -> None:
    """Stores a result whose shape depends on the data."""
    if out is not None:
        out.describe(data.shape, out.dtype)
        out.store(data)


@register("where_index")
class NonZero(Op):
    """The coordinates of the elements that are not zero, one row for each."""

    condition = fields.input("Condition")
    out = fields.output("Out")
    has_dynamic_shape = True

    def infer_shape_impl(self) -> None:
        self.out.describe((0, self.condition.rank), dtypes.INT64)

    def reference(self) -> None:
        _give(self.out, np.argwhere(self.condition.array))


@register("masked_select")
class MaskedSelect(Op):
    x = fields.input("X")
    mask = fields.input("Mask")
    out = fields.output("Y")
    has_dynamic_shape = True

    def check_shape(self) -> None:
        self.expect_dtype(self.mask, dtypes.BOOL)
        if any(a != b and 1 not in (a, b) for a, b in zip(self.x.shape[::-1], self.mask.shape[::-1])):
            raise self.error(f"cannot broadcast {self.label(self.x)} with {self.label(self.mask)}")

    def infer_shape_impl(self) -> None:
        self.out.describe((0,), self.x.dtype)

    def reference(self) -> None:
        x, mask = np.broadcast_arrays(self.x.array, self.mask.array)
        _give(self.out, x[mask])


class Distinct(Op):
    """Out holds the distinct values of X, and Index says where in Out each element of X is."""

    x = fields.input("X")
    out = fields.output("Out")
    inverse = fields.optional_output("Index")
    counts: Tensor | None
    index_dtype = fields.dtype("int64", name="dtype")
    has_dynamic_shape = True

    def check_shape(self) -> None:
        if self.index_dtype not in dtypes.INDICES:
            raise self.model_error(f"attribute dtype must be int32 or int64, not {self.index_dtype}")

    def infer_shape_impl(self) -> None:
        for out in self.outputs:
            out.describe((0,), self.x.dtype if out is self.out else self.index_dtype)

    def give_in_order_of_appearance(self) -> Array:
        """Stores the outputs, and returns where each distinct value first appears."""
        values, first, inverse, counts = np.unique(self.x.array.ravel(), True, True, True, equal_nan=False)
        order = np.argsort(first)
        _give(self.out, values[order])
        _give(self.inverse, np.argsort(order)[inverse])
        _give(self.counts, counts[order])
        return first[order]


@register("unique_with_counts")
class UniqueWithCounts(Distinct):
    counts = fields.optional_output("Count")

    def reference(self) -> None:
        self.give_in_order_of_appearance()


@register("unique")
class Unique(Distinct):
    """With `is_sorted` the values are in ascending order, and may be whole slices along `axis`."""

    first = fields.optional_output("Indices")
    counts = fields.optional_output("Counts")
    axis = fields.integers(())
    is_sorted = fields.flag(False)
    ignored_attrs = ("return_counts", "return_index", "return_inverse")  # whatever is read is computed

    def check_shape(self) -> None:
        super().check_shape()
        if len(self.axis) > self.is_sorted:
            raise self.model_error(f"attribute axis is {list(self.axis)}, but may hold one axis, and only if is_sorted")

    def reference(self) -> None:
        if not self.is_sorted:
            _give(self.first, self.give_in_order_of_appearance())
            return
        axis = self.axis_of(self.axis[0], self.x.rank) if self.axis else None
        values, *positions = np.unique(self.x.array, True, True, True, axis, equal_nan=False)
        _give(self.out, values)
        for out, data in zip((self.first, self.inverse, self.counts), positions):
            _give(out, data.ravel())


@register("one_hot", "one_hot_v2")
class OneHot(Op):
    """one_hot takes ids of shape [..., 1] and replaces that axis; one_hot_v2 adds an axis."""

    x = fields.input("X")
    depth_tensor = fields.optional_input("depth_tensor", decides_shape=True)
    out = fields.output("Out")
    depth = fields.integer(-1)
    dtype = fields.dtype("float32")
    allow_out_of_range = fields.flag(False)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.INDICES)
        if self.type == "one_hot":
            self.expect_shape(self.x, (*self.x.shape[:-1], 1))

    def infer_shape_impl(self) -> None:
        depth = integer_from(self, self.depth, self.depth_tensor)
        if depth < 1:
            raise self.error(f"the depth must be at least 1, but is {depth}")
        leading = self.x.shape[:-1] if self.type == "one_hot" else self.x.shape
        self.out.describe((*leading, depth), self.dtype, self.x.lod)

    def reference(self) -> None:
        ids, depth = self.x.array.ravel(), self.out.shape[-1]
        is_inside = (ids >= 0) & (ids < depth)
        if not self.allow_out_of_range and not is_inside.all():
            raise self.data_error(f"{self.label(self.x)} must be from 0 to {depth - 1}, but holds {ids[~is_inside][0]}")
        result = np.zeros((ids.size, depth), self.dtype)
        result[is_inside, ids[is_inside]] = 1
        self.out.store(result.reshape(self.out.shape))
