"""What `x[indices] = value` and `index_add` become in Paddle 3."""

import numpy as np

from lite.core import Array, Op, Shape, dtypes, fields, register

from .indices import Indexing
from .scatter import assign_in_order


@register("index_put")
class IndexPut(Op):
    """NumPy's indexing of the leading axes: integer indices broadcast, and a mask covers as many as its rank."""

    x = fields.input("x")
    indices = fields.input_list("indices")
    value = fields.input("value")
    out = fields.output("out")
    accumulate = fields.flag(False)

    def check_shape(self) -> None:
        self.expect_dtype(self.value, self.x.dtype)
        axis = 0
        for index in self.indices:
            self.expect_dtype(index, *dtypes.INDICES, dtypes.BOOL)
            if index.dtype == dtypes.BOOL:
                self.expect_min_rank(index, 1)
                self.expect_shape(index, self.x.shape[axis : axis + index.rank])
            axis += index.rank if index.dtype == dtypes.BOOL else 1
        if axis > self.x.rank:
            raise self.error(f"the indices address {axis} axes, which is more than {self.label(self.x)} has")

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def coordinates(self) -> list[Array]:
        """One array for each axis that is addressed."""
        found: list[Array] = []
        for index in self.indices:
            values, size = index.array, self.x.shape[len(found)]
            if index.dtype == dtypes.BOOL:
                found += np.nonzero(values)
            elif values.size and not -size <= int(values.min()) <= int(values.max()) < size:
                raise self.data_error(f"the values of {self.label(index)} must be from {-size} to {size - 1}")
            else:
                found.append(values)
        return found

    def broadcast_value(self, shape: Shape) -> Array:
        try:
            return np.broadcast_to(self.value.array, (1,) * (self.value.rank - len(shape)) + shape)
        except ValueError:
            raise self.error(f"{self.label(self.value)} does not broadcast to the selection {list(shape)}") from None

    def reference(self) -> None:
        positions = np.arange(self.x.size).reshape(self.x.shape)[tuple(self.coordinates())]
        values, result = self.broadcast_value(positions.shape).ravel(), self.x.array.flatten()
        if self.accumulate:
            np.add.at(result, positions.ravel(), values)
        else:
            assign_in_order(result, positions.ravel(), values)
        self.out.store(result.reshape(self.x.shape))


@register("index_add")
class IndexAdd(Indexing):
    """Adds each slice of AddValue, along the axis, to the slice of X that Index names."""

    x = fields.input("X")
    index = fields.input("Index")
    values = fields.input("AddValue")
    out = fields.output("Out")
    axis = fields.integer(0)

    def infer_shape_impl(self) -> None:
        self.along, shape = self.axis_of(self.axis, self.x.rank), list(self.x.shape)
        self.expect_list()
        shape[self.along] = self.index.size
        self.expect_shape(self.values, tuple(shape))
        self.expect_dtype(self.values, self.x.dtype)
        self.out.describe_like(self.x)

    def reference(self) -> None:
        rows, result = self.checked([self.x.shape[self.along]]).ravel(), self.x.array.copy()
        np.add.at(np.moveaxis(result, self.along, 0), rows, np.moveaxis(self.values.array, self.along, 0))
        self.out.store(result)
