"""Describe a model: its format, inputs, outputs, ops and size. It can also write the model as an op list to edit."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any

from ..core import LiteError, LoDTensor, Program
from ..core.program import with_bodies
from ..core.registry import find_op_class
from ..core.values import data_of
from ..formats import read_model
from ..passes.prepare import prepare
from ..planner.config import Config
from ..runtime.model import Model
from .inputs import add_input_options, gather_inputs
from .options import add_model_argument
from .output import Output, printable, shape_text, size_text, table, written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_input_options(parser, may_be_made_up=True)
    parser.add_argument(
        "-o", "--output", metavar="OUT.toml", help="also write an op list, as TOML or JSON, with its weights in OUT.npz"
    )


def _as_written(program: Program) -> Model:
    """Without the rewrites and Winograd, so that it performs as many multiply-adds as its ops define."""
    target = Config().choose(None)
    kernels = {op: [rule for rule in rules if "winograd" not in rule.kernel] for op, rules in target.kernels.items()}
    return Model(prepare(program, optimize=False), target._replace(kernels=kernels), 1)


def _declared(program: Program) -> dict[str, Any]:
    counts = Counter(desc.type for desc in with_bodies(program.ops))
    return {
        "format": program.format,
        "inputs": [spec._asdict() | {"dtype": spec.dtype.name, "kind": spec.kind.value} for spec in program.inputs],
        "outputs": [{"name": name} for name, _ in program.outputs],
        "ops": [{"type": op_type, "count": count} for op_type, count in counts.most_common()],
        "unsupported_ops": sorted(op_type for op_type in counts if find_op_class(op_type) is None),
        "parameters": sum(weight.size for weight in program.weights.values()),
        "parameter_bytes": sum(weight.nbytes for weight in program.weights.values()),
        "multiply_adds": None,
        "problem": None,
    }


def _add_what_a_run_shows(facts: dict[str, Any], model: Model, inputs: dict[str, Any]) -> None:
    outputs, work = model.run(inputs), Counter[str]()
    for step in model.profile(inputs, runs=0).steps:
        work[step.type] += step.multiply_adds
    facts["multiply_adds"] = work.total()
    for op in facts["ops"]:
        op["multiply_adds"] = work[op["type"]]
    for port in facts["inputs"]:
        port["run_shape"] = data_of(inputs[port["name"]]).shape
    for port in facts["outputs"]:
        value = outputs[port["name"]]
        port |= {"dtype": data_of(value).dtype.name, "run_shape": data_of(value).shape}
        port["lod_level"] = len(value.levels) if isinstance(value, LoDTensor) else 0


def _port_row(role: str, port: dict[str, Any]) -> tuple[str, ...]:
    declared = "" if "shape" not in port else "any" if port["shape"] is None else shape_text(port["shape"])
    seen = shape_text(port["run_shape"]) if "run_shape" in port else ""
    return role, port["name"], port.get("dtype", ""), declared, seen, str(port.get("lod_level") or "")


def _paragraphs(facts: dict[str, Any]) -> list[str]:
    totals = [
        ("format", facts["format"]),
        ("ops", f"{sum(op['count'] for op in facts['ops'])}, of {len(facts['ops'])} types"),
        ("parameters", f"{facts['parameters']:,} ({size_text(facts['parameter_bytes'])})"),
        ("multiply-adds", "unknown" if facts["problem"] else f"{facts['multiply_adds']:,} in this run"),
    ]
    ports = [_port_row(role, port) for role in ("input", "output") for port in facts[f"{role}s"]]
    ops = [
        (
            op["type"],
            str(op["count"]),
            f"{op['multiply_adds']:,}" if op.get("multiply_adds") else "",
            "unsupported" * (op["type"] in facts["unsupported_ops"]),
        )
        for op in facts["ops"]
    ]
    return [
        table(("", ""), totals),
        table(("role", "name", "dtype", "declared", "in this run", ">LoD levels"), ports),
        table(("op", ">count", ">multiply-adds", ""), ops),
        f"it did not run: {printable(facts['problem'])}" if facts["problem"] else "",
    ]


def run(args: argparse.Namespace) -> Output:
    program = read_model(args.model)
    facts, files = _declared(program), written()
    if args.output:
        from ..formats.op_list_writer import write_op_list

        files = written(*write_op_list(program, Path(args.output)))
    try:
        model = _as_written(program)
        _add_what_a_run_shows(facts, model, gather_inputs(model, args))
    except LiteError as error:  # a model that does not run is the one that most needs looking at
        facts["problem"] = str(error)
    return Output({**facts, **files.facts}, [*_paragraphs(facts), *files.paragraphs])
