import json

import numpy as np
import pytest
import safetensors.numpy
import tomli

import lite

from support import noise

TOML = """\
version = 1
inputs = [{ name = "x", dtype = "float32", shape = [-1, 8], lod_level = 1 }]
outputs = ["y"]
weights = "weights.npz"

[[ops]]
type = "search_seq_fc"
inputs = { X = "x", W = ["w"], b = "b" }
outputs = { Out = "y" }
attrs = { out_size = 4, has_bias = true }
"""
WEIGHTS = {"w": noise(4, 8), "b": noise(4)}
X = lite.LoDTensor(noise(3, 8), [[0, 1, 3]])


@pytest.fixture
def folder(tmp_path):
    np.savez(tmp_path / "weights.npz", **WEIGHTS)
    return tmp_path


def saved(folder, text, name="model.toml"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def assert_runs(source):
    y = lite.load(source).run({"x": X})["y"]
    assert y.lod == X.lod
    np.testing.assert_allclose(y, X.array @ WEIGHTS["w"].T + WEIGHTS["b"], atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        TOML,
        json.dumps(tomli.loads(TOML)),
        "\ufeff" + TOML.replace("\n", "\r\n"),
        "\ufeff\r\n " + json.dumps(tomli.loads(TOML), indent=2),
        TOML.replace("= 4", "= 4.0").replace("8]", "8.0]").replace("version = 1\n", "# 模型\n"),
    ],
    ids=["toml", "json", "windows toml", "windows json", "floats"],
)
def test_forms_that_people_save(folder, text):
    saved(folder, '{"notes": "another file"}', "case.json")
    assert_runs(saved(folder, text, "模型.txt"))
    assert_runs(folder)


def test_safetensors_and_big_endian_weights(folder):
    safetensors.numpy.save_file(WEIGHTS, folder / "w.safetensors")
    assert_runs(saved(folder, TOML.replace("weights.npz", "w.safetensors")))
    np.savez(folder / "weights.npz", **{name: np.asfortranarray(value, ">f4") for name, value in WEIGHTS.items()})
    assert_runs(saved(folder, TOML))


def test_selected_rows_as_an_input_and_as_a_weight(tmp_path):
    np.savez(tmp_path / "w.npz", **{"t.rows": [4, 1], "t.height": 9, "t.value": noise(2, 3)})
    ops = [{"type": "get_tensor_from_selected_rows", "inputs": {"X": x}, "outputs": {"Out": f"{x}2"}} for x in "st"]
    inputs = [{"name": "s", "kind": "selected_rows"}]
    model = {"inputs": inputs, "outputs": ["s2", "t2"], "weights": "w.npz", "ops": ops}
    outputs = lite.load(saved(tmp_path, json.dumps(model))).run({"s": lite.SelectedRows([0], 2, noise(1, 5))})
    np.testing.assert_array_equal(outputs["s2"], noise(1, 5))
    np.testing.assert_array_equal(outputs["t2"], noise(2, 3))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "newer than this lite"),
        ("attrs =", "atrs =", r"ops\[0\]: unknown key 'atrs'; did you mean 'attrs'"),
        ('"float32"', '"float"', "unknown dtype 'float'; did you mean 'float"),
        ("[-1, 8]", '"8"', "shape must be a list"),
        ('outputs = ["y"]', "", "outputs is missing"),
        ('["y"]', '["z"]', "output 'z' is written by no op"),
        ('["w"]', "3", "W must be a name"),
        ('"b" }', '"c" }', "input b is 'c'"),
        ('name = "x"', 'name = "w"', "name of a weight"),
        ("weights.npz", "missing.npz", "missing.npz"),
        ("weights.npz", "../weights.npz", "not inside"),
        ("weights.npz", "model.toml", "not a whole .npz or .safetensors"),
        ("[[ops]]", "[[ops]", "line 6"),
        ("outputs = [", "outputs =\xa0[", r"line 3.*outputs =\\xa0"),
        ("weights.npz", "Weights.NPZ", "no such file is beside it; did you mean 'weights.npz'"),
        ('X = "x"', 'X = "X"', "input X is 'X'.*did you mean 'x'"),
        ('X = "x"', 'x = "x"', "input X is missing; it has the unknown 'x'"),
        ("out_size", "outsize", "attribute out_size is missing; it has the unknown 'outsize'"),
        ('["y"]', '["Y"]', "did you mean 'y'"),
        ("[-1, 8]", "[" * 5000 + "]" * 5000, "nest"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(folder, old, new, message):
    with pytest.raises(lite.ModelError, match=message):
        lite.load(saved(folder, TOML.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOML.replace("[[ops]]", "[[op]]"), "unknown key 'op'; did you mean 'ops'"),
        (TOML.replace("\n", "\r"), r"version = 1\\rinputs"),
        (f"```toml\n{TOML}```", "line 1.*```toml"),
        ("", "model.toml is empty"),
    ],
    ids=["key", "carriage returns", "fence", "empty"],
)
def test_a_folder_says_why_its_op_list_is_none(folder, text, message):
    saved(folder, text)
    with pytest.raises(lite.ModelError, match=message):
        lite.load(folder)


@pytest.mark.parametrize("typed", ["SEARCH_SEQ_FC", " search_seq_fc ", "\uff53earch_seq_fc"])
def test_the_nearest_op_is_found_whatever_its_case_or_width(folder, typed):
    with pytest.raises(lite.UnsupportedOpError, match="did you mean 'search_seq_fc'"):
        lite.load(saved(folder, TOML.replace("search_seq_fc", typed)))


def test_names_and_folders_in_any_script(tmp_path):
    folder = tmp_path / "模型 é"
    folder.mkdir()
    np.savez(folder / "权重.npz", вес=WEIGHTS["w"], b=WEIGHTS["b"])
    saved(folder, TOML.replace("weights.npz", "权重.npz").replace('["w"]', '["вес"]').replace("version", '"version"'))
    assert_runs(folder)


def test_a_repeated_json_key_is_refused(folder):
    with pytest.raises(lite.ModelError, match="'ops' appears twice"):
        lite.load(saved(folder, '{"ops": [], "ops": []}'))


def test_pickled_weights_are_refused(folder):
    np.savez(folder / "weights.npz", w=np.array([{}], object))
    with pytest.raises(lite.ModelError, match="pickle"):
        lite.load(saved(folder, TOML))


def test_all_unsupported_ops_are_listed_at_once(folder):
    more = '[[ops]]\ntype = "zeta"\n[[ops]]\ntype = "alpha"\n[[ops]]\ntype = "zeta"\n'
    with pytest.raises(lite.UnsupportedOpError, match=r"unsupported ops: alpha, zeta$"):
        lite.load(saved(folder, TOML + more))
