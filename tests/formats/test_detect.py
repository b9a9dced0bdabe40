"""Finding the model: on disk, in memory, and among the wrong things."""

import io
import json
import pickle
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.formats.paths import DiskFile

from support.pir import Script

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
PDMODEL, PDIPARAMS = (next(DIGITS.glob(f"*.{suffix}")).read_bytes() for suffix in ("pdmodel", "pdiparams"))
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4692937\n"
X = np.float32([1, 2])
OP_LIST = """inputs = [{ name = "x" }]
outputs = ["y"]
weights = "w.npz"

[[ops]]
type = "elementwise_add"
inputs = { X = "x", Y = "w" }
outputs = { Out = "y" }
"""


def pir_files():
    script = Script()
    script.fetch(script.op("add", script.data("x", [2]), script.parameter("w", X * 10)), "y")
    return script.files()


def written_by(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zip_of(buffer, name="inference/model.json"):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "{}")


def tar_of(buffer, mode="w"):
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        archive.addfile(tarfile.TarInfo("inference/model.json"))


GRAPH, WEIGHTS = pir_files().values()
NPZ = written_by(lambda buffer: np.savez(buffer, w=X * 10))


def folder_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def assert_adds(source):
    assert lite.load(source).run({"x": X})["y"].tolist() == [11, 22]


def complaint(source):
    with pytest.raises(lite.ModelError) as caught:
        lite.load(source)
    return str(caught.value)


@pytest.mark.parametrize("files", [pir_files(), {"ops.toml": OP_LIST.encode(), "w.npz": NPZ}])
def test_a_model_in_memory_is_a_mapping_or_a_pair(files):
    graph, weights = files.values()
    assert_adds(files)
    assert_adds({f"inner/{name}": content for name, content in files.items()})
    assert_adds((bytearray(graph), memoryview(weights)))


def test_protobuf_and_lite_files_load_from_memory(tmp_path):
    lite.optimize((PDMODEL, PDIPARAMS), tmp_path / "digits.lite")
    on_disk, in_memory = lite.load(DIGITS), lite.load((tmp_path / "digits.lite").read_bytes())
    (spec,) = on_disk.input_specs
    feeds = {spec.name: np.ones(spec.sample_shape(), spec.dtype)}
    np.testing.assert_equal(in_memory.run(feeds), on_disk.run(feeds))


def test_what_is_wrong_in_memory():
    assert "give a (graph, weights) pair" in complaint(GRAPH)
    assert "give a (graph, weights) pair" in complaint(PDMODEL)
    assert "'w.npz', but no such file" in complaint(OP_LIST.encode())
    assert "holds weights but no graph" in complaint((WEIGHTS, GRAPH))
    assert "'model.json' is given as str" in complaint({"model.json": GRAPH.decode()})
    assert "is empty" in complaint(b"")
    assert "not as int" in complaint(7)


def test_the_format_is_told_from_content(tmp_path):
    reformatted = json.dumps(dict(reversed(json.loads(GRAPH).items())), indent=2).encode("utf-8-sig")
    assert_adds(folder_of(tmp_path, {"net.pdmodel": reformatted, "net.pdiparams": WEIGHTS}))


def test_other_files_neither_confuse_nor_slow_the_search(tmp_path, monkeypatch):
    others = {
        "inference.yml": b"Global:\n  model_name: det\nPreProcess:\n  transform_ops:\n",
        "config.json": json.dumps({"PreProcess": {"ops": [{"type": "Resize"}]}, "program": {}}).encode(),
        "README.md": f"# Notes\n\nThis is an op list:\n\n{OP_LIST}".encode(),
        "export.py": b"ops = []\n",
        "model.pdiparams.info": pickle.dumps({}),
        "model.onnx": b"\x08\x08\x12\x06Paddle",
        "labels.txt": b"a label\n" * 500_000,
        "empty": b"",
    }
    folder, counts = folder_of(tmp_path, pir_files() | others), []

    class Counting(io.FileIO):
        def read(self, size=-1):
            data = super().read(size)
            counts.append(len(data))
            return data

    monkeypatch.setattr(DiskFile, "open", lambda file: Counting(str(file)))
    assert_adds(folder)
    assert sum(counts) < 200_000


def test_both_of_paddles_formats_with_one_stem_are_one_model(tmp_path):
    assert_adds(folder_of(tmp_path, pir_files() | {"model.pdmodel": PDMODEL}))
    shutil.move(tmp_path / "model.pdmodel", tmp_path / "other.pdmodel")
    assert "2 models (model.json, other.pdmodel); name the file" in complaint(tmp_path)
    assert_adds(tmp_path / "model.json")


class Unpicklable:
    def __reduce__(self):
        return pytest.fail, ("the checkpoint was unpickled",)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("best.pdparams", pickle.dumps(Unpicklable(), 4), "is a training checkpoint"),
        ("model.json", LFS_POINTER, "run `git lfs pull`"),
        ("model.json", b"\n<!DOCTYPE html><title>Sign in</title>", "is a web page"),
        ("model.json", b"", "is empty"),
        ("model.pdiparams", WEIGHTS, "holds weights but no graph"),
        ("model.onnx", b"\x08\x08\x12\x06Paddle", "is an ONNX model"),
        ("model.tflite", b"\x1c\0\0\0TFL3", "is a TensorFlow Lite model"),
        ("model.pt", written_by(lambda buffer: zip_of(buffer, "model/data.pkl")), "is a PyTorch file"),
        ("model.zip", written_by(zip_of), "unpack it"),
        ("model.tar", written_by(tar_of), "unpack it"),
        ("model.tgz", written_by(lambda buffer: tar_of(buffer, "w:gz")), "unpack it"),
        ("w.npz", NPZ, "NumPy arrays but no graph"),
        ("ops.toml", OP_LIST.encode("utf-16"), "save it as UTF-8"),
        ("ops.toml", OP_LIST.encode("utf-16-be"), "save it as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named_with_what_to_do(tmp_path, name, content, advice):
    folder_of(tmp_path, {name: content, "notes.txt": b"nothing"})
    for source in (tmp_path, tmp_path / name, {name: content}):
        assert name in complaint(source)
        assert advice in complaint(source)


@pytest.mark.parametrize(("name", "graph"), [("model.json", GRAPH), ("model.pdmodel", PDMODEL)], ids=["pir", "pb"])
def test_wrong_weights(tmp_path, name, graph):
    assert "put model.pdiparams beside it" in complaint(folder_of(tmp_path, {name: graph}))
    assert "the folder has other.pdiparams" in complaint(folder_of(tmp_path, {"other.pdiparams": WEIGHTS}))
    for content, advice in ((LFS_POINTER, "Git LFS"), (pickle.dumps({}), "checkpoint"), (WEIGHTS[:-1], "truncated")):
        assert advice in complaint(folder_of(tmp_path, {"model.pdiparams": content}))


def test_a_model_further_down_and_a_prefix_are_pointed_out(tmp_path):
    folder_of(tmp_path, {f"det/infer/{name}": content for name, content in pir_files().items()})
    inner = tmp_path / "det" / "infer"
    assert f"load the folder further down: {inner}" in complaint(tmp_path)
    assert f"did you mean {inner / 'model.json'}?" in complaint(inner / "model")
    assert "holds settings" in complaint(folder_of(inner, {"inference.yml": b"Global:\n"}) / "inference.yml")
