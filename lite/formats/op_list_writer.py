"""Writes any program as an op list that people can edit, with its weights in a .npz file beside it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core import LiteError, LoDTensor, OpDesc, Program
from ..core.attributes import MEANINGLESS, ONLY_AT_DEFAULT
from ..core.program import with_bodies
from ..core.registry import find_op_class
from ..passes.prepare import Names
from .arrays import write_npz
from .atomic import write_atomically
from .lite_file import describe_input
from .op_list import VERSION


def _telling_attrs(desc: OpDesc) -> dict[str, Any]:
    """Without the bookkeeping of Paddle's files, which would bury the attributes that matter."""
    op_class = find_op_class(desc.type)
    declared = op_class.attribute_names() if op_class else ()
    ignored = MEANINGLESS.union(op_class.ignored_attrs if op_class else ())
    return {
        name: value
        for name, value in sorted(desc.attrs.items())
        if value is not None and (name in declared or (name not in ignored and value != ONLY_AT_DEFAULT.get(name)))
    }


def _slots(slots: Mapping[str, list[str]]) -> dict[str, str | list[str]]:
    return {slot: names[0] if len(names) == 1 else names for slot, names in slots.items()}


def _describe_op(desc: OpDesc) -> dict[str, Any]:
    tables = {"inputs": _slots(desc.inputs), "outputs": _slots(desc.outputs), "attrs": _telling_attrs(desc)}
    described: dict[str, Any] = {"type": desc.type} | {key: table for key, table in tables.items() if table}
    if desc.body is not None:
        if desc.body.yields is not None:
            described |= {"arguments": desc.body.arguments, "yields": desc.body.yields}
        described["ops"] = list(map(_describe_op, desc.body.ops))
    return described


def _naming_ops(program: Program) -> list[OpDesc]:
    """An op list's outputs are named after their variables, so any other name takes a copy."""
    renamed = {name: variable for name, variable in program.outputs if name != variable}
    names = Names(program)
    saved = {variable: names.fresh(variable) for variable in renamed.values() if variable in renamed}
    copies = [*saved.items(), *((saved.get(variable, variable), name) for name, variable in renamed.items())]
    return [OpDesc("assign", {"X": source}, {"Out": copy}) for source, copy in copies]


def _laid_out(value: Any, key: str = "") -> Any:
    """For TOML: each op is a table of its own, and all else stands on the line of its key."""
    import tomlkit

    if key == "ops" and value:
        return [{name: _laid_out(each, name) for name, each in op.items()} for op in value]
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_laid_out, value))
        return array
    return value


def _as_toml(described: Mapping[str, Any]) -> str:
    import tomlkit

    return tomlkit.dumps({key: _laid_out(value, key) for key, value in described.items()})


def write_op_list(program: Program, path: Path) -> list[Path]:
    """Writes TOML or JSON, as the name says, and returns the files. It replaces none, since they may hold edits."""
    if path.suffix not in (".toml", ".json"):
        raise LiteError(f"an op list is named *.toml or *.json, not {path.name!r}")
    ops = [*program.ops, *_naming_ops(program)]
    used = {name for desc in with_bodies(ops) for name in desc.input_names()} | dict(program.outputs).keys()
    used.update(name for desc in with_bodies(ops) if desc.body for name in desc.body.yields or ())
    weights = {name: weight.value() for name, weight in program.weights.items() if name in used}
    for name, value in weights.items():
        if isinstance(value, LoDTensor):
            raise LiteError(f"weight {name!r} has a LoD, which an op list cannot hold")
    files = [path, path.with_suffix(".npz")] if weights else [path]
    for file in files:
        if os.path.lexists(file):
            raise LiteError(f"{file} exists already; remove it, or choose another name")
    described = {
        "version": VERSION,
        "inputs": list(map(describe_input, program.inputs)),
        "outputs": [name for name, _ in program.outputs],
        **({"weights": files[1].name} if weights else {}),
        "ops": list(map(_describe_op, ops)),
    }
    text = _as_toml(described) if path.suffix == ".toml" else json.dumps(described, indent=2) + "\n"
    if weights:
        write_npz(weights, files[1])
    write_atomically(path, [text.encode()])
    return files
