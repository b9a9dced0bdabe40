"""Taking a diagonal out of matrices, and making matrices round one. A positive offset is above the main diagonal."""

import numpy as np

from lite.core import Op, Shape, fields, register


class Diagonals(Op):
    x = fields.input("Input")
    out = fields.output("Out")
    offset = fields.integer(0, low=-(2**31), high=2**31)

    def two_axes(self, first: int, second: int, rank: int) -> tuple[int, int]:
        axes = self.axis_of(first, rank), self.axis_of(second, rank)
        if axes[0] == axes[1]:
            raise self.error(f"axes {first} and {second} must differ, but are the same for rank {rank}")
        return axes

    def describe_taken(self, axes: tuple[int, int]) -> None:
        rows, columns = (self.x.shape[axis] for axis in axes)
        length = max(min(rows + min(self.offset, 0), columns - max(self.offset, 0)), 0)
        others = [size for axis, size in enumerate(self.x.shape) if axis not in axes]
        self.out.describe((*others, length), self.x.dtype)

    def describe_made(self, shape: Shape, axes: tuple[int, int]) -> None:
        sizes = list(shape[:-1])
        for axis in sorted(axes):
            sizes.insert(axis, shape[-1] + abs(self.offset))
        self.out.describe(tuple(sizes), self.x.dtype)

    def store_made(self, axes: tuple[int, int], padding: float = 0) -> None:
        result, values = np.full(self.out.shape, padding).astype(self.x.dtype), np.atleast_1d(self.x.array)
        steps = np.arange(values.shape[-1])
        np.moveaxis(result, axes, (-2, -1))[..., steps - min(self.offset, 0), steps + max(self.offset, 0)] = values
        self.out.store(result)


@register("diagonal")
class Diagonal(Diagonals):
    axis1 = fields.integer(0)
    axis2 = fields.integer(1)

    def infer_shape_impl(self) -> None:
        self.describe_taken(self.two_axes(self.axis1, self.axis2, self.x.rank))

    def reference(self) -> None:
        self.out.store(np.diagonal(self.x.array, self.offset, self.axis1, self.axis2).copy())


@register("diag_embed")
class DiagEmbed(Diagonals):
    dim1 = fields.integer(-2)
    dim2 = fields.integer(-1)

    def infer_shape_impl(self) -> None:
        self.expect_min_rank(self.x, 1)
        self.describe_made(self.x.shape, self.two_axes(self.dim1, self.dim2, self.x.rank + 1))

    def reference(self) -> None:
        self.store_made((self.dim1, self.dim2))


@register("diag_v2")
class Diag(Diagonals):
    """A matrix's diagonal, or the matrix whose diagonal is a vector."""

    x = fields.input("X")
    padding_value = fields.real(0.0)

    def infer_shape_impl(self) -> None:
        self.expect_rank(self.x, 0, 1, 2)
        if self.x.rank == 2:
            self.describe_taken((0, 1))
        else:
            self.describe_made((self.x.size,), (0, 1))

    def reference(self) -> None:
        if self.x.rank == 2:
            self.out.store(np.diagonal(self.x.array, self.offset).copy())
        else:
            self.store_made((0, 1), self.padding_value)
