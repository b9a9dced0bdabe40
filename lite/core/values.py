"""The values that models take and give, besides plain arrays."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]
LoD: TypeAlias = tuple[tuple[int, ...], ...]


def as_array(data: ArrayLike, what: str) -> Array:
    try:
        return np.asarray(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} is not a regular array: {error}") from error


class LoDTensor:
    """An array whose rows form sequences. `lod` holds, for each level, the offsets at which they start and end."""

    __slots__ = ("array", "levels")

    def __init__(self, array: ArrayLike, lod: Iterable[Iterable[int]]) -> None:
        self.array = as_array(array, "a LoDTensor's data")
        try:
            self.levels: LoD = tuple([tuple(map(operator.index, level)) for level in lod])
        except TypeError as error:
            raise InputError(f"a LoD is a list of lists of whole offsets, such as [[0, 2, 5]]: {error}") from error

    @classmethod
    def of(cls, array: Array, levels: LoD) -> LoDTensor:
        """Wraps parts that have the right types already, at a cost that does not grow with them."""
        tensor = cls.__new__(cls)
        tensor.array, tensor.levels = array, levels
        return tensor

    @property
    def lod(self) -> list[list[int]]:
        """The offsets of each level, outermost first."""
        return [list(level) for level in self.levels]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def __repr__(self) -> str:
        return f"LoDTensor({self.array!r}, lod={self.lod})"


class SelectedRows:
    """Some rows of a matrix that has `height` rows: `value[i]` is row `rows[i]`."""

    __slots__ = ("height", "rows", "value")

    def __init__(self, rows: ArrayLike, height: int, value: ArrayLike) -> None:
        indices, self.value = as_array(rows, "rows"), as_array(value, "a SelectedRows' value")
        if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
            raise InputError(f"rows must be a list of integers, but has shape {indices.shape} and type {indices.dtype}")
        if not isinstance(height, int | np.integer) or height < 0:
            raise InputError(f"height must be a whole number that is not negative, but is {height!r}")
        if self.value.shape[:1] != indices.shape:
            raise InputError(f"value must have a row for each of the {len(indices)} rows, but is {self.value.shape}")
        self.rows: Array = indices.astype(np.int64)
        self.height = int(height)

    def __repr__(self) -> str:
        return f"SelectedRows(rows={self.rows.tolist()}, height={self.height}, value={self.value!r})"


Value: TypeAlias = Array | LoDTensor | SelectedRows


def data_of(value: Value) -> Array:
    """The numbers that a value holds."""
    if isinstance(value, LoDTensor):
        return value.array
    return value.value if isinstance(value, SelectedRows) else value


def with_data(value: Value, data: Array) -> Value:
    """A value like `value` that holds `data`."""
    if isinstance(value, LoDTensor):
        return LoDTensor.of(data, value.levels)
    return SelectedRows(value.rows, value.height, data) if isinstance(value, SelectedRows) else data


def lod_fault(lod: LoD, shape: Shape) -> str | None:
    """Why `lod` does not describe the rows of `shape`, if it does not."""
    if lod and not shape:
        return "a tensor of rank 0 has no rows for a LoD to describe"
    for index, level in enumerate(lod):
        if len(level) < 2:
            return f"LoD level {index} needs at least two offsets, but has {len(level)}"
        if level[0] != 0:
            return f"LoD level {index} must start at 0, but starts at {level[0]}; a LoD holds offsets, not lengths"
        if any(map(operator.gt, level, level[1:])):
            return f"the offsets of LoD level {index} must not decrease"
        is_last = index == len(lod) - 1
        end = shape[0] if is_last else len(lod[index + 1]) - 1
        if level[-1] != end:
            counted = "row count" if is_last else "next level's sequence count"
            return f"LoD level {index} must end at the {counted}, {end}, but ends at {level[-1]}"
    return None
