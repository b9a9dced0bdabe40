"""Paddle's serialised variables, one after another in a file or one to a file."""

from collections.abc import Mapping
from typing import NamedTuple

from google.protobuf.message import DecodeError

from ..core import Array, InputError, Kind, LoDTensor, ModelError, SelectedRows, Shape, Tensor, Value, dtypes
from .binary import Reader
from .paddle_schema import TensorMessage
from .paths import ModelFile


class Declared(NamedTuple):
    """What a graph says about one of its parameters."""

    kind: Kind
    shape: Shape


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


def _read_all(reader: Reader, parameters: Mapping[str, Declared]) -> dict[str, Tensor]:
    weights = {}
    for name, (kind, shape) in parameters.items():
        weight = weights[name] = Tensor.weight(name, read_variable(reader, name, kind))
        is_checkable = kind is Kind.DENSE and shape and min(shape) > 0 and weight.size > 1
        # Post-training quantisation declares scales as [N] and stores them as [1, N].
        if is_checkable and [n for n in shape if n != 1] != [n for n in weight.shape if n != 1]:
            raise reader.error(f"its shape is {list(weight.shape)}, but the model declares {list(shape)}")
    if reader.left:
        raise ModelError(f"{reader.name} has {reader.left} bytes after the last parameter; is it another model's?")
    return weights


def read_parameters(file: ModelFile, parameters: Mapping[str, Declared]) -> dict[str, Tensor]:
    """Reads a file that holds these parameters in this order, and nothing else."""
    try:
        with file.open() as stream:
            return _read_all(Reader(stream, str(file)), parameters)
    except ModelError as error:
        from .mistakes import mistake_in

        if file.is_file() and (mistake := mistake_in(file, as_weights=True)):
            raise ModelError(f"{file} should hold the model's weights, but it {mistake}") from error
        raise


def missing_weights(graph: ModelFile, expected: str) -> ModelError:
    """An error to raise about a graph that came without its weights."""
    return ModelError(f"{graph} is a graph without its weights; {graph.how_to_add(expected)}")
