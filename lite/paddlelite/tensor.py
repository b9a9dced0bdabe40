"""The handles through which a script feeds a predictor and reads its results."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import Array, InputError, LoDTensor, Shape, Value
from ..core.values import as_array, data_of
from .places import PrecisionType, TargetType

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


def _setter(dtype: str) -> Callable[..., None]:
    def set_data(self: Tensor, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        try:
            values = np.array(data, dtype)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"the data for {self._name!r} is not a list of {dtype} values: {error}") from error
        if self._shape is None or min(self._shape, default=0) < 0 or values.size != math.prod(self._shape):
            raise InputError(f"{self._name!r} has shape {self.shape()}, but is given {values.size} values; resize it")
        self._data = values.reshape(self._shape)

    set_data.__doc__ = f"Fills the tensor, at the shape that it has, from a flat list of {dtype} values."
    return set_data


def _getter(dtype: str) -> Callable[[Tensor], list[Any]]:
    def get_data(self: Tensor) -> list[Any]:
        if self.numpy().dtype != dtype:
            raise InputError(f"{self._name!r} holds {self.numpy().dtype}, not {dtype}; read it with numpy()")
        return list(self.numpy().ravel().tolist())

    get_data.__doc__ = f"The values of a {dtype} tensor, as a flat list."
    return get_data


class Tensor:
    """An input or an output of a predictor. It stays valid from run to run."""

    def __init__(self, name: str, shape: Shape | None = None, dtype: DTypeLike = np.float32) -> None:
        self._name, self._shape, self._declared_dtype = name, shape, np.dtype(dtype)
        self._data: Array | None = None
        self._lod: list[list[int]] = []

    def resize(self, shape: Iterable[int]) -> None:
        """Sets the shape. The values stay if their number does."""
        sizes = tuple(shape)
        if not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
            raise InputError(f"{self._name!r} cannot be resized to {list(sizes)}; sizes are whole numbers from 0 up")
        self._shape = tuple(map(int, sizes))
        if self._data is not None:
            self._data = self._data.reshape(self._shape) if self._data.size == math.prod(self._shape) else None

    def shape(self) -> list[int]:
        """For an input that is not set yet, it is what the model declares."""
        return list(self._shape or ())

    def from_numpy(self, array: ArrayLike, place: TargetType = TargetType.Host) -> None:
        """Takes the shape, the dtype and a copy of the values of an array."""
        self._data = as_array(array, repr(self._name)).copy()
        self._shape = self._data.shape

    def numpy(self) -> Array:
        """The values, not copied. An input can be filled through it. A later run leaves an output's array alone."""
        if self._data is None:
            if self._shape is None or min(self._shape, default=0) < 0:
                raise InputError(f"{self._name!r} has no values yet; an output needs run(), and an input a shape")
            self._data = np.zeros(self._shape, self._declared_dtype)
        return self._data

    def set_lod(self, lod: Iterable[Iterable[int]]) -> None:
        """Sets the offsets of the sequences, for each level."""
        self._lod = LoDTensor((), lod).lod

    def lod(self) -> list[list[int]]:
        """The offsets of the sequences, for each level."""
        return [list(level) for level in self._lod]

    def precision(self) -> PrecisionType:
        """The element type."""
        dtype = self._declared_dtype if self._data is None else self._data.dtype
        return PrecisionType.__members__.get(dtype.name.replace("float", "fp").upper(), PrecisionType.Unk)

    def target(self) -> TargetType:
        """Where the values are, which is always the host."""
        return TargetType.Host

    set_float_data, float_data = _setter("float32"), _getter("float32")
    set_int8_data, int8_data = _setter("int8"), _getter("int8")
    set_uint8_data, uint8_data = _setter("uint8"), _getter("uint8")
    set_int32_data, int32_data = _setter("int32"), _getter("int32")
    set_int64_data, int64_data = _setter("int64"), _getter("int64")

    def _to_feed(self) -> Value:
        if self._data is None:
            raise InputError(f"input {self._name!r} has no values; set them with from_numpy before run()")
        return LoDTensor(self._data, self._lod) if self._lod else self._data

    def _take_result(self, value: Value) -> None:
        self._data = data_of(value)
        self._shape, self._lod = self._data.shape, value.lod if isinstance(value, LoDTensor) else []
