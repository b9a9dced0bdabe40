"""Meta version 0 and the two-file form: every field in turn, with a 64-bit count before each string and list."""

from collections.abc import Callable
from typing import Any, TypeVar

from ...core import Array, InputError, OpDesc, Shape, Tensor, dtypes
from ...core.dtypes import DType
from ..binary import Reader
from .stored import Block, Variable, text_of, weight_from

T = TypeVar("T")

# This encoding numbers types in its own way.
_DTYPES = {code: dtypes.BY_PADDLE_CODE[code] for code in range(7)} | {8: dtypes.UINT8, 9: dtypes.INT8}
_LOD_TENSOR, _TENSOR_ARRAY = 10, 16


def _each(reader: Reader, read: Callable[[Reader], T]) -> list[T]:
    """Every entry takes some bytes, so a wrong count soon meets the end of the file."""
    return [read(reader) for _ in range(reader.integer("Q"))]


def _text(reader: Reader) -> str:
    return text_of(reader.take(reader.integer("Q")))


def _array(reader: Reader, dtype: DType) -> Array:
    return reader.array((reader.integer("Q"),), dtype)


def _numbers(reader: Reader, dtype: DType = dtypes.INT64) -> list[Any]:
    count = reader.integer("Q")
    return list(reader.array((count,), dtype).tolist()) if count else []


def _attribute(reader: Reader) -> tuple[str, Any]:
    name, kind = _text(reader), reader.integer("i")
    values = [  # all are stored, in the order of AttrType
        *(reader.integer("i"), reader.integer("f"), _text(reader)),
        *(_numbers(reader, dtypes.INT32), _numbers(reader, dtypes.FLOAT32), _each(reader, _text)),
        *(reader.integer("?"), _numbers(reader, dtypes.BOOL), reader.integer("i"), reader.integer("q")),
        *(_numbers(reader, dtypes.INT32), _numbers(reader)),
    ]
    if not 0 <= kind < len(values):
        raise reader.error(f"attribute {name!r} has the unknown type {kind}")
    return name, values[kind]


def _slot(reader: Reader) -> tuple[str, list[str]]:
    return _text(reader), _each(reader, _text)


def _op(reader: Reader) -> OpDesc:
    desc = OpDesc(
        _text(reader), dict(_each(reader, _slot)), dict(_each(reader, _slot)), dict(_each(reader, _attribute))
    )
    reader.take(1)  # is_target
    return desc


def _tensor_desc(reader: Reader) -> tuple[DType | None, Shape]:
    return _DTYPES.get(reader.integer("i")), tuple(_numbers(reader))


def _lod_tensor_desc(reader: Reader) -> tuple[DType | None, Shape]:
    desc = _tensor_desc(reader)
    reader.take(4)  # lod_level, which opt never sets
    return desc


def _variable(reader: Reader) -> tuple[str, Variable]:
    name, kind = _text(reader), reader.integer("i")
    # A description is stored for every kind of variable: selected rows, tensor, tensor array, reader and tuple.
    _tensor_desc(reader)
    dtype, shape = _lod_tensor_desc(reader)
    _lod_tensor_desc(reader)
    _each(reader, _lod_tensor_desc)
    _numbers(reader, dtypes.INT32)
    return name, Variable(kind == _LOD_TENSOR, kind == _TENSOR_ARRAY, bool(reader.integer("B")), dtype, shape)


def _block(reader: Reader) -> Block:
    reader.take(8)  # its own index and its parent's
    block = Block(dict(_each(reader, _variable)), _each(reader, _op))
    reader.take(4)  # forward_block_idx
    return block


def read_blocks(reader: Reader) -> list[Block]:
    reader.subject = "its graph"
    blocks = _each(reader, _block)
    reader.take(8)  # version
    return blocks


def read_parameter(reader: Reader) -> Tensor:
    reader.subject = "its parameters"
    name = _text(reader)
    reader.subject = f"parameter {name!r}"
    reader.take(12)  # model_version and lod_level
    lod = _each(reader, _numbers)
    reader.take(4)  # tensor_version
    dtype, shape = _tensor_desc(reader)
    try:
        return weight_from(reader.name, name, shape, dtype, _array(reader, dtypes.UINT8), lod)
    except InputError as error:
        raise reader.error(str(error)) from error


def read_parameters(reader: Reader) -> list[Tensor]:
    reader.subject = "its parameters"
    return _each(reader, read_parameter)
