"""The base of ops that take a tensor of indices."""

from collections.abc import Sequence

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields


class Indexing(Op):
    """Addresses elements of `x` by the values of `index`."""

    x: Tensor
    index: Tensor
    from_end = fields.flag(True)
    """lite's own: a negative index counts from the end, as in Paddle 3. Earlier versions refuse one."""

    def range_message(self, sizes: Sequence[int]) -> str:
        allowed = ", ".join(f"{-size * self.from_end} to {size - 1}" for size in sizes)
        return f"the values of {self.label(self.index)} must be from {allowed}"

    def checked(self, sizes: Sequence[int]) -> Array:
        """The indices, counted from the front. With several sizes, their last axis runs over those."""
        values, limits = self.index.array.astype(np.int64), np.array(sizes, np.int64).squeeze()
        is_outside = (values < -limits * self.from_end) | (values >= limits)
        if is_outside.any():
            raise self.data_error(f"{self.range_message(sizes)}, but one is {values[is_outside][0]}")
        return np.where(values < 0, values + limits, values)

    def expect_list(self) -> None:
        """A list of indices may also be one column, or a scalar."""
        self.expect_dtype(self.index, *dtypes.INDICES)
        if self.index.shape[1:] not in ((), (1,)):
            raise self.error(f"{self.label(self.index)} must be a vector or one column")

    def expect_coordinates(self) -> int:
        """How many of the leading axes of `x` each row of `index` addresses."""
        self.expect_dtype(self.index, *dtypes.INDICES)
        self.expect_min_rank(self.index, 1)
        if self.index.shape[-1] > self.x.rank:
            raise self.error(f"the rows of {self.label(self.index)} are longer than the rank of {self.label(self.x)}")
        return self.index.shape[-1]

    def flat_rows(self, sizes: Sequence[int]) -> Array:
        """For each row of coordinates, its position when the axes that they address are flattened."""
        coordinates = self.checked(sizes)
        rows: Array = np.zeros(self.index.shape[:-1], np.int64)
        for axis, size in enumerate(sizes):
            rows = rows * size + coordinates[..., axis]
        return rows

    def expect_along_axis(self, axis: int) -> int:
        """The axis, counted from the front, along which `index` addresses `x` element by element."""
        x, index = self.x, self.index
        self.expect_dtype(index, *dtypes.INDICES)
        self.expect_rank(index, x.rank)
        axis = self.axis_of(axis, x.rank)
        if any(index.shape[other] > x.shape[other] for other in range(x.rank) if other != axis):
            raise self.error(f"{self.label(index)} must not be larger than {self.label(x)}, except along axis {axis}")
        return axis

    def along_axis(self, axis: int) -> tuple[Array, ...]:
        """The NumPy index of the elements that are addressed."""
        grid = list(np.indices(self.index.shape, sparse=True))
        grid[axis] = self.checked([self.x.shape[axis]])
        return tuple(grid)
