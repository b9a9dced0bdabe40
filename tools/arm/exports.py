#!/usr/bin/env python3
"""Exports models, runs each program here or under qemu, and compares its outputs with those recorded from Paddle.

A folder holds a model and an io.npz with its inputs in0, in1, ... and its outputs out0, out1, ...
It also holds each program to its size limit.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from lite.deploy.export import export
from lite.formats import read_model
from lite.passes.prepare import prepare
from lite.planner.config import Config

MAX_BYTES_BESIDES_WEIGHTS = 300_000
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-4
EMULATORS = {
    "arm64_neon": ["qemu-aarch64", "-cpu", "cortex-a72"],
    "armv7_neon": ["qemu-arm", "-cpu", "cortex-a7"],
    "x86_avx2": ["qemu-x86_64", "-cpu", "Haswell"],
}


def check(folder, target_name, scratch):
    program, recorded = read_model(folder), np.load(folder / "io.npz")
    inputs = [recorded[f"in{index}"] for index in range(len(program.inputs))]
    expected = [recorded[f"out{index}"] for index in range(len(program.outputs))]
    shapes = {spec.name: [data.shape] for spec, data in zip(program.inputs, inputs)}
    target = Config().target(target_name)
    result = export(prepare(program, optimize=True), target, shapes, scratch)

    files = [scratch / f"{index}.bin" for index in range(len(inputs) + len(expected))]
    for file, data in zip(files, inputs):
        data.tofile(file)
    emulator = EMULATORS[target_name] if target.fault() else []
    subprocess.run([*emulator, scratch / "run", *files], check=True, stdout=subprocess.DEVNULL)
    pairs = [(np.fromfile(file, data.dtype), data.ravel()) for file, data in zip(files[len(inputs) :], expected)]
    error = max(np.abs(got - wanted).max() for got, wanted in pairs)
    size = (scratch / "run").stat().st_size - result.weight_bytes
    is_right = all(np.allclose(*pair, rtol=RELATIVE_TOLERANCE, atol=ABSOLUTE_TOLERANCE) for pair in pairs)
    verdict = "WRONG" if not is_right else "TOO LARGE" if size >= MAX_BYTES_BESIDES_WEIGHTS else "ok"
    print(
        f"{folder.name:14} {target_name:11} {emulator[-1] if emulator else 'natively':11} largest error {error:.1e}, "
        f"{size / 1e3:.0f} kB + {result.weight_bytes / 1e3:.0f} kB of weights: {verdict}",
        flush=True,
    )
    return verdict == "ok"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--target", action="append", choices=EMULATORS, help="by default, all of them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        passed = [check(folder, name, Path(scratch)) for name in args.target or EMULATORS for folder in args.folders]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
