#!/usr/bin/env python3
"""Builds manylinux wheels for x86-64, AArch64 and ARMv7, on any of them."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lite.toolchain.instruction_sets import MACHINES

ROOT = Path(__file__).resolve().parent.parent
_NOT_SOURCES = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__", "*.so", "tests")


def build_wheel(machine, folder):
    """It builds from a copy of the checkout, so that nothing left by another build gets into the wheel."""
    with tempfile.TemporaryDirectory() as scratch:
        source = shutil.copytree(ROOT, Path(scratch, "source"), ignore=_NOT_SOURCES)
        command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", scratch, source]
        subprocess.run(command, env=os.environ | {"LITE_MACHINE": machine}, check=True)
        (wheel,) = Path(scratch).glob("*.whl")
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(wheel, folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", action="append", choices=MACHINES, help="by default, all of them")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", metavar="DIR")
    args = parser.parse_args()
    for machine in args.machine or MACHINES:
        wheel = build_wheel(machine, args.output)
        print(f"{wheel} ({wheel.stat().st_size / 1e3:.0f} kB)")


if __name__ == "__main__":
    main()
