"""Files that are wrong on purpose, and files that change under a loaded model."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import lite
from lite.core import InputSpec, Kind, Program, Tensor, dtypes
from lite.core.limits import limits
from lite.formats.lite_file import encode_lite
from lite.passes.prepare import prepare

from support import build, nb, noise, op, pir

ROOT = Path(__file__).parents[2]
X = {"x": noise(1, 3, 4, 4)}
W = {"w": noise(5, 3, 3, 3)}
CONVOLUTION = op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "y"})


def op_list(weights, **changes):
    ops = [{"type": "conv2d", "inputs": CONVOLUTION.inputs, "outputs": CONVOLUTION.outputs}]
    inputs = [{"name": "x", "shape": [1, 3, 4, 4]}]
    return json.dumps({"inputs": inputs, "outputs": ["y"], "weights": weights, "ops": ops} | changes)


def with_ports(desc):
    return [op("feed", "feed", "x", col=0), desc, op("fetch", "y", "fetch", col=0)]


def save_npz(folder):
    (folder / "m.json").write_text(op_list("w.npz"))
    np.savez(folder / "w.npz", **W)


def save_safetensors(folder):
    (folder / "m.json").write_text(op_list("w.safetensors"))
    safetensors.numpy.save_file(W, folder / "w.safetensors")


def save_lite(folder):
    lite.optimize((op_list("w").encode(), safetensors.numpy.save(W)), folder / "m.lite")


def save_two_file_nb(folder):
    (folder / "__model__.nb").write_bytes(nb.graph_bytes(with_ports(CONVOLUTION), W))
    (folder / "param.nb").write_bytes(nb.parameters_bytes(W))


def save_pir(folder):
    script = pir.Script()
    window = {"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1], "groups": 1}
    script.fetch(script.op("conv2d", script.data("x", [1, 3, 4, 4]), script.parameter("w", W["w"]), **window))
    for name, data in script.files().items():
        (folder / name).write_bytes(data)


def copier(pattern):
    return lambda folder: [shutil.copy(path, folder) for path in ROOT.glob(pattern)]


SAVERS = {
    "npz": save_npz,
    "safetensors": save_safetensors,
    "lite": save_lite,
    "two-file nb": save_two_file_nb,
    "nb": copier("tests/formats/nb/files/convnet.arm.nb"),
    "pdmodel": copier("examples/digits/model.*"),
    "pir": save_pir,
}


def overwrite(path):
    with path.open("r+b") as file:
        file.write(b"\xff" * path.stat().st_size)


@pytest.mark.parametrize("spoil", [overwrite, lambda path: os.truncate(path, 0), Path.unlink])
@pytest.mark.parametrize("target", [None, "reference"])
@pytest.mark.parametrize("saver", SAVERS)
def test_a_loaded_model_no_longer_needs_its_files(tmp_path, saver, target, spoil):
    SAVERS[saver](tmp_path)
    model, twin = (lite.load(tmp_path, target=target) for _ in range(2))
    # A larger image takes other kernels, which need the weights in another layout.
    shapes = [(1, 1, 8, 8), (40, 1, 8, 8)] if saver == "pdmodel" else [(1, 3, 4, 4), (2, 3, 32, 32)]
    feeds = [{model.input_names[0]: noise(*shape)} for shape in shapes]
    expected = list(map(twin.run, feeds))
    for path in tmp_path.iterdir():
        spoil(path)
    np.testing.assert_equal(list(map(model.run, feeds)), expected)


@pytest.mark.parametrize("name", ["../w.npz", "inner/../../w.npz", "{outside}/w.npz", "w\0.npz"])
def test_weights_outside_the_folder_are_refused(tmp_path, name):
    np.savez(tmp_path / "w.npz", **W)
    (tmp_path / "model/inner").mkdir(parents=True)
    (tmp_path / "model/m.json").write_text(op_list(name.format(outside=tmp_path)))
    with pytest.raises(lite.ModelError, match="not inside its folder"):
        lite.load(tmp_path / "model")


def test_a_parameter_name_is_no_path_out_of_the_folder(tmp_path):
    (tmp_path / "w.nb").write_bytes(nb.parameter_bytes("../w", W["w"]))
    (tmp_path / "model").mkdir()
    (tmp_path / "model/__model__.nb").write_bytes(nb.graph_bytes(with_ports(CONVOLUTION), {"../w": W["w"]}))
    with pytest.raises(lite.ModelError, match="not inside its folder"):
        lite.load(tmp_path / "model")


@pytest.mark.parametrize("name", ["pipe", ".", "\ud800", "x" * 5000], ids=["pipe", "folder", "surrogate", "long"])
def test_weights_must_be_a_plain_file(tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "m.json").write_text(op_list(name))
    with pytest.raises(lite.ModelError, match="no such file is beside it"):
        lite.load(tmp_path)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(
    "desc",
    [
        op("conv2d", {"Input": "x", "Filter": "w", "ResidualData": "y"}, {"Output": "y"}),
        op("scale", {"X": "x", "ScaleTensor": "y"}, "y"),
    ],
    ids=lambda desc: desc.type,
)
def test_an_op_cannot_read_its_own_result(desc, optimize):
    with pytest.raises(lite.ModelError, match="is 'y', which is no input, weight or earlier output"):
        build([desc], X, W, optimize=optimize)


def test_a_variable_that_is_only_declared_cannot_be_read():
    ops = [op("get_tensor_from_selected_rows", "s", "y")]
    with pytest.raises(lite.ModelError, match="is 's', which is no input"):
        prepare(Program([InputSpec("x", dtypes.FLOAT32)], [("y", "y")], ops, {}, {"s": Kind.SELECTED_ROWS}), True)


def test_a_declared_shape_is_only_a_hint_however_large():
    ops = [{"type": "sequence_expand", "inputs": {"X": "x", "Y": "x"}, "outputs": {"Out": "y"}}]
    inputs = [{"name": "x", "shape": [2**40, 1], "lod_level": 1}]
    model = lite.load(json.dumps({"inputs": inputs, "outputs": ["y"], "ops": ops}).encode())
    assert model.run({"x": lite.LoDTensor(np.float32([[1], [2]]), [[0, 2]])})["y"].array.tolist() == [[1], [2]] * 2


@pytest.mark.parametrize(("lod", "message"), [([0, 3, 2], "must not decrease"), ([0, 1, 2**50], "limit")])
def test_the_lod_of_a_weight_is_checked_where_it_is_read(lod, message):
    feeds, weights = {"x": noise(2, 1)}, {"w": lite.LoDTensor(noise(2, 1), [lod])}
    with pytest.raises(lite.ShapeError, match=message):
        build([op("sequence_expand", {"X": "x", "Y": "w"}, "y")], feeds, weights).run(feeds)


def test_a_short_file_cannot_stand_for_a_huge_program(monkeypatch):
    monkeypatch.setattr(limits, "ops", 200)
    script = pir.Script()
    parts = script.combine(*[script.data("x", [1])] * 100)
    for _ in range(100):
        script.op("add_n", parts)
    with pytest.raises(lite.ModelError, match=r"more operands than .* limit ops=200"):
        lite.load(script.files())


def test_weights_that_overflow_when_folded_give_no_warning():
    ops = [CONVOLUTION, op("scale", "y", "y", scale=1e300)]
    assert not np.isfinite(build(ops, X, W).run(X)["y"]).any()


def test_attributes_that_overflow_while_planning_give_no_warning():
    feeds = {"x": np.ones((1, 2, 4), np.float32), "priors": np.float32([[0, 0, 1, 1]] * 2)}
    inputs = {"TargetBox": "x", "PriorBox": "priors"}
    coder = op("box_coder", inputs, {"OutputBox": "y"}, code_type="decode_center_size", variance=[1e300] * 4)
    assert not np.isfinite(build([coder], feeds).run(feeds)["y"]).any()


@pytest.mark.parametrize(
    ("op_type", "inputs", "attribute"),
    [
        ("reshape2", "x", "shape"),
        ("unsqueeze2", "x", "axes"),
        ("assign_value", {}, "shape"),
        ("set_value", {"Input": "x"}, "shape"),
        ("set_value", {"Input": "x"}, "none_axes"),
    ],
)
def test_a_long_list_of_sizes_is_refused_before_it_is_multiplied_out(op_type, inputs, attribute):
    axes = {"axes": [0], "starts": [0], "ends": [1]} if op_type == "set_value" else {}
    with pytest.raises(lite.ShapeError, match="1000 sizes or axes are past the limit of rank 16"):
        build([op(op_type, inputs, "y", **axes, **{attribute: [2**62] * 1000})], X).run(X)


def test_narrow_weights_count_as_they_are_once_widened(monkeypatch):
    weights = {name: Tensor.weight(name, noise(32, 32)) for name in "ab"}
    program = Program([], [("y", "y")], [op("sum", ["a", "b"], "y")], weights)
    data = b"".join(encode_lite(program, dict.fromkeys(weights, "int8")))
    monkeypatch.setattr(limits, "memory_bytes", 8000)
    with pytest.raises(lite.ModelError, match="its weights: 8192 bytes are past the limit memory_bytes"):
        lite.load(data)


def test_an_infinite_ratio_is_refused():
    outputs = {"Boxes": "y", "Variances": "v"}
    priors = op("prior_box", {"Input": "x", "Image": "x"}, outputs, min_sizes=[1.0], aspect_ratios=[np.inf])
    with pytest.raises(lite.ModelError, match="aspect_ratios must hold positive numbers"):
        build([priors], X).run(X)


@pytest.mark.parametrize("value", ["0x" + "f" * 5000, "[" * 900 + "]" * 900], ids=["long", "deep"])
def test_values_that_python_cannot_print(value):
    text = f'outputs = ["y"]\n[[ops]]\ntype = "fill_constant"\noutputs = {{Out = "y"}}\nattrs = {{value = {value}}}'
    with pytest.raises(lite.ModelError):
        lite.load(text.encode())


def test_a_dtype_that_numpy_refuses_is_the_ops_error():
    feeds = {"x": np.array([True])}
    with pytest.raises(lite.LiteError, match="elementwise_mul"):
        build([op("elementwise_mul", {"X": "x", "Y": "x"}, "y", post_op="sigmoid")], feeds).run(feeds)
