"""Runs the examples of docs/adding-ops.md and docs/control-flow.md as they are printed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.cli import main

from support import check_op

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder with the example's files, so that what it registers stays out of this process."""
    (tmp_path / "my_ops.py").write_text(blocks("adding-ops.md", "python")[0])
    (tmp_path / "model.toml").write_text(blocks("adding-ops.md", "toml")[0])
    return lambda *args: subprocess.run([sys.executable, *args], cwd=tmp_path, capture_output=True, text=True)


def test_a_custom_op_runs_from_python(python):
    script = blocks("adding-ops.md", "python")[1]
    assert python("-c", script).stdout == script.partition("# ")[2] == "[0.   0.92 2.  ]\n"


def test_a_custom_op_runs_from_the_command_line(python):
    for line in blocks("adding-ops.md", "sh")[0].splitlines():
        assert python("-m", *shlex.split(line)).returncode == 0
    assert "soft_clip" in python("-m", "lite", "plan", "model.lite", "--ops", "my_ops.py").stdout
    assert "unsupported op: soft_clip" in python("-m", "lite", "plan", "model.lite").stderr


def test_a_custom_op_outlasts_the_librarys_op_of_that_name(python):
    script = """
from lite.core import Op, register, registry
Mine = register("flip")(type("Mine", (Op,), {"__module__": "mine"}))
print(registry.all_op_classes()["flip"] is Mine)
"""
    assert python("-c", script).stdout == "True\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [("x = 1\nmissing\n", "line 2: NameError"), ("def (", "SyntaxError"), (None, "FileNotFoundError")],
)
def test_a_broken_op_file_is_reported_in_one_line(tmp_path, capsys, source, message):
    if source:
        (tmp_path / "bad.py").write_text(source)
    assert main(["plan", "model.toml", "--ops", str(tmp_path / "bad.py")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "bad.py" in line and message in line


def test_a_custom_op_can_go_on_the_tape():
    exec(blocks("adding-ops.md", "python")[2], {"__name__": "example"})
    check_op("every_other_row", {"X": np.arange(6).reshape(3, 2)}, {}, np.array([[0, 1], [4, 5]]), kernel="copy")


def test_the_loop_example_halves_its_input(tmp_path):
    (tmp_path / "loop.toml").write_text(blocks("control-flow.md", "toml")[0])
    lite.optimize(tmp_path / "loop.toml", tmp_path / "loop.lite")
    for name in ("loop.toml", "loop.lite"):
        assert lite.load(tmp_path / name).run({"x": [4.0, 2.0]})["x"].tolist() == [0.5, 0.25]
