"""Paddle's serialised variables, one after another in a file or one to a file."""

from google.protobuf.message import DecodeError

from ..core import Array, InputError, Kind, LoDTensor, SelectedRows, Value, dtypes
from .binary import Reader
from .paddle_schema import TensorMessage


def _expect_version_zero(reader: Reader) -> None:
    if (version := reader.integer("I")) != 0:
        raise reader.error(f"these are not Paddle parameters: the format version is {version}, not 0")


def _read_array(reader: Reader) -> Array:
    _expect_version_zero(reader)
    try:
        desc = TensorMessage.FromString(reader.take(reader.integer("i")))
    except DecodeError as error:
        raise reader.error(f"its description is damaged: {error}") from error
    if desc.data_type not in dtypes.BY_PADDLE_CODE:
        raise reader.error(f"Paddle's data type {desc.data_type} is not supported")
    return reader.array(tuple(desc.dims), dtypes.BY_PADDLE_CODE[desc.data_type])


def read_variable(reader: Reader, name: str, kind: Kind) -> Value:
    reader.subject = f"parameter {name!r}"
    _expect_version_zero(reader)
    count = reader.integer("Q")
    if kind is Kind.SELECTED_ROWS:
        rows, height = reader.array((count,), dtypes.INT64), reader.integer("q")
        try:
            return SelectedRows(rows, height, _read_array(reader))
        except InputError as error:
            raise reader.error(str(error)) from error
    lod = [reader.array((reader.integer("Q") // 8,), dtypes.INT64).tolist() for _ in range(count)]
    return LoDTensor(_read_array(reader), lod) if lod else _read_array(reader)
