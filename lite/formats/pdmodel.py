"""Paddle's protobuf models: X.pdmodel with X.pdiparams, and __model__ with __params__ or a file for each parameter."""

from typing import Any

from google.protobuf.message import DecodeError

from ..core import InputSpec, Kind, ModelError, OpDesc, Program, Tensor, dtypes
from ..core.attributes import MEANINGLESS
from ..core.program import with_bodies
from .columns import columns
from .op_list import MAX_LOD_LEVEL
from .paddle_blocks import nest_blocks
from .paddle_params import Declared, missing_weights, read_parameters
from .paddle_schema import LOD_TENSOR, SELECTED_ROWS, TENSOR_ARRAY, ProgramMessage
from .paddle_versions import reproduce_faults, translate
from .paths import ModelFile
from .stored_scales import apply_stored_scales

# The field that holds an attribute's value, by AttrType.
_ATTRIBUTE_FIELDS = (
    *("i", "f", "s", "ints", "floats", "strings", "b", "bools", "block_idx", "l", "blocks_idx", "longs"),
    *("float64s", "var_name", "vars_name", "float64", "scalar", "scalars"),
)
_SCALAR_FIELDS = {1: "b", 2: "i", 3: "r"}
_KINDS = {LOD_TENSOR: Kind.DENSE, SELECTED_ROWS: Kind.SELECTED_ROWS}


def _plain(value: Any) -> Any:
    """An attribute's value in Python's own types. None stands for one that no op takes, such as a complex number."""
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if hasattr(value, "DESCRIPTOR"):
        return getattr(value, _SCALAR_FIELDS[value.type]) if value.type in _SCALAR_FIELDS else None
    return [_plain(item) for item in value]


def _text(value: str | bytes) -> str:
    """Protobuf hands over bytes where a name is not UTF-8."""
    return value if isinstance(value, str) else value.decode(errors="replace")


def _read_op(message: Any, path: ModelFile) -> OpDesc:
    attrs = {}
    for attr in message.attrs:
        if attr.name in MEANINGLESS:
            continue
        name = _text(attr.name)
        if not 0 <= attr.type < len(_ATTRIBUTE_FIELDS):
            raise ModelError(f"{path}: attribute {name!r} of {message.type} has the unknown type {attr.type}")
        attrs[name] = _plain(getattr(attr, _ATTRIBUTE_FIELDS[attr.type]))
    inputs, outputs = (
        {_text(slot.parameter): list(map(_text, slot.arguments)) for slot in slots}
        for slots in (message.inputs, message.outputs)
    )
    return OpDesc(_text(message.type), inputs, outputs, attrs)


def _read_main_ops(message: Any, path: ModelFile) -> list[OpDesc]:
    version = message.version.version

    def read_block(index: int) -> tuple[list[OpDesc], list[str]]:
        block = message.blocks[index]
        ops = [reproduce_faults(translate(_read_op(op, path), version), version) for op in block.ops]
        return ops, [_text(variable.name) for variable in block.vars if variable.type.type == TENSOR_ARRAY]

    return nest_blocks(read_block, len(message.blocks), path)


def _tensor_desc(variable: Any) -> Any:
    return variable.type.selected_rows if variable.type.type == SELECTED_ROWS else variable.type.lod_tensor.tensor


def _input_spec(name: str, variables: dict[str, Any], path: ModelFile) -> InputSpec:
    if name not in variables or variables[name].type.type not in _KINDS:
        raise ModelError(f"{path}: input {name!r} is not declared as a tensor")
    variable = variables[name]
    desc = _tensor_desc(variable)
    if desc.data_type not in dtypes.BY_PADDLE_CODE:
        raise ModelError(f"{path}: input {name!r} has Paddle's data type {desc.data_type}, which is not supported")
    lod_level = min(max(variable.type.lod_tensor.lod_level, 0), MAX_LOD_LEVEL)
    dtype = dtypes.BY_PADDLE_CODE[desc.data_type]
    return InputSpec(name, dtype, tuple(desc.dims) or None, lod_level, _KINDS[variable.type.type])


def _read_parameters(file: ModelFile, variables: dict[str, Any]) -> dict[str, Tensor]:
    declared = {name: Declared(_KINDS[var.type.type], tuple(_tensor_desc(var).dims)) for name, var in variables.items()}
    return read_parameters(file, declared)


def _read_weights(path: ModelFile, parameters: dict[str, Any]) -> dict[str, Tensor]:
    if not parameters:
        return {}
    if combined := path.first_beside(f"{path.stem}.pdiparams", "__params__", "params"):
        return _read_parameters(combined, dict(sorted(parameters.items())))
    weights: dict[str, Tensor] = {}
    for name, variable in parameters.items():
        if not path.beside(name).is_file():
            expected = "__params__" if path.name == "__model__" else f"{path.stem}.pdiparams"
            raise missing_weights(path, name if weights else expected)
        weights |= _read_parameters(path.beside(name), {name: variable})
    return weights


def read_pdmodel(path: ModelFile) -> Program:
    try:
        message = ProgramMessage.FromString(path.read_bytes())
    except DecodeError as error:
        raise ModelError(f"{path} is truncated or damaged: {error}") from error
    block = message.blocks[0]
    variables = {_text(variable.name): variable for variable in block.vars}
    ops = _read_main_ops(message, path)
    outputs = columns(ops, "fetch", path)
    if not outputs:
        raise ModelError(f"{path} fetches nothing; save it with save_inference_model or paddle.jit.save")
    inputs = [_input_spec(name, variables, path) for name in dict.fromkeys(columns(ops, "feed", path))]
    parameters = {name: var for name, var in variables.items() if var.persistable and var.type.type in _KINDS}
    weights = _read_weights(path, parameters)
    for spec in inputs:
        weights.pop(spec.name, None)
    apply_stored_scales(with_bodies(ops), weights)
    return Program(
        inputs,
        [(name, name) for name in outputs],
        [desc for desc in ops if desc.type not in ("feed", "fetch")],
        weights,
        {name: Kind.SELECTED_ROWS for name, var in variables.items() if var.type.type == SELECTED_ROWS},
    )
