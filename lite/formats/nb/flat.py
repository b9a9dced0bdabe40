"""Meta versions 1 and 2, which are FlatBuffers. The numbers in the calls are the fields' places in their tables."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from flatbuffers import packer
from flatbuffers.table import Table

from ...core import Array, ModelError, OpDesc, Tensor, dtypes
from ...core.dtypes import DType
from ..binary import Reader
from .stored import Block, Variable, text_of, weight_from

_MAX_FIELDS = 16
_LOD_TENSOR, _TENSOR_ARRAY = 7, 13


class _Buffer:
    """The library checks nothing, so every read goes through here."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.layouts: dict[int, list[int]] = {}
        """For each vtable, where its tables keep their fields."""
        # Offsets may all lead to one large object. A sound file has each read once, so it cannot use this up.
        self._allowance = 2 * len(data)

    def claim(self, start: int, size: int) -> None:
        if start + size > len(self.data):
            raise ValueError(f"{size} bytes are needed at {start}, but there are {len(self.data)} in all")
        self._allowance -= size + 4
        if self._allowance < 0:
            raise ValueError("its offsets lead to the same bytes again and again")

    def follow(self, position: int) -> int:
        target: int = position + packer.uoffset.unpack_from(self.data, position)[0]
        return target

    def vector(self, position: int, itemsize: int) -> tuple[int, int]:
        """The start and the length of the vector that the offset at `position` leads to."""
        start = self.follow(position)
        count = packer.uoffset.unpack_from(self.data, start)[0]
        self.claim(start + 4, count * itemsize)
        return start + 4, count

    def text(self, position: int) -> str:
        start, length = self.vector(position, 1)
        return text_of(self.data[start : start + length])


class _Record:
    """A table. An absent field reads as zero or as empty."""

    def __init__(self, buffer: _Buffer, offset_position: int) -> None:
        self._buffer, self._position = buffer, buffer.follow(offset_position)
        vtable = self._position - packer.soffset.unpack_from(buffer.data, self._position)[0]
        if vtable not in buffer.layouts:
            table = Table(buffer.data, self._position)
            buffer.layouts[vtable] = [table.Offset(4 + 2 * field) for field in range(_MAX_FIELDS)]
        self._offsets = buffer.layouts[vtable]

    def number(self, field: int, kind: struct.Struct = packer.int32) -> Any:
        offset = self._offsets[field]
        return (
            kind.unpack_from(self._buffer.data, self._position + offset)[0]
            if offset
            else kind.unpack(bytes(kind.size))[0]
        )

    def text(self, field: int) -> str:
        offset = self._offsets[field]
        return self._buffer.text(self._position + offset) if offset else ""

    def child(self, field: int) -> _Record | None:
        offset = self._offsets[field]
        return _Record(self._buffer, self._position + offset) if offset else None

    def _vector(self, field: int, itemsize: int) -> tuple[int, int]:
        offset = self._offsets[field]
        return self._buffer.vector(self._position + offset, itemsize) if offset else (0, 0)

    def array(self, field: int, dtype: DType) -> Array:
        start, count = self._vector(field, dtype.itemsize)
        return np.frombuffer(self._buffer.data, dtype, count, start)

    def _entries(self, field: int) -> range:
        start, count = self._vector(field, 4)
        return range(start, start + 4 * count, 4)

    def texts(self, field: int) -> list[str]:
        return [self._buffer.text(position) for position in self._entries(field)]

    def children(self, field: int) -> Iterator[_Record]:
        return (_Record(self._buffer, position) for position in self._entries(field))


@contextmanager
def _root(data: bytes, subject: str) -> Iterator[_Record]:
    try:
        yield _Record(_Buffer(data), 0)
    except (struct.error, TypeError, ValueError, OverflowError) as error:  # TypeError: a negative position
        raise ModelError(f"{subject} is truncated or damaged: {error}") from error


def _listed(field: int, dtype: DType) -> Callable[[_Record], Any]:
    return lambda attr: attr.array(field, dtype).tolist()


# By AttrType.
_ATTRIBUTE_VALUES: dict[int, Callable[[_Record], Any]] = {
    0: lambda attr: attr.number(2),
    1: lambda attr: attr.number(3, packer.float32),
    2: lambda attr: attr.text(4),
    3: _listed(5, dtypes.INT32),
    4: _listed(6, dtypes.FLOAT32),
    5: lambda attr: attr.texts(7),
    6: lambda attr: attr.number(8, packer.boolean),
    7: _listed(9, dtypes.BOOL),
    8: lambda attr: attr.number(10),
    9: lambda attr: attr.number(11, packer.int64),
    10: _listed(12, dtypes.INT32),
    11: _listed(13, dtypes.INT64),
    12: _listed(15, dtypes.FLOAT64),
    15: lambda attr: attr.number(14, packer.float64),
}


def _op(record: _Record) -> OpDesc:
    attrs = {}
    for attr in record.children(3):
        kind = attr.number(1)
        if kind not in _ATTRIBUTE_VALUES:
            raise ValueError(f"attribute {attr.text(0)!r} of {record.text(0)} has the unknown type {kind}")
        attrs[attr.text(0)] = _ATTRIBUTE_VALUES[kind](attr)
    inputs, outputs = ({slot.text(0): slot.texts(1) for slot in record.children(field)} for field in (1, 2))
    return OpDesc(record.text(0), inputs, outputs, attrs)


def _variable(record: _Record) -> Variable:
    kind = record.child(1)
    dense = kind and kind.child(2)
    tensor = dense and dense.child(0)
    return Variable(
        kind is not None and kind.number(0) == _LOD_TENSOR,
        kind is not None and kind.number(0) == _TENSOR_ARRAY,
        record.number(2, packer.boolean),
        dtypes.BY_PADDLE_CODE.get(tensor.number(0)) if tensor else None,
        tuple(tensor.array(1, dtypes.INT64).tolist()) if tensor else (),
    )


def read_blocks(data: bytes, where: str) -> list[Block]:
    with _root(data, f"{where}: its graph") as program:
        return [
            Block({var.text(0): _variable(var) for var in block.children(2)}, list(map(_op, block.children(3))))
            for block in program.children(0)
        ]


def _parameter(record: _Record, where: str) -> Tensor:
    name, tensor = record.text(1), record.child(3)
    if tensor is None:
        raise ValueError(f"{name!r} holds no tensor")
    shape, dtype = tuple(tensor.array(2, dtypes.INT64).tolist()), dtypes.BY_PADDLE_CODE.get(tensor.number(3))
    return weight_from(where, name, shape, dtype, tensor.array(4, dtypes.UINT8))


def read_combined_parameters(reader: Reader) -> list[Tensor]:
    """Meta version 1: one buffer holds them all."""
    with _root(reader.take(reader.left), f"{reader.name}: its table of parameters") as table:
        return [_parameter(record, reader.name) for record in table.children(0)]


def read_parameter_stream(reader: Reader) -> list[Tensor]:
    """Meta version 2: two headers, each with its length, then a buffer for each parameter."""
    if (version := reader.integer("H")) != 0:
        raise reader.error(f"their format version is {version}, not 0")
    reader.take(reader.integer("H"))
    count = int.from_bytes(reader.take(reader.integer("H"))[:2], "little")
    weights = []
    for index in range(count):
        reader.subject = f"parameter {index + 1} of {count}"
        size, skipped = reader.integer("I"), reader.integer("I")
        reader.take(skipped - 4)
        with _root(reader.take(size - skipped), f"{reader.name}: {reader.subject}") as record:
            weights.append(_parameter(record, reader.name))
    return weights
