import json
import re
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.cli.inputs import read_value
from lite.core import InputSpec, OpDesc, Program, Tensor
from lite.formats.op_list_writer import write_op_list

ROOT = Path(__file__).parents[2]
DIGITS, TEXT = ROOT / "examples/digits", ROOT / "examples/text_matching"


def test_it_counts_parameters_and_the_multiply_adds_that_the_ops_define(command):
    facts = json.loads(command("inspect", DIGITS, "--shape", "image=64,1,8,8", "--json"))
    per_image = 8 * 8 * (9 * 16 + 9 * 16 + 16 * 32) + 4 * 4 * 9 * 32 * 32 + 512 * 10
    assert (facts["format"], facts["parameters"], facts["multiply_adds"]) == ("Paddle protobuf", 15530, 64 * per_image)
    assert (facts["inputs"][0]["shape"], facts["outputs"][0]["run_shape"]) == ([-1, 1, 8, 8], [64, 10])
    assert re.search(r"input +image +float32 +\?x1x8x8 +1x1x8x8", command("inspect", DIGITS))


def test_a_model_that_cannot_run_is_still_described_and_converted(command):
    op = {"type": "warp\x1b[2J", "inputs": {"X": "x"}, "outputs": {"Out": "y"}, "attrs": {"factor": 9}}
    Path("in.json").write_text(json.dumps({"inputs": [{"name": "x"}], "outputs": ["y"], "ops": [op]}))
    printed = command("inspect", "in.json", "-o", "out.json")
    assert re.search(r"warp.* 1 +unsupported", printed) and "it did not run: " in printed and "\x1b" not in printed
    assert json.loads(Path("out.json").read_text())["ops"] == [op]


@pytest.mark.parametrize("name", ["copy.toml", "copy.json"])
@pytest.mark.parametrize("source", ["digits", "text_matching", "rewritten", "loop"])
def test_an_op_list_gives_the_answers_of_its_source(command, source, name):
    path, feeds = DIGITS, {"image": np.load(DIGITS / "sample.npy")}
    if source == "text_matching":
        path, feeds = TEXT, {each: read_value(str(TEXT / f"{each}.npz")) for each in ("query", "title")}
    elif source == "rewritten":
        lite.optimize(DIGITS, path := "digits.lite")
    elif source == "loop":
        path, feeds = Path("loop.toml"), {"x": [4.0, 2.0]}
        path.write_text(re.search(r"```toml\n(.*?)```", (ROOT / "docs/control-flow.md").read_text(), re.DOTALL)[1])
    command("inspect", path, "-o", name)
    assert "op_callstack" not in Path(name).read_text()
    np.testing.assert_equal(*({k: np.asarray(v) for k, v in lite.load(m).run(feeds).items()} for m in (name, path)))


def test_outputs_may_have_each_others_names(tmp_path):
    ops = [OpDesc("scale", {"X": "a"}, {"Out": "b"}, {"scale": 2.0})]
    outputs = [("a", "b"), ("b", "a"), ("c", "file")]
    program = Program([InputSpec("a", np.dtype("float32"))], outputs, ops, {"file": Tensor.weight("file", np.ones(1))})
    write_op_list(program, tmp_path / "swap.toml")
    assert lite.load(tmp_path / "swap.toml").run({"a": [3.0]}) == {"a": [6], "b": [3], "c": [1]}


@pytest.mark.parametrize("existing", ["edited.toml", "edited.npz"])
def test_no_file_is_replaced(command, existing):
    Path(existing).write_text("mine")
    assert f"{existing} exists already" in command("inspect", DIGITS, "-o", "edited.toml", status=1)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(existing, "mine")]
