"""The JSON of a PIR program as typed operations. All that is malformed is refused here, as a ModelError."""

from __future__ import annotations

import json
import math
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from ...core import ModelError, Shape, dtypes
from ...core.dtypes import DType
from ...core.limits import MAX_RANK, limits, the_limit
from ..paths import ModelFile

T = TypeVar("T")

NEWEST_VERSION = 4
"""Paddle 3.0 to 3.3 write 1 to 4, and development builds 0. Each widened or added some attributes."""

# The ops of the builtin and control-flow dialects keep a prefix, since `split` and `slice` are also tensor ops.
_DIALECTS = {"0": "builtin.", "1": "", "2": "cf."}
_ELEMENT_TYPES = {
    "0.t_bool": dtypes.BOOL,
    "0.t_i8": dtypes.INT8,
    "0.t_ui8": dtypes.UINT8,
    "0.t_i16": dtypes.INT16,
    "0.t_i32": dtypes.INT32,
    "0.t_i64": dtypes.INT64,
    "0.t_f16": dtypes.FLOAT16,
    "0.t_f32": dtypes.FLOAT32,
    "0.t_f64": dtypes.FLOAT64,
}
_DTYPE_CODES = {dtype.name: code for code, dtype in dtypes.BY_PADDLE_CODE.items()} | {"Undefined(ALL_DTYPE)": -1}
_NOT_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan}
# Devices, names in the source code, and notes for training and for Paddle's compilers.
_MEANINGLESS = frozenset(
    {"place", "struct_name", "stop_gradient", "persistable", "trainable", "op_callstack", "op_role", "chunk_id"}
    | {"origin_id", "op_dist_attr", "sym_shape_str", "is_distributed", "is_parameter", "need_clip"}
)


class Type(NamedTuple):
    dtype: DType | None = None
    """None for an element type that lite lacks, and for what is no tensor."""
    shape: Shape = ()
    """-1 stands for a size that depends on the inputs."""
    items: tuple[Type, ...] | None = None
    """Set for a list of tensors, whose length is fixed."""


UNKNOWN = Type()


class Value(NamedTuple):
    id: int
    type: Type


class Block(NamedTuple):
    arguments: list[Value]
    operations: list[Operation]

    def walk(self) -> Iterator[Operation]:
        """Its operations, and those inside them."""
        for operation in self.operations:
            yield operation
            for block in operation.blocks:
                yield from block.walk()


class Operation(NamedTuple):
    name: str
    operands: list[int]
    """The ids of values. 0 stands for an optional operand that is left out."""
    results: list[Value]
    attrs: dict[str, Any]
    blocks: list[Block]
    is_persistable: bool
    """Its result is stored in the weights file, if it is a parameter or an input."""


def _expect(value: object, kind: type[T]) -> T:
    if type(value) is not kind:
        raise ValueError(f"expected {kind.__name__}, but found {reprlib.repr(value)}")
    return value


def _size(value: object) -> int:
    size = _expect(value, int)
    if abs(size) >= 2**62:
        raise ValueError(f"{reprlib.repr(size)} is no tensor's size")
    return size


def _type(node: Any) -> Type:
    tag = node["#"]
    if tag == "0.t_vec":
        return Type(items=tuple(map(_type, node["D"])))
    if tag == "0.t_dtensor":
        element, sizes = node["D"][:2]
        if len(sizes) > MAX_RANK:
            raise ValueError(f"a tensor of rank {len(sizes)} is past the limit of rank {MAX_RANK}")
        return Type(_ELEMENT_TYPES.get(element["#"]), tuple(map(_size, sizes)))
    return UNKNOWN


def _attribute(node: Any) -> Any:
    if "VD" in node:  # JSON has no words for these numbers
        return _NOT_FINITE[node["VD"]]
    tag, data = node["#"], node["D"]
    if tag == "0.a_array":
        return [_attribute(item) for item in data]
    if tag == "1.a_dtype":
        return _DTYPE_CODES.get(data, data)
    if tag == "1.a_scalar":  # a dtype, then one number, or two for a complex one
        return data[1] if len(data) == 2 else data
    return data


def _value(node: Any, key: str = "%") -> Value:
    return Value(_expect(node[key], int), _type(node["TT"]))


def _operation(node: Any, depth: int) -> Operation:
    if node["#"] == "p":  # parameters have a short form, with attributes by position
        attrs = {"parameter_name": node["A"][3]}
        return Operation("builtin.parameter", [], [_value(node["O"])], attrs, [], bool(node.get("OA", [1])[0]))
    dialect, _, name = _expect(node["#"], str).partition(".")
    flags = [_attribute(entry["AT"]) for entry in node.get("OA", ()) if entry["N"] == "persistable"]
    return Operation(
        _DIALECTS.get(dialect, f"{dialect}.") + name,
        [_expect(operand["%"], int) for operand in node["I"]],
        [_value(result) for result in node["O"]],
        {_expect(entry["N"], str): _attribute(entry["AT"]) for entry in node["A"] if entry["N"] not in _MEANINGLESS},
        [_block(region, depth + 1) for region in node.get("regions", ())],
        flags == [[True]],
    )


def _block(region: Any, depth: int) -> Block:
    if depth > limits.nesting:
        raise ValueError(f"blocks are nested past {the_limit('nesting')}")
    if not region["blocks"]:
        return Block([], [])
    (block,) = region["blocks"]
    operations = []
    for index, node in enumerate(block["ops"]):
        try:
            operations.append(_operation(node, depth))
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"op {index} of {block['#']}: {_reason(error)}") from error
    return Block([_value(argument, "#") for argument in block["args"]], operations)


def _reason(error: Exception) -> str:
    return f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)


def parse(file: ModelFile) -> tuple[Block, int]:
    """The program's outermost block, and the version of the Paddle that wrote it, as protobuf programs give it."""
    try:
        root = json.loads(file.read_bytes())
        version = _expect(root["base_code"]["version"], int)
        if not 0 <= version <= NEWEST_VERSION:
            raise ModelError(
                f"{file} has PIR version {version}, but this lite reads up to {NEWEST_VERSION} (Paddle 3.3); "
                "upgrade lite, or export the model with Paddle 3.3"
            )
        (region,) = root["program"]["regions"]
        return _block(region, 0), 3_000_000 + 1_000 * ((version or NEWEST_VERSION) - 1)
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise ModelError(f"{file} is truncated or damaged: {_reason(error)}") from error
