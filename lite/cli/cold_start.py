"""Times a first answer. `lite bench` runs this file in a new interpreter, so it must not import lite at the top."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy  # noqa: F401  (every engine's caller has it already, so it is not counted)


def _resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024


def measure(options: dict[str, Any]) -> dict[str, float]:
    """`options` are the parsed arguments of the command."""
    before, start = _resident_bytes("VmRSS"), time.perf_counter()
    import lite  # noqa: F401

    import_seconds = time.perf_counter() - start
    from argparse import Namespace

    from lite.cli import set_up
    from lite.cli.options import load_model

    args = Namespace(**options)
    set_up(args)
    start = time.perf_counter()
    model = load_model(args)
    load_seconds = time.perf_counter() - start
    from lite.cli.inputs import gather_inputs

    inputs, start = gather_inputs(model, args), time.perf_counter()
    model.run(inputs)
    return {
        "import_seconds": import_seconds,
        "load_seconds": load_seconds,
        "first_run_seconds": time.perf_counter() - start,
        "peak_bytes": _resident_bytes("VmHWM"),
        "added_bytes": _resident_bytes("VmHWM") - before,
    }


if __name__ == "__main__":
    print(f"\n{json.dumps(measure(json.load(sys.stdin)))}")
