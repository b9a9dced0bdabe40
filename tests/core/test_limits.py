import io
import json
import zipfile

import numpy as np
import pytest

import lite
from lite.cli import main

from support import build, noise, op
from support.programs import constant, counted_loop

X = {"x": noise(1, 2, 4, 4)}


@pytest.fixture(autouse=True)
def restored_limits():
    before = lite.set_limits()
    yield
    lite.set_limits(**before)


def nested_loops(count):
    inner = counted_loop([op("tanh", "x", "x")], counter="j")
    return [constant("n", count), *counted_loop(inner), op("relu", "x", "y")]


def filled(count):
    ops = [op("fill_constant", {}, f"c{n}", shape=[1000], value=n) for n in range(count)]
    return [*ops, op("concat", ["flat", *(f"c{n}" for n in range(count))], "y")]


@pytest.mark.parametrize(
    ("name", "low", "high", "ops"),
    [
        ("ops", 2, 3, [op("tanh", "x", "x")] * 3),
        ("tensor_bytes", 1279, 1280, [op("tile", "x", "y", repeat_times=[10, 1, 1, 1])]),
        ("memory_bytes", 30_000, 200_000, [op("reshape2", "x", "flat", shape=[-1]), *filled(10)]),
        ("loop_iterations", 4, 5, nested_loops(5)),
        ("loop_iterations", 41, 42, nested_loops(20)),  # 420 iterations in all
    ],
)
def test_a_refusal_names_the_limit_that_lifts_it(name, low, high, ops):
    lite.set_limits(**{name: low})
    with pytest.raises(
        lite.LiteError, match=rf"limit {name}={low}; raise it with lite.set_limits\({name}=N\) or --limit"
    ):
        build(ops, X).run(X)
    lite.set_limits(**{name: high})
    model = build(ops, X)
    assert model.run(X).keys() == model.run(X).keys() == set(ops[-1].output_names())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tensor_byte": 1}, "did you mean 'tensor_bytes'"),
        *(({"ops": value}, "whole number") for value in (0, -1, 1.5, "9", None, True, float("nan"), float("inf"))),
        ({"ops": 5, "nesting": 101}, "from 1 to 100"),
    ],
)
def test_a_wrong_setting_changes_nothing(changes, message):
    before = lite.set_limits()
    with pytest.raises(lite.ConfigError, match=message):
        lite.set_limits(**changes)
    assert lite.set_limits() == before


def test_the_deepest_nesting_that_can_be_allowed_runs():
    ops = [{"type": "abs", "inputs": {"X": "x"}, "outputs": {"Out": "x"}}]
    for _ in range(100):
        ops = [{"type": "conditional_block", "inputs": {"Cond": "c"}, "ops": ops}]
    text = json.dumps({"inputs": [{"name": "x"}, {"name": "c", "dtype": "bool"}], "outputs": ["x"], "ops": ops})
    lite.set_limits(nesting=100)
    assert lite.load(text.encode()).run({"x": np.float32(-2), "c": True})["x"] == 2


@pytest.mark.parametrize(
    ("setting", "message"), [("ops=1e0", "limit ops=1;"), ("ops", "takes a name and a number"), ("ops=2", "")]
)
def test_commands_take_limits(tmp_path, capsys, setting, message):
    ops = [{"type": "abs", "inputs": {"X": "x"}, "outputs": {"Out": "x"}}] * 2
    (tmp_path / "m.json").write_text(
        json.dumps({"inputs": [{"name": "x", "shape": [1]}], "outputs": ["x"], "ops": ops})
    )
    assert main(["plan", str(tmp_path), "--limit", setting]) == bool(message)
    assert message in capsys.readouterr().err


def test_weights_are_counted_before_they_are_unpacked():
    np.savez_compressed(packed := io.BytesIO(), w=np.zeros(1 << 20, np.float32))
    text = json.dumps({"outputs": ["w"], "weights": "w.npz", "ops": []}).encode()
    lite.set_limits(memory_bytes=1 << 20)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(lite.ModelError, match=r"unpacked.*limit memory_bytes"):
        patch.delattr(zipfile.ZipFile, "open")
        lite.load((text, packed.getvalue()))


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "m.pdmodel").open("wb") as file:
        file.write(b"\x0a\x04\x08\x00\x10\x00")
        file.truncate(1 << 24)
    lite.set_limits(memory_bytes=1 << 20)
    with pytest.raises(lite.ModelError, match="limit memory_bytes"):
        lite.load(tmp_path)


_FAR = [1 << 15] * 2
_IMAGE = {"Input": "x", "Filter": "w"}
_CORRELATION = {"kernel_size": 1, "max_displacement": 0, "stride1": 1 << 20, "stride2": 1}


@pytest.mark.parametrize(
    "desc",
    [
        op("conv2d", _IMAGE, {"Output": "y"}, paddings=_FAR, strides=_FAR),
        op("conv2d_transpose", _IMAGE, {"Output": "y"}, paddings=[1 << 15] * 2, strides=[21846] * 2),
        op("unfold", "x", {"Y": "y"}, kernel_sizes=[1, 1], paddings=_FAR * 2, strides=_FAR),
        op("im2sequence", "x", "y", kernels=[1, 1], paddings=_FAR * 2, strides=_FAR),
        op("correlation", {"Input1": "x", "Input2": "x"}, {"Output": "y"}, pad_size=1 << 19, **_CORRELATION),
    ],
    ids=lambda desc: desc.type,
)
def test_a_small_result_cannot_hide_a_huge_working_array(desc):
    with pytest.raises(lite.ShapeError, match=r"working array.*limit tensor_bytes"):
        build([desc], X, {"w": noise(2, 2, 1, 1)}, target="reference").run(X)
