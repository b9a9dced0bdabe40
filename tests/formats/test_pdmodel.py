import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.formats.paddle_schema import LOD_TENSOR, SELECTED_ROWS, ProgramMessage, TensorMessage

from support import noise

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
FLOAT32_CODE = 5


def tensor_bytes(array):
    desc = TensorMessage(data_type=FLOAT32_CODE, dims=array.shape).SerializeToString()
    return struct.pack("<Ii", 0, len(desc)) + desc + array.tobytes()


PARAMETERS = {
    "bias": struct.pack("<IQQ2Q", 0, 1, 16, 0, 3) + tensor_bytes(noise(3)),  # with a LoD
    "table": struct.pack("<IQ2qq", 0, 2, 7, 1, 9) + tensor_bytes(noise(2, 3)),
}


def program_bytes(bias="bias"):
    """a - b + table + bias, with its feeds stored out of order."""
    program = ProgramMessage()
    block = program.blocks.add(idx=0, parent_idx=-1)
    for name, shape in {"table": [9, 3], bias: [3], "a": [-1, 3], "b": [-1, 3]}.items():
        variable = block.vars.add(name=name, persistable=name not in ("a", "b"))
        variable.type.type = SELECTED_ROWS if name == "table" else LOD_TENSOR
        desc = variable.type.selected_rows if name == "table" else variable.type.lod_tensor.tensor
        desc.data_type, desc.dims[:] = FLOAT32_CODE, shape
    for op_type, inputs, out, column in (
        ("feed", ["feed"], "b", 1),
        ("feed", ["feed"], "a", 0),
        ("get_tensor_from_selected_rows", ["table"], "t", None),
        ("elementwise_sub", ["a", "b"], "y", None),
        ("elementwise_add", ["y", "t"], "y", None),
        ("elementwise_add", ["y", bias], "y", None),
        ("fetch", ["t"], "fetch", 1),
        ("fetch", ["y"], "fetch", 0),
    ):
        op = block.ops.add(type=op_type)
        for slot, name in zip("XY", inputs):
            op.inputs.add(parameter=slot, arguments=[name])
        op.outputs.add(parameter="Out", arguments=[out])
        if column is not None:
            op.attrs.add(name="col", type=0, i=column)
    return program.SerializeToString()


@pytest.mark.parametrize(
    "files",
    [
        {"net.pdmodel": program_bytes(), "net.pdiparams": b"".join(PARAMETERS.values())},
        {"__model__": program_bytes(), "__params__": b"".join(PARAMETERS.values())},
        {"__model__": program_bytes(), **PARAMETERS},
    ],
    ids=["pdmodel", "combined", "separate"],
)
def test_each_layout_of_files(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for source in (tmp_path, tmp_path / next(iter(files))):
        model = lite.load(source)
        assert (model.input_names, model.output_names) == (["a", "b"], ["y", "t"])
        a, b = noise(2, 3, seed=1), noise(2, 3, seed=2)
        np.testing.assert_allclose(model.run({"a": a, "b": b})["y"], a - b + noise(2, 3) + noise(3), atol=1e-6)


def test_a_parameter_name_cannot_lead_out_of_the_folder(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "secret").write_bytes(PARAMETERS["bias"])
    (tmp_path / "model" / "table").write_bytes(PARAMETERS["table"])
    (tmp_path / "model" / "__model__").write_bytes(program_bytes("../secret"))
    with pytest.raises(lite.ModelError, match="not inside"):
        lite.load(tmp_path / "model")


@pytest.mark.parametrize("name", ["model.pdmodel", "model.pdiparams"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.3, 0.9])
def test_a_truncated_file_is_named(tmp_path, name, kept):
    shutil.copytree(DIGITS, tmp_path, dirs_exist_ok=True)
    content = (DIGITS / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(lite.ModelError, match=name):
        lite.load(tmp_path / "model.pdmodel")


def test_missing_and_foreign_weights_are_named(tmp_path):
    shutil.copy(DIGITS / "model.pdmodel", tmp_path)
    with pytest.raises(lite.ModelError, match=r"model\.pdiparams"):
        lite.load(tmp_path)
    (tmp_path / "model.pdiparams").write_bytes(PARAMETERS["bias"])
    with pytest.raises(lite.ModelError, match=r"its shape is \[3\], but the model declares \[16\]"):
        lite.load(tmp_path)
    (tmp_path / "model.pdiparams").write_bytes((DIGITS / "model.pdiparams").read_bytes() + b"more")
    with pytest.raises(lite.ModelError, match="4 bytes after the last parameter"):
        lite.load(tmp_path)


def test_damage_anywhere_gives_a_lite_error_or_an_answer(tmp_path):
    random, refused = np.random.default_rng(0), 0
    shutil.copytree(DIGITS, tmp_path, dirs_exist_ok=True)
    for _ in range(150):
        content = bytearray((DIGITS / "model.pdmodel").read_bytes())
        content[random.integers(len(content))] = random.integers(256)
        (tmp_path / "model.pdmodel").write_bytes(content)
        try:
            lite.load(tmp_path).run({"image": noise(1, 1, 8, 8)})
        except lite.LiteError:
            refused += 1
    assert 0 < refused < 150
