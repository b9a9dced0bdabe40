"""Writing elements by index into a copy of a tensor. Where an index repeats, later updates come after earlier ones."""

from math import prod

import numpy as np

from lite.core import Array, fields, register

from .indices import Indexing


def assign_in_order(target: Array, positions: Array, updates: Array) -> None:
    """`target[positions] = updates`, for which NumPy does not promise that the last of equal positions wins."""
    distinct, from_end = np.unique(positions[::-1], return_index=True)
    target[distinct] = updates[::-1][from_end]


@register("scatter")
class Scatter(Indexing):
    """Replaces rows of X. Without `overwrite`, a row becomes the sum of its updates."""

    x = fields.input("X")
    index = fields.input("Ids")
    updates = fields.input("Updates")
    out = fields.output("Out")
    overwrite = fields.flag(True)

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 1)
        self.expect_list()
        self.expect_dtype(self.updates, self.x.dtype)
        if not self.index.rank:
            self.expect_size(self.updates, prod(self.x.shape[1:]))
        elif self.updates.shape[1:] != self.x.shape[1:] or self.updates.shape[:1] < self.index.shape[:1]:
            raise self.error(f"{self.label(self.updates)} must have a row like those of {self.x!r} for each id")

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        rows, result = self.checked(self.x.shape[:1]).ravel(), self.x.array.copy()
        updates = (
            self.updates.array[: len(rows)] if self.index.rank else self.updates.array.reshape(1, *result.shape[1:])
        )
        if self.overwrite:
            assign_in_order(result, rows, updates)
        else:
            result[rows] = 0
            np.add.at(result, rows, updates)
        self.out.store(result)


@register("scatter_nd_add")
class ScatterNdAdd(Indexing):
    """Each row of Index holds the coordinates, in the leading axes of X, to which an update is added."""

    x = fields.input("X")
    index = fields.input("Index")
    updates = fields.input("Updates")
    out = fields.output("Out")

    def check_shape(self) -> None:
        depth = self.expect_coordinates()
        self.expect_dtype(self.updates, self.x.dtype)
        shape = self.index.shape[:-1] + self.x.shape[depth:]
        if shape or self.updates.shape != (1,):  # older versions have no tensors of rank 0
            self.expect_shape(self.updates, shape)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        depth = self.index.shape[-1]
        sizes, width = self.x.shape[:depth], prod(self.x.shape[depth:])
        rows, result = self.flat_rows(sizes).ravel(), self.x.array.copy()
        np.add.at(result.reshape(prod(sizes), width), rows, self.updates.array.reshape(len(rows), width))
        self.out.store(result)


_REDUCTIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "multiply": np.multiply,
    "amax": np.maximum,
    "amin": np.minimum,
}


@register("put_along_axis")
class PutAlongAxis(Indexing):
    """The inverse of take_along_axis. Values replace the elements that they land on, or are reduced into them."""

    x = fields.input("Input")
    index = fields.input("Index")
    values = fields.input("Value")
    out = fields.output("Result")
    axis = fields.integer(name="Axis")
    reduction = fields.text("assign", ("assign", *_REDUCTIONS), name="Reduce")
    include_self = fields.flag(True, name="Include_self")

    def infer_shape_impl(self) -> None:
        self.along = self.expect_along_axis(self.axis)
        self.expect_dtype(self.values, self.x.dtype)
        self.expect_rank(self.values, self.index.rank)
        if any(size < needed for size, needed in zip(self.values.shape, self.index.shape)):
            raise self.error(f"{self.label(self.values)} must be at least as large as {self.label(self.index)}")
        self.out.describe_like(self.x)

    def reference(self) -> None:
        grid = self.along_axis(self.along)
        positions = np.arange(self.x.size).reshape(self.x.shape)[grid].ravel()
        values, result = self.values.array[tuple(map(slice, self.index.shape))].ravel(), self.x.array.flatten()
        if self.reduction == "assign":
            assign_in_order(result, positions, values)
        else:
            self._reduce(result, positions, values)
        self.out.store(result.reshape(self.x.shape))

    def _reduce(self, result: Array, positions: Array, values: Array) -> None:
        if not self.include_self:  # each element's first value takes the place of the element itself
            distinct, first = np.unique(positions, return_index=True)
            result[distinct] = values[first]
            positions, values = np.delete(positions, first), np.delete(values, first)
        _REDUCTIONS[self.reduction].at(result, positions, values)
        if self.reduction == "mean":
            counts = np.bincount(positions, minlength=result.size) + 1
            result[:] = result / counts if result.dtype.kind == "f" else result // counts
