"""Run a model and a baseline on one input, and name the first tensor that differs."""

import argparse
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core import Array, Kind, LiteError, LoDTensor, SelectedRows, Shape, Value
from ..core.values import data_of
from ..formats import read_model
from ..passes.prepare import attach_all, prepare
from ..runtime.model import load
from .inputs import add_input_options, gather_inputs
from .options import add_load_options, load_model, load_options, positive
from .output import Output, printable, progress, shape_text, table

DIFFERENT = 3
"""The exit status when an output differs. An error is 1, and a wrong option 2."""


class Difference(NamedTuple):
    name: str
    op: str
    """The type of the op that wrote the tensor."""
    shape: Shape
    largest: float
    relative: float
    """The largest difference, divided by the largest finite magnitude in the baseline."""
    fault: str | None
    """How the tensors differ, if they do so beyond the tolerance."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_load_options(parser)
    parser.add_argument(
        "baseline", nargs="?", metavar="BASELINE", help="the model to compare with; by default MODEL. It runs in fp32."
    )
    parser.add_argument("--baseline-target", default="reference", metavar="TARGET", help="by default, reference")
    parser.add_argument(
        "--tolerance",
        type=positive(float, or_zero=True),
        default=1e-3,
        help="for the largest difference in a float tensor, relative to its largest value (0.001)",
    )
    parser.add_argument("--all", action="store_true", help="list every tensor that both have, not only the outputs")
    add_input_options(parser, may_be_made_up=True)


def _structure(value: Value) -> dict[str, Any]:
    data = data_of(value)
    return {
        "shape": list(data.shape),
        "LoD": value.lod if isinstance(value, LoDTensor) else [],
        "rows": (value.rows.tolist(), value.height) if isinstance(value, SelectedRows) else None,
    }


def _gaps(found: Array, expected: Array) -> Array:
    """Equal infinities and NaNs on both sides agree. A NaN on one side is an infinite gap."""
    with np.errstate(all="ignore"):
        gaps = np.abs(np.subtract(found, expected, dtype=np.float64))
    agree = (found == expected) | (np.isnan(found) & np.isnan(expected))
    return np.where(agree, 0, np.where(np.isnan(gaps), np.inf, gaps))


def difference(name: str, op_type: str, value: Value, baseline: Value, tolerance: float) -> Difference:
    found, expected = data_of(value), data_of(baseline)
    for (what, own), other in zip(_structure(value).items(), _structure(baseline).values()):
        if own != other:
            return Difference(name, op_type, found.shape, math.inf, math.inf, f"its {what} differs: {own}, not {other}")
    gaps = _gaps(found, expected)
    largest = float(gaps.max(initial=0))
    magnitude = float(np.abs(expected[np.isfinite(expected)], dtype=np.float64).max(initial=0))
    relative = largest / magnitude if magnitude else math.inf if largest else 0.0
    is_float = expected.dtype.kind == "f"
    if relative <= tolerance if is_float else np.array_equal(found, expected):
        return Difference(name, op_type, found.shape, largest, relative, None)
    at = np.unravel_index((gaps if is_float else found != expected).argmax(), gaps.shape)
    fault = f"at {list(map(int, at))} it is {found[at]!s}, not {expected[at]!s}"
    return Difference(name, op_type, found.shape, largest, relative, fault)


def _every_tensor(source: str, inputs: Mapping[str, Value], **options: Any) -> dict[str, tuple[str, Value]]:
    """Each variable outside control flow, in the order of execution, with the type of the op that writes it."""
    program = prepare(read_model(source), options["optimize"])
    ops = attach_all(program.ops, program.new_scope())
    writers = {out.name: op.type for op in ops for out in op.outputs if out.kind is not Kind.ARRAY}
    fetching = program._replace(outputs=[(name, name) for name in writers], is_optimized=True)
    return {name: (writers[name], value) for name, value in load(fetching, **options).run(inputs).items()}


def _inner_differences(
    found: dict[str, tuple[str, Value]], expected: dict[str, tuple[str, Value]], tolerance: float
) -> list[Difference]:
    """Of the variables that both have. One that only a quantised model holds as integers is not comparable."""
    return [
        difference(name, op_type, value, expected[name][1], tolerance)
        for name, (op_type, value) in progress("comparing", found.items())
        if name in expected and data_of(value).dtype.kind == data_of(expected[name][1]).dtype.kind
    ]


def _paired(own: list[str], others: list[str], role: str) -> dict[str, str]:
    """By name if the names are the same, or else by column, since formats name them differently."""
    if len(own) != len(others):
        raise LiteError(f"the model has the {role} {own}, but the baseline has {others}")
    return dict(zip(own, own if set(own) == set(others) else others))


def _table(title: str, differences: list[Difference]) -> str:
    rows = [
        (each.name, each.op, shape_text(each.shape), f"{each.largest:.2g}", f"{each.relative:.2g}", each.fault or "")
        for each in differences
    ]
    return table((title, "op", "shape", ">difference", ">relative", ""), rows) if rows else ""


def run(args: argparse.Namespace) -> Output:
    their_source = args.baseline or args.model
    their_options = {"threads": args.threads, "target": args.baseline_target, "optimize": False}
    model, baseline = load_model(args), load(their_source, **their_options)
    inputs = gather_inputs(model, args)
    their_names = _paired(model.input_names, baseline.input_names, "inputs")
    their_inputs = {their_names[name]: value for name, value in inputs.items()}
    pairs = _paired(model.output_names, baseline.output_names, "outputs")
    found, expected = model.run(inputs), baseline.run(their_inputs)
    outputs = [difference(own, "fetch", found[own], expected[other], args.tolerance) for own, other in pairs.items()]
    agree, inner = not any(each.fault for each in outputs), []
    # Fetching every tensor changes the schedule, so the verdict comes from the plain runs above.
    if args.all or not agree:
        own = _every_tensor(args.model, inputs, **load_options(args))
        inner = _inner_differences(own, _every_tensor(their_source, their_inputs, **their_options), args.tolerance)
    first = None if agree else next(each for each in (*inner, *outputs) if each.fault)
    sides = (
        f"model: {args.model} on {model.target} in {args.precision}\n"
        f"baseline: {their_source} on {baseline.target} in fp32, without rewrites"
    )
    verdict = f"the outputs agree within {args.tolerance:g}"
    if first:
        verdict = printable(f"the first tensor that differs is {first.name!r}, from {first.op}: {first.fault}")
    listed = inner if args.all else []
    return Output(
        {"agree": agree, "first_difference": first, "outputs": outputs, "tensors": listed},
        [sides, _table("tensor", listed), _table("output", outputs), verdict],
        0 if agree else DIFFERENT,
    )
