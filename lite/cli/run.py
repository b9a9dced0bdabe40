"""Run a model on arrays or pictures, and summarise its outputs."""

import argparse
import os
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core import Array, LiteError, LoDTensor, SelectedRows, Value
from ..core.values import data_of
from ..formats.arrays import write_npz
from .inputs import add_input_options, gather_inputs
from .options import add_load_options, load_model, named_file, refuse_to_overwrite
from .output import Output, printable

_VALUES_SHOWN = 12
_MOST_VALUES_IN_JSON = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_load_options(parser)
    parser.add_argument(
        "files", nargs="*", default=[], type=named_file, metavar="[NAME=]FILE", help="an input, as for --input"
    )
    add_input_options(parser, may_be_made_up=False)
    parser.add_argument(
        "-o", "--output", metavar="OUT.npz", help="save the outputs by name, with LoDs as NAME.lod0, ..."
    )


def _abridged(values: Array) -> str:
    return np.array2string(values, threshold=_VALUES_SHOWN, edgeitems=4, precision=5, max_line_width=200)


def _facts(value: Value) -> dict[str, Any]:
    data = data_of(value)
    facts: dict[str, Any] = {"dtype": data.dtype.name, "shape": list(data.shape)}
    if isinstance(value, LoDTensor):
        facts["lod"] = value.lod
    if isinstance(value, SelectedRows):
        facts |= {"rows": value.rows.tolist(), "height": value.height}
    if data.size:
        with np.errstate(all="ignore"):
            facts |= {"min": data.min().item(), "mean": data.mean(dtype=np.float64).item(), "max": data.max().item()}
        facts["max_at"] = [int(index) for index in np.unravel_index(data.argmax(), data.shape)]
    return facts | ({"values": data.tolist()} if data.size <= _MOST_VALUES_IN_JSON else {})


def _summary(name: str, data: Array, facts: dict[str, Any]) -> Iterator[str]:
    yield f"{printable(name)}: {data.dtype} {facts['shape']}"
    if "lod" in facts:
        yield f"  lod {' '.join(_abridged(np.array(level)) for level in facts['lod'])}"
    if "rows" in facts:
        yield f"  rows {_abridged(np.array(facts['rows']))} of {facts['height']}"
    if data.size > 1:
        yield "  min {min:.6g}, mean {mean:.6g}, max {max:.6g} at {max_at}".format_map(facts)
    yield f"  {_abridged(data.ravel())}"


def run(args: argparse.Namespace) -> Output:
    args.input = [*args.files, *args.input]
    if args.output:
        refuse_to_overwrite(args.output, [args.model, *(path for _, path in args.input)])
        if os.path.isfile(args.output) and not args.output.endswith(".npz") and not zipfile.is_zipfile(args.output):
            raise LiteError(f"{args.output} exists and is no .npz file, so it is left as it is; choose another name")
    model = load_model(args)
    outputs = model.run(gather_inputs(model, args))
    if args.output:
        write_npz(outputs, args.output)
    facts = {name: _facts(value) for name, value in outputs.items()}
    lines = [line for name, value in outputs.items() for line in _summary(name, data_of(value), facts[name])]
    return Output({"outputs": facts}, ["\n".join(lines)])
