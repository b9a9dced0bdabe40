from pathlib import Path

import numpy as np
import pytest

import lite
from lite.formats import read_model

from support import nb, noise
from support.models import assert_close, op

FILES = Path(__file__).with_name("files")
RECORDED = dict(np.load(FILES / "recorded.npz"))
# Where opt itself rounded the weights.
TOLERANCES = {"convnet.weights8": 5e-3, "convnet.version1": 5e-5}

WEIGHTS = {"w": noise(3, 2), "b": noise(2)}
OPS = [
    op("feed", "feed", "x", col=0),
    op("fc", {"Input": "x", "W": "w", "Bias": "b"}, "y", in_num_col_dims=1),
    op("fetch", "y", "fetch", col=0),
]
OLD_FORMS = {
    "version 0": {"model.nb": nb.version_0_bytes(OPS, WEIGHTS)},
    "two files": {"__model__.nb": nb.graph_bytes(OPS, WEIGHTS), "param.nb": nb.parameters_bytes(WEIGHTS)},
    "a file each": {"__model__.nb": nb.graph_bytes(OPS, WEIGHTS)}
    | {f"{name}.nb": nb.parameter_bytes(name, array) for name, array in WEIGHTS.items()},
}
ENCODINGS = {
    "version 0": OLD_FORMS["version 0"]["model.nb"],
    "version 1": (FILES / "convnet.version1.nb").read_bytes(),
    "version 2": (FILES / "attention.arm.nb").read_bytes(),
}


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("path", sorted(FILES.glob("*.nb")), ids=lambda path: path.stem)
def test_what_opt_wrote_matches_paddle(path, optimize):
    ((name, output),) = lite.load(path, optimize=optimize).run({"x": RECORDED["x"]}).items()
    assert "_trans" not in name
    assert_close(output, RECORDED[path.name.partition(".")[0]], TOLERANCES.get(path.stem, 1e-5))


@pytest.mark.parametrize(
    ("name", "op_types"),
    [
        ("convnet.opencl", ["conv2d", "conv2d", "pool2d", "fc"]),
        ("int8.arm", ["lite_recode", "lite_int8_conv2d", "lite_int8_conv2d", "lite_int8_fc"]),
    ],
)
def test_rewrites_fuse_it_again(name, op_types):
    report = lite.load(FILES / f"{name}.nb").profile({"x": RECORDED["x"]}, runs=0)
    assert [each.type for each in report.ops] == op_types


@pytest.mark.parametrize("form", OLD_FORMS)
def test_the_first_encoding(tmp_path, form):
    for name, content in OLD_FORMS[form].items():
        (tmp_path / name).write_bytes(content)
    for source in (tmp_path, OLD_FORMS[form]):
        assert_close(lite.load(source).run({"x": noise(4, 3)})["y"], noise(4, 3) @ WEIGHTS["w"] + WEIGHTS["b"])


def test_missing_weights_are_named():
    with pytest.raises(lite.ModelError, match=r"neither param\.nb nor w\.nb"):
        lite.load({"__model__.nb": nb.graph_bytes(OPS, WEIGHTS)})


def test_a_later_meta_version_is_named():
    with pytest.raises(lite.ModelError, match="meta version is 3"):
        lite.load(b"\3" + ENCODINGS["version 2"][1:])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_truncated_file_is_a_model_error(encoding):
    data = ENCODINGS[encoding]
    for kept in [*range(40), *range(40, len(data) - 8, len(data) // 150)]:
        with pytest.raises(lite.ModelError):
            lite.load(data[:kept])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_damage_anywhere_gives_a_lite_error_or_an_answer(encoding):
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        data = np.frombuffer(ENCODINGS[encoding], np.uint8).copy()
        data[random.integers(data.size, size=2)] = random.choice([0, 1, 127, 128, 255], 2)
        try:
            model = lite.load(data.tobytes())
            model.run(dict.fromkeys(model.input_names, noise(4, 3) if encoding == "version 0" else RECORDED["x"]))
        except lite.LiteError:
            refused += 1
    assert 0 < refused < 300


def test_offsets_that_all_lead_to_one_large_object_are_refused():
    import flatbuffers

    builder = flatbuffers.Builder()

    def table(field, child):
        builder.StartObject(field + 1)
        builder.PrependUOffsetTRelativeSlot(field, child, 0)
        return builder.EndObject()

    def repeated(child):
        builder.StartVector(4, 1000, 4)
        for _ in range(1000):
            builder.PrependUOffsetTRelative(child)
        return builder.EndVector()

    # A thousand blocks of a thousand ops, with a thousand inputs each.
    builder.Finish(table(0, repeated(table(3, repeated(table(1, repeated(table(0, builder.CreateString("X")))))))))
    graph = bytes(builder.Output())
    with pytest.raises(lite.ModelError, match="again and again"):
        read_model(ENCODINGS["version 2"][:18] + len(graph).to_bytes(8, "little") + graph)
