""".lite files: a rewritten program and its weights, for any target. docs/formats.md has the layout."""

import functools
import json
import math
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from ..core import Array, InputSpec, Kind, LiteError, ModelError, OpDesc, Program, Shape, Tensor, dtypes
from ..core.dtypes import DType
from ..core.limits import require_room, shape_fault
from .atomic import write_atomically
from .binary import Reader
from .narrow_weights import STORED_TYPES, Narrowed, narrow, scales_fit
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


def _stored_parts(weight: Tensor, stored_as: str | None) -> list[Array]:
    """Its data, or else narrower values and their scales."""
    narrowed = narrow(weight.peek(), stored_as) if stored_as else None
    return list(narrowed or [weight.peek()])


def _checksum(parts: list[Array]) -> int:
    return functools.reduce(lambda so_far, part: zlib.crc32(_bytes_of(part), so_far), parts, 0)


def _describe_weight(weight: Tensor, stored_as: str | None) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": weight.name, "dtype": weight.dtype.name, "shape": weight.shape}
    if weight.lod:
        entry["lod"] = weight.lod
    if weight.kind is Kind.SELECTED_ROWS:
        entry |= {"rows": weight.rows.tolist(), "height": weight.height}
    parts = _stored_parts(weight, stored_as)
    if len(parts) > 1:
        entry |= {"stored_as": stored_as, "scale_shape": parts[1].shape}
    return entry | {"crc32": _checksum(parts)}


def _is_lite_file(path: str | os.PathLike[str]) -> bool:
    """Paddle-Lite's scripts name theirs *.nb."""
    return os.access(path, os.R_OK) and DiskFile(path).read_bytes(len(MAGIC)) == MAGIC


def with_preamble(header: bytes) -> bytes:
    return PREAMBLE.pack(MAGIC, VERSION, zlib.crc32(header), len(header)) + header


def encode_lite(program: Program, stored_as: Mapping[str, str] = {}) -> Iterator[bytes | memoryview]:
    """The parts of the file, one weight at a time. `stored_as` names weights to store in fewer bits, and how."""
    in_order_of_use = dict.fromkeys(name for desc in program.ops for name in desc.input_names())
    weights = [program.weights[name] for name in in_order_of_use if name in program.weights]
    described = {
        "inputs": list(map(describe_input, program.inputs)),
        "outputs": [{"name": name, "variable": variable} for name, variable in program.outputs],
        "ops": list(map(describe_op, program.ops)),
        "weights": [_describe_weight(weight, stored_as.get(weight.name)) for weight in weights],
    }
    yield with_preamble(json.dumps(described, separators=(",", ":"), default=str).encode())
    for weight in weights:
        yield from map(_bytes_of, _stored_parts(weight, stored_as.get(weight.name)))


def check_destination(path: str | os.PathLike[str]) -> None:
    if os.path.isfile(path) and not os.fspath(path).endswith(".lite") and not _is_lite_file(path):
        raise LiteError(f"{path} exists and is not named *.lite, so it may be a model's source; it is left as it is")


def write_lite(program: Program, path: str | os.PathLike[str], stored_as: Mapping[str, str] = {}) -> None:
    """Writes a prepared program. The file appears whole or not at all."""
    check_destination(path)
    write_atomically(path, encode_lite(program, stored_as))


class _StoredArray:
    """A weight's data, read and checked each time that it is asked for while the file is open."""

    def __init__(self, file: BinaryIO, path: ModelFile, offset: int, weight: Tensor, table: Table) -> None:
        self._file, self._path, self._offset, self._checksum = file, path, offset, table.integer("crc32")
        self._name = weight.name
        self._parts: list[tuple[Shape, DType]] = [(weight.shape, weight.dtype)]
        if "stored_as" in table.values:
            stored_type, scale_shape = (
                STORED_TYPES[table.text("stored_as", choices=STORED_TYPES)],
                table.integers("scale_shape", low=0),
            )
            if weight.dtype != dtypes.FLOAT32 or not scales_fit(scale_shape, weight.shape):
                raise table.error(
                    "a weight that is stored in fewer bits must be float32, with scales that fit its shape"
                )
            self._parts = [(weight.shape, stored_type), (scale_shape, dtypes.FLOAT32)]
        self.nbytes = sum(math.prod(shape) * dtype.itemsize for shape, dtype in self._parts)

    def __call__(self) -> Array:
        self._file.seek(self._offset)
        reader = Reader(self._file, str(self._path))
        reader.subject = f"weight {self._name!r}"
        parts = [reader.array(shape, dtype) for shape, dtype in self._parts]
        if _checksum(parts) != self._checksum:
            raise reader.error("the file is damaged: its checksum does not match")
        return parts[0] if len(parts) == 1 else Narrowed(*parts).widened()


def _read_weight(table: Table) -> Tensor:
    table.allow("name", "dtype", "shape", "lod", "rows", "height", "stored_as", "scale_shape", "crc32")
    weight = Tensor(table.text("name"))
    weight.is_weight = True
    shape: Shape = table.integers("shape", low=0)
    levels = table.wrap(dict(enumerate(table.one_or_many("lod"))), "lod")
    lod = tuple(levels.integers(level, low=0) for level in levels.keys_in_order())
    weight.describe(shape, dtypes.BY_NAME[table.text("dtype", choices=dtypes.BY_NAME)], lod)
    if fault := shape_fault(shape, weight.dtype.itemsize):
        raise table.error(f"weight {weight.name!r} {fault}")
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
        sources[weight] = _StoredArray(file, path, offset, weight, table)
        weight.defer(sources[weight])
        weights[weight.name] = weight
        offset += sources[weight].nbytes
    if offset - start != reader.left:
        raise root.error(
            f"the file is truncated or damaged: it has {reader.left} bytes of weights, not {offset - start}"
        )

    require_room(sum(weight.nbytes for weight in sources), f"{path}: its weights")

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
