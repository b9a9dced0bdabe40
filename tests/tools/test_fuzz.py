import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import noise, pir

ROOT = Path(__file__).parents[2]
FUZZ = ROOT / "tools/fuzz/fuzz.py"


def fuzz(*arguments, prelude=""):
    """`prelude` is run first, in the fuzzer's process."""
    start = "import fuzz; sys.exit(fuzz.main())"
    command = [sys.executable, "-c", f"import sys\n{prelude}\n{start}"]
    environment = os.environ | {"LITE_TEST_REAL_TARGETS_ONLY": "1"}
    return subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, env=environment, cwd=FUZZ.parent
    )


def test_a_short_run_finds_nothing_and_reaches_c_through_every_reader(tmp_path):
    script = pir.Script()
    product = script.op("matmul", script.data("x", [-1, 3]), script.parameter("w", noise(3, 4)), transpose_x=False)
    script.fetch(script.op("softmax", product, axis=-1))
    for name, data in script.files().items():
        (tmp_path / name).write_bytes(data)
    result = fuzz(tmp_path, ROOT / "examples", ROOT / "tests/formats/nb/files", "--count", 800, "--seed-bytes", 200_000)
    assert result.returncode == 0, result.stdout + result.stderr
    reaching = re.findall(r"(?m)^(\S+): [1-9]\d* ran in C", result.stdout)
    assert reaching == ["config", "lite", "nb", "op-list", "pdmodel", "pir"]


@pytest.mark.parametrize(
    ("fault", "report"),
    [("os.abort()", "crash in case 1"), ("sum(range(10**12))", "hang in case 1"), ("{}[0]", "KeyError")],
)
def test_faults_are_survived_and_reported(fault, report):
    prelude = f"import os, lite; lite.load = lambda *_, **__: {fault}"
    result = fuzz(ROOT / "tests/formats/nb/files", "--count", 2, "--seconds", 1, prelude=prelude)
    assert result.returncode == 1
    assert f"FAULT {report}" in result.stdout
    assert "2 faults" in result.stdout.splitlines()[-1]
