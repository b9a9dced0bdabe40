"""A variable in a scope."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .dtypes import FLOAT32, DType
from .errors import LiteError
from .values import Array, LoD, LoDTensor, SelectedRows, Shape, Value, data_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Kind(enum.Enum):
    """What a variable holds."""

    DENSE = "dense"
    SELECTED_ROWS = "selected_rows"
    ARRAY = "array"
    """A list of tensors. Its data is a vector of objects: their values, and None where none was written."""


_NO_ROWS = np.zeros(0, np.int64)


def unset_value(kind: Kind) -> Value:
    """What a variable holds when the branch that would have written it did not run."""
    empty = np.empty(0, object if kind is Kind.ARRAY else FLOAT32)
    return SelectedRows(_NO_ROWS, 0, empty) if kind is Kind.SELECTED_ROWS else empty


class Tensor:
    """A named variable: always a shape, a dtype and a LoD, and data once that is known."""

    __slots__ = ("_data", "_source", "dtype", "height", "is_weight", "kind", "lod", "name", "packed", "rows", "shape")

    def __init__(self, name: str, kind: Kind = Kind.DENSE) -> None:
        self.name = name
        self.kind = kind
        self.shape: Shape = ()
        self.dtype: DType = FLOAT32
        self.lod: LoD = ()
        self.rows: Array = _NO_ROWS
        self.height = 0
        self.is_weight = False
        self.packed: dict[Hashable, Any] = {}
        """A weight's copies in the layouts that kernels asked for. All plans share them."""
        self._data: Array | None = None
        self._source: Callable[[], Array] | None = None

    @classmethod
    def weight(cls, name: str, value: Value) -> Tensor:
        """A tensor that holds `value` for the life of a model."""
        tensor = cls(name)
        tensor.assign(value)
        tensor.is_weight = True
        return tensor

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of its data."""
        return self.size * self.dtype.itemsize

    @property
    def has_data(self) -> bool:
        """Whether `array` can be read."""
        return self._data is not None or self._source is not None

    @property
    def array(self) -> Array:
        """The data. It may be a weight or the caller's input, so never write to it."""
        data = self._data = self.peek()
        return data

    def peek(self) -> Array:
        """The data, without keeping it if it has to be rebuilt."""
        data = self._data
        if data is not None:
            return data
        if self._source is None:
            raise LiteError(f"{self.name!r} is read before it has data")
        return self._source()

    def defer(self, source: Callable[[], Array]) -> None:
        """Lets go of the data, which `source` can give back."""
        self._source, self._data = source, None

    def withdraw(self, source: Callable[[], Array]) -> None:
        """Fetches the data now if it would have come from `source`, which is about to go away."""
        if self._source is source:
            self._data, self._source = self.peek(), None

    def clear(self) -> None:
        """Lets go of the data, and keeps the description."""
        self._data = self._source = None

    def describe(self, shape: Shape, dtype: DType, lod: LoD = ()) -> None:
        """Sets what `infer_shape_impl` works out."""
        self.shape, self.dtype, self.lod = shape, dtype, lod

    def describe_like(self, other: Tensor) -> None:
        """Takes another tensor's shape, dtype and LoD."""
        self.shape, self.dtype, self.lod = other.shape, other.dtype, other.lod

    def store(self, data: ArrayLike) -> None:
        """Takes a reference kernel's result, which must have the inferred shape, in the inferred dtype."""
        array = np.asarray(data).astype(self.dtype, copy=False)
        if array.shape != self.shape:
            raise LiteError(f"{self.name!r} was inferred to have shape {self.shape}, but came out as {array.shape}")
        self._data = array

    def assign(self, value: Value) -> None:
        """Takes the kind, shape, dtype, LoD and data of a value."""
        data = self._data = data_of(value)
        self.describe(data.shape, data.dtype, value.levels if isinstance(value, LoDTensor) else ())
        self.kind = Kind.ARRAY if data.dtype.hasobject else Kind.DENSE
        if isinstance(value, SelectedRows):
            self.kind, self.rows, self.height = Kind.SELECTED_ROWS, value.rows, value.height

    @property
    def items(self) -> list[Value | None]:
        """The elements of a tensor array."""
        return list(self.array)

    def store_items(self, items: Sequence[Value | None]) -> None:
        """Becomes a tensor array."""
        self.assign(np.fromiter(items, object, len(items)))

    def value(self) -> Value:
        """The contents as a user sees them."""
        if self.kind is Kind.SELECTED_ROWS:
            return SelectedRows(self.rows, self.height, self.array)
        return LoDTensor.of(self.array, self.lod) if self.lod else self.array

    def __repr__(self) -> str:
        return f"{self.name!r} ({self.dtype} {list(self.shape)})"
