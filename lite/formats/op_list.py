"""Op lists: a model as TOML or JSON, with its weights in a .npz or .safetensors file beside it."""

from collections.abc import Iterable

import numpy as np

from ..core import Body, InputError, InputSpec, Kind, ModelError, OpDesc, Program, SelectedRows, Tensor, dtypes
from ..core.errors import suggestion
from ..core.limits import limits, the_limit
from .arrays import read_arrays
from .paths import ModelFile
from .text import Table, read_toml_or_json

VERSION = 1
MAX_LOD_LEVEL = 8
_BODY_KEYS = ("ops", "arguments", "yields")


def read_input(table: Table) -> InputSpec:
    table.allow("name", "dtype", "shape", "lod_level", "kind")
    return InputSpec(
        table.text("name"),
        dtypes.BY_NAME[table.text("dtype", "float32", choices=dtypes.BY_NAME)],
        table.integers("shape", low=-1) if "shape" in table.values else None,
        table.integer("lod_level", 0, high=MAX_LOD_LEVEL),
        Kind(table.text("kind", Kind.DENSE.value, choices=(Kind.DENSE.value, Kind.SELECTED_ROWS.value))),
    )


def check_input_names(root: Table, inputs: list[InputSpec], weight_names: Iterable[str]) -> None:
    taken = set(weight_names)
    for spec in inputs:
        if spec.name in taken:
            raise root.error(f"input {spec.name!r} has the name of a weight or of another input")
        taken.add(spec.name)


def _read_body(table: Table, depth: int) -> Body:
    if depth > limits.nesting:
        raise table.error(f"control flow is nested past {the_limit('nesting')}")
    if "arguments" in table.values and "yields" not in table.values:
        raise table.error("a body that names its arguments must name its yields too")
    ops = [read_op(each, depth) for each in table.tables("ops", required=True)]
    return Body(ops, table.texts("arguments"), table.texts("yields") if "yields" in table.values else None)


def read_op(table: Table, depth: int = 0) -> OpDesc:
    table.allow("type", "inputs", "outputs", "attrs", *_BODY_KEYS)
    body = None if table.values.keys().isdisjoint(_BODY_KEYS) else _read_body(table, depth + 1)
    inputs, outputs = (
        {slot: slots.texts(slot) for slot in slots.keys_in_order()}
        for slots in (table.table("inputs"), table.table("outputs"))
    )
    return OpDesc(table.text("type"), inputs, outputs, table.table("attrs").values, body)


def _read_weights(op_list: ModelFile, file_name: str) -> dict[str, Tensor]:
    path = op_list.beside(file_name)
    if not path.is_file():  # a pipe or a device might never end
        hint = suggestion(file_name, op_list.neighbours())
        raise ModelError(f"{op_list}: its weights are in {file_name!r}, but no such file is beside it{hint}")
    arrays = {}
    for name, array in read_arrays(path).items():
        if array.dtype.name not in dtypes.BY_NAME:
            raise ModelError(f"{path}: weight {name!r} is {array.dtype}; expected one of {', '.join(dtypes.BY_NAME)}")
        arrays[name] = np.require(array, dtypes.BY_NAME[array.dtype.name], ("C", "A"))
    weights = {name: Tensor.weight(name, array) for name, array in arrays.items()}
    for stem in (name.removesuffix(".rows") for name in arrays if name.endswith(".rows")):
        height, value = arrays.get(f"{stem}.height"), arrays.get(f"{stem}.value")
        if height is not None and value is not None:
            try:
                sparse = SelectedRows(arrays[f"{stem}.rows"], height.item(), value)
            except (InputError, ValueError) as error:
                raise ModelError(f"{path}: the SelectedRows {stem!r}: {error}") from error
            weights[stem] = Tensor.weight(stem, sparse)
    return weights


def read_op_list(path: ModelFile) -> Program:
    root = read_toml_or_json(path, ModelError)
    root.require_version(VERSION)
    root.allow("version", "inputs", "outputs", "weights", "ops")
    inputs = [read_input(table) for table in root.tables("inputs")]
    ops = [read_op(table) for table in root.tables("ops", required=True)]
    outputs = root.texts("outputs")
    if not outputs:
        raise root.error("outputs is missing or empty; in TOML it must stand above the first [[ops]]")
    weights = _read_weights(path, root.text("weights")) if "weights" in root.values else {}
    check_input_names(root, inputs, weights)
    return Program(inputs, [(name, name) for name in outputs], ops, weights)
