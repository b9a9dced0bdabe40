"""The parts of the recorder that need no Paddle."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

TOOL = Path(__file__).parents[2] / "tools" / "record_case.py"


@pytest.fixture
def tool():
    return SimpleNamespace(**runpy.run_path(str(TOOL)))


@pytest.mark.parametrize(
    ("graph", "weights"),
    [("a.pdmodel", "a.pdiparams"), ("inference.json", "inference.pdiparams"), ("__model__", "__params__")],
)
def test_it_finds_the_files_of_a_model(tool, tmp_path, graph, weights):
    (tmp_path / "case.json").write_text("{}")
    (tmp_path / graph).write_text('{"base_code": {}}')
    assert tool.model_files(tmp_path) == (tmp_path / graph, None)
    (tmp_path / weights).touch()
    assert tool.model_files(tmp_path) == (tmp_path / graph, tmp_path / weights)


def test_the_layout_of_a_case(tool, tmp_path):
    random = np.random.RandomState(0)
    ids = tool.make_feed({"value": [1, 2], "dtype": "int64", "lod": [[0, 2]]}, random)
    y = tool.make_feed({"shape": [2, 3], "range": [5, 6]}, random)
    tool.write_case(tmp_path, {"op": "example"}, {"ids": ids}, {"y": y})
    ports = {"inputs": [{"name": "ids", "lod": [[0, 2]]}], "outputs": [{"name": "y"}]}
    assert json.loads((tmp_path / "case.json").read_text()) == {"op": "example", **ports}
    with np.load(tmp_path / "io.npz") as arrays:
        assert (arrays["in0"].dtype, arrays["in0"].tolist()) == (np.int64, [1, 2])
        assert (arrays["out0"].dtype, np.floor(arrays["out0"]).tolist()) == (np.float32, [[5] * 3] * 2)


def test_mistakes_are_reported_and_leave_no_case(tool, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("op.json").write_text('{"type": "relu"}')
    for arguments, message in [
        (["op", "op.json", "case"], "lacks inputs, outputs"),
        (["op", "op.json", "."], "exists already"),
        (["model", ".", "inputs.npz", "case"], "must hold one Paddle model"),
    ]:
        assert tool.main(arguments) == 1
        assert message in capsys.readouterr().err
    assert not Path("case").exists()
