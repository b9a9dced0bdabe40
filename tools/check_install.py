"""Installs lite as users do, and runs it from another folder: as a wheel built from the sdist, and from git.

Both come from the last commit. Each Python gets a new environment for each way. It takes a few minutes, and needs git,
a C compiler, and access to PyPI.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIGITS = "examples/digits"
# Python's arguments, and what it must print. Between them they import every dependency.
CHECKS = [
    ([f"{DIGITS}/demo.py"], "answer: 6 "),
    (["-m", "lite", "inspect", DIGITS, "-o", "digits.toml"], "wrote digits.toml"),
    (["-m", "lite", "run", "digits.toml", "-i", f"{DIGITS}/sample.png"], "at [0, 6]"),
    (["-m", "lite", "bench", DIGITS, "--runs", "5"], "cold start"),
    (["-c", "from lite.paddlelite import *; print(MobileConfig().threads())"], "1"),
    (["-c", "from importlib.resources import files; print(files('lite').joinpath('py.typed').is_file())"], "True"),
]


def run(*command, cwd):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=clean, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def new_environment(python, folder):
    run(python, "-m", "venv", folder / "env", cwd=folder)
    return folder / "env/bin/python"


def build_wheel(python, folder):
    """`build` makes the sdist, and then the wheel from that."""
    run("git", "clone", "--quiet", ROOT, "source", cwd=folder)
    builder = new_environment(python, folder)
    run(builder, "-m", "pip", "install", "build", cwd=folder)
    run(builder, "-m", "build", "--outdir", "dist", "source", cwd=folder)
    return next(folder.glob("dist/*.whl"))


def check(python, requirement, examples, folder):
    installed = new_environment(python, folder)
    run(installed, "-m", "pip", "install", requirement, cwd=folder)
    shutil.copytree(examples, folder / "examples")
    for arguments, expected in CHECKS:
        if expected not in (printed := run(installed, *arguments, cwd=folder)):
            sys.exit(f"python {' '.join(arguments)} did not print {expected!r}:\n{printed}")
    version = run(installed.with_name("lite"), "--version", cwd=folder).strip()
    return f"{version} on {run(installed, '--version', cwd=folder).strip()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pythons", nargs="+", metavar="PYTHON", help="such as python3.10 python3.13; the first builds")
    pythons = [
        os.path.abspath(shutil.which(name) or parser.error(f"no {name}")) for name in parser.parse_args().pythons
    ]
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(pythons[0], Path(scratch))
        for way, requirement in ((wheel.name, wheel), ("git", f"git+{ROOT.as_uri()}")):
            for python in pythons:
                folder = Path(tempfile.mkdtemp(dir=scratch))
                print(f"from {way}: {check(python, requirement, Path(scratch, 'source/examples'), folder)}", flush=True)


if __name__ == "__main__":
    main()
