""".lite files: a rewritten program and its weights, for any target. docs/formats.md has the layout."""

import json
import math
import os
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ..core import Array, InputSpec, Kind, LiteError, ModelError, OpDesc, Program, Shape, Tensor, dtypes
from .atomic import write_atomically
from .binary import Reader
from .op_list import check_input_names, read_input, read_op
from .paths import DiskFile, ModelFile
from .text import Table

# Like PNG's, so that a transfer that changes line ends or drops the top bit is noticed.
MAGIC = b"\x89LITE\r\n\x00"
VERSION = 1
PREAMBLE = struct.Struct("<8sIIQ")  # the magic, the version, the header's checksum, the header's length


def _bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def describe_input(spec: InputSpec) -> dict[str, Any]:
    shape = {} if spec.shape is None else {"shape": [max(size, -1) for size in spec.shape]}
    return {"name": spec.name, "dtype": spec.dtype.name, "lod_level": spec.lod_level, "kind": spec.kind.value, **shape}


def describe_op(desc: OpDesc) -> dict[str, Any]:
    body = desc.body._asdict() | {"ops": list(map(describe_op, desc.body.ops))} if desc.body else {}
    return {"type": desc.type, "inputs": desc.inputs, "outputs": desc.outputs, "attrs": desc.attrs, **body}


def _describe_weight(weight: Tensor) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": weight.name, "dtype": weight.dtype.name, "shape": weight.shape}
    if weight.lod:
        entry["lod"] = weight.lod
    if weight.kind is Kind.SELECTED_ROWS:
        entry |= {"rows": weight.rows.tolist(), "height": weight.height}
    return entry | {"crc32": zlib.crc32(_bytes_of(weight.peek()))}


def _is_lite_file(path: str | os.PathLike[str]) -> bool:
    """Paddle-Lite's scripts name theirs *.nb."""
    return os.access(path, os.R_OK) and DiskFile(path).read_bytes(len(MAGIC)) == MAGIC


def with_preamble(header: bytes) -> bytes:
    return PREAMBLE.pack(MAGIC, VERSION, zlib.crc32(header), len(header)) + header


def encode_lite(program: Program) -> Iterator[bytes | memoryview]:
    """The parts of the file, one weight at a time."""
    in_order_of_use = dict.fromkeys(name for desc in program.ops for name in desc.input_names())
    weights = [program.weights[name] for name in in_order_of_use if name in program.weights]
    described = {
        "inputs": list(map(describe_input, program.inputs)),
        "outputs": [{"name": name, "variable": variable} for name, variable in program.outputs],
        "ops": list(map(describe_op, program.ops)),
        "weights": list(map(_describe_weight, weights)),
    }
    yield with_preamble(json.dumps(described, separators=(",", ":"), default=str).encode())
    yield from (_bytes_of(weight.peek()) for weight in weights)


def write_lite(program: Program, path: str | os.PathLike[str]) -> None:
    """Writes a prepared program. The file appears whole or not at all."""
    if os.path.isfile(path) and not os.fspath(path).endswith(".lite") and not _is_lite_file(path):
        raise LiteError(f"{path} exists and is not named *.lite, so it may be a model's source; it is left as it is")
    write_atomically(path, encode_lite(program))


class _StoredArray:
    """A weight's data, read and checked each time that it is asked for while the file is open."""

    def __init__(self, file: BinaryIO, path: ModelFile, offset: int, weight: Tensor, checksum: int) -> None:
        self._file, self._path, self._offset, self._checksum = file, path, offset, checksum
        self._name, self._shape, self._dtype = weight.name, weight.shape, weight.dtype

    def __call__(self) -> Array:
        self._file.seek(self._offset)
        reader = Reader(self._file, str(self._path))
        reader.subject = f"weight {self._name!r}"
        array = reader.array(self._shape, self._dtype)
        if zlib.crc32(_bytes_of(array)) != self._checksum:
            raise reader.error("the file is damaged: its checksum does not match")
        return array


def _read_weight(table: Table) -> Tensor:
    table.allow("name", "dtype", "shape", "lod", "rows", "height", "crc32")
    weight = Tensor(table.text("name"))
    weight.is_weight = True
    shape: Shape = table.integers("shape", low=0)
    levels = table.wrap(dict(enumerate(table.one_or_many("lod"))), "lod")
    lod = tuple(levels.integers(level, low=0) for level in levels.keys_in_order())
    weight.describe(shape, dtypes.BY_NAME[table.text("dtype", choices=dtypes.BY_NAME)], lod)
    if "rows" in table.values:
        weight.kind, weight.height = Kind.SELECTED_ROWS, table.integer("height")
        weight.rows = np.array(table.integers("rows", low=-(2**63)), np.int64)
        if weight.rows.shape != shape[:1]:
            raise table.error("rows does not fit the shape")
    return weight


def _read_header(reader: Reader) -> Table:
    magic, version, checksum, length = PREAMBLE.unpack(reader.take(PREAMBLE.size))
    if magic != MAGIC:
        raise reader.error("the file is damaged; was it copied as text?")
    if version != VERSION:
        raise reader.error(f"its format version is {version}, but this lite reads {VERSION}; it is newer or damaged")
    header = reader.take(length)
    if zlib.crc32(header) != checksum:
        raise reader.error("the file is damaged: its checksum does not match")
    try:
        return Table(json.loads(header), reader.name, ModelError)
    except (ValueError, RecursionError) as error:
        raise reader.error(f"the file is damaged: {error}") from error


def _read_program(file: BinaryIO, path: ModelFile) -> Program:
    reader = Reader(file, str(path))
    root = _read_header(reader)
    root.allow("inputs", "outputs", "ops", "weights")
    start = offset = file.tell()
    weights, sources = {}, {}
    for table in root.tables("weights"):
        weight = _read_weight(table)
        sources[weight] = _StoredArray(file, path, offset, weight, table.integer("crc32"))
        weight.defer(sources[weight])
        weights[weight.name] = weight
        offset += math.prod(weight.shape) * weight.dtype.itemsize
    if offset - start != reader.left:
        raise root.error(
            f"the file is truncated or damaged: it has {reader.left} bytes of weights, not {offset - start}"
        )

    def finish_reading() -> None:
        with file:
            for weight, source in sources.items():
                weight.withdraw(source)

    inputs = [read_input(table) for table in root.tables("inputs")]
    check_input_names(root, inputs, weights)
    outputs = [(table.text("name"), table.text("variable")) for table in root.tables("outputs")]
    ops = [read_op(table) for table in root.tables("ops")]
    return Program(inputs, outputs, ops, weights, is_optimized=True, finish_reading=finish_reading)


def read_lite(path: ModelFile) -> Program:
    """The weights stay in the open file until they are asked for, so that each can be packed as it is read."""
    file = path.open()
    try:
        return _read_program(file, path)
    except BaseException:
        file.close()
        raise
