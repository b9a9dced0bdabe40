import json
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.cli.compare import DIFFERENT, difference

DIGITS = Path(__file__).parents[2] / "examples/digits"


def test_kernels_and_rewrites_agree_with_the_reference(command):
    facts = json.loads(command("compare", DIGITS, "--all", "--json"))
    assert facts["agree"] and facts["first_difference"] is None
    assert 0 < max(tensor["relative"] for tensor in facts["tensors"]) < 1e-5


@pytest.mark.parametrize(("options", "first"), [([], "relu_2.tmp_0"), (["--no-optimize"], "conv2d_1.tmp_0")])
def test_it_names_the_first_tensor_after_a_changed_weight(command, options, first):
    command("inspect", DIGITS, "-o", "changed.toml")
    weights = dict(np.load("changed.npz"))
    weights["conv2d_2.w_0"] *= -1
    np.savez("changed.npz", **weights)
    printed = command("compare", "changed.toml", DIGITS, *options, status=DIFFERENT)
    assert f"the first tensor that differs is {first!r}, from conv2d: at [0, " in printed


def test_models_with_other_names_are_paired_by_column(command):
    for file, x, y, op_type in [("a.json", "p", "q", "relu"), ("b.json", "r", "s", "abs")]:
        op = {"type": op_type, "inputs": {"X": x}, "outputs": {"Out": y}}
        Path(file).write_text(json.dumps({"inputs": [{"name": x}], "outputs": [y], "ops": [op]}))
    np.save("x.npy", np.float32([1, -2]))
    assert "at [1] it is 0.0, not 2.0" in command("compare", "a.json", "b.json", "-i", "x.npy", status=DIFFERENT)
    assert "the baseline has ['query', 'title']" in command(
        "compare", DIGITS, DIGITS.with_name("text_matching"), status=1
    )


@pytest.mark.parametrize(
    ("found", "expected", "fault"),
    [
        ([np.nan, np.inf, 1.0001], [np.nan, np.inf, 1.0], None),
        ([], [], None),
        ([1.0, np.nan], [1.0, 2.0], "at [1] it is nan, not 2.0"),
        ([np.inf, 1.0], [np.inf, 2.0], "at [1] it is 1.0, not 2.0"),
        ([1e-9], [0.0], "at [0] it is 1e-09, not 0.0"),
        ([2**62 + 1], [2**62], f"at [0] it is {2**62 + 1}, not {2**62}"),
        (True, False, "at [] it is True, not False"),
        ([1.0], [[1.0]], "its shape differs: [1], not [1, 1]"),
    ],
)
def test_what_counts_as_a_difference(found, expected, fault):
    assert difference("t", "op", np.array(found), np.array(expected), 1e-3).fault == fault


def test_a_lod_counts():
    found, expected = (lite.LoDTensor(np.ones(2), lod) for lod in ([[0, 2]], [[0, 1, 2]]))
    assert "LoD differs" in difference("t", "op", found, expected, 1e-3).fault
