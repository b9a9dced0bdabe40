"""Time a model: its latency, its first answer in a new process, and the memory that it takes."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from ..core import LiteError
from ..core.values import data_of
from ..runtime.model import Model
from .inputs import add_input_options, gather_inputs
from .options import add_load_options, load_model, positive
from .output import Output, printable, progress, shape_text, size_text, table

_PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_WARM_UP_RUNS = 3
_FEWEST_RUNS = 5
# The child finds the modules that this process finds, and none in the current folder.
_RUN_FILE = "import sys; sys.path[:] = sys.argv[2:]; import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_load_options(parser)
    add_input_options(parser, may_be_made_up=True)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=positive(float), default=2.0, help="how long to keep running it (2)")
    length.add_argument("--runs", type=positive(int), metavar="N", help="or how many times")


def _cold_start(args: argparse.Namespace) -> dict[str, float]:
    import subprocess

    options = json.dumps({name: value for name, value in vars(args).items() if name != "run"})
    command = [sys.executable, "-c", _RUN_FILE, str(Path(__file__).with_name("cold_start.py")), *sys.path]
    child = subprocess.run(command, input=options, capture_output=True, text=True)
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise LiteError(f"the model failed in a new process: {cause}")
    return dict(json.loads(child.stdout.splitlines()[-1]))  # a custom op may have printed before it


def _run_times(model: Model, inputs: dict[str, Any], args: argparse.Namespace) -> list[float]:
    times: list[float] = []
    total = done = 0.0
    with progress("timing", total=1) as bar:
        while done < 1:
            start = time.perf_counter()
            model.run(inputs)
            times.append(time.perf_counter() - start)
            total += times[-1]
            done = len(times) / args.runs if args.runs else min(total / args.seconds, len(times) / _FEWEST_RUNS, 1)
            bar.update(done - bar.n)
    return times


def run(args: argparse.Namespace) -> Output:
    model = load_model(args)
    inputs = gather_inputs(model, args)
    for _ in range(_WARM_UP_RUNS):
        model.run(inputs)
    times = _run_times(model, inputs, args)
    latency = dict(zip(_PERCENTILES, np.percentile(times, list(_PERCENTILES.values())).tolist()))
    latency["mean"] = sum(times) / len(times)
    cold = _cold_start(args)
    phases = {name: cold[f"{name.replace(' ', '_')}_seconds"] for name in ("import", "load", "first run")}
    phases["all"] = sum(phases.values())
    shapes = {name: data_of(value).shape for name, value in inputs.items()}
    settings = {"target": model.target, "precision": args.precision, "threads": model.threads, "runs": len(times)}

    def in_ms(title: str, seconds: dict[str, float], digits: int) -> str:
        figures = [f"{each * 1e3:.{digits}f}" for each in seconds.values()]
        return table(("", *(f">{name}" for name in seconds)), [(f"{title}, ms", *figures)])

    return Output(
        {**settings, "shapes": shapes, "latency_seconds": latency, "cold_start": cold},
        [
            in_ms("latency", latency, 3),
            in_ms("cold start", phases, 1),
            f"peak memory: {size_text(cold['peak_bytes'])}, {size_text(cold['added_bytes'])} over Python with NumPy",
            ", ".join(
                [f"{name}: {value}" for name, value in settings.items()]
                + [f"{printable(name)}: {shape_text(shape)}" for name, shape in shapes.items()]
            ),
        ],
    )
