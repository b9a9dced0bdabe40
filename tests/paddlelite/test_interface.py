import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.cli.inputs import read_value
from lite.paddlelite import CxxConfig, MobileConfig, Opt, Place, TargetType, create_paddle_predictor

HERE = Path(__file__).parent
DIGITS, TEXT = (HERE.parents[1] / "examples" / name for name in ("digits", "text_matching"))


def predictor_of(folder):
    config = CxxConfig()
    config.set_model_dir(folder)
    return create_paddle_predictor(config)


def test_a_script_sees_what_it_sees_on_paddle_lite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["script.py", "lite.paddlelite", str(DIGITS)])
    runpy.run_path(str(HERE / "script.py"))
    seen, recorded = (json.loads(path.read_text()) for path in (tmp_path / "seen.json", HERE / "recorded.json"))
    assert seen.keys() == recorded.keys()
    for key, expected in recorded.items():
        if key.startswith("scores"):
            np.testing.assert_allclose(seen[key], expected, atol=1e-5, err_msg=key)
        else:
            assert seen[key] == expected, key


def test_sequences_go_in_with_their_lods():
    predictor, feeds = predictor_of(TEXT), {name: read_value(str(TEXT / f"{name}.npz")) for name in ("query", "title")}
    for name, value in feeds.items():
        tensor = predictor.get_input_by_name(name)
        tensor.resize(value.array.shape)
        tensor.set_int64_data(value.array.ravel().tolist())
        tensor.set_lod(value.lod)
    predictor.run()
    for column, expected in enumerate(lite.load(TEXT).run(feeds).values()):
        np.testing.assert_array_equal(predictor.get_output(column).numpy(), expected)
        assert predictor.get_output(column).lod() == getattr(expected, "lod", [])


def test_a_model_may_be_in_memory_or_in_files_of_any_name(tmp_path):
    graph, weights = ((DIGITS / f"model.{suffix}").read_bytes() for suffix in ("pdmodel", "pdiparams"))
    in_memory, named = CxxConfig(), CxxConfig()
    in_memory.set_model_buffer(graph + b"spare", len(graph), weights, len(weights))
    named.set_model_file(DIGITS / "model.pdmodel")
    named.set_param_file(shutil.copy(DIGITS / "model.pdiparams", tmp_path / "anything"))
    for config in (in_memory, named):
        predictor = create_paddle_predictor(config)
        predictor.get_input(0).from_numpy(np.load(DIGITS / "sample.npy"))
        predictor.run()
        assert predictor.get_output(0).numpy().argmax() == 6


def test_opt_leaves_paddle_lites_own_file_alone(tmp_path):
    original = HERE.parent / "formats/nb/files/convnet.arm.nb"
    shutil.copy(original, tmp_path / "model.nb")
    with pytest.raises(lite.LiteError, match="left as it is"):
        Opt().run_optimize(DIGITS, "", "", "naive_buffer", "arm", tmp_path / "model")
    assert (tmp_path / "model.nb").read_bytes() == original.read_bytes()


def test_opt_lists_a_models_ops(capsys):
    opt = Opt()
    opt.set_model_dir(DIGITS)
    opt.check_if_model_supported(True)
    assert "depthwise_conv2d" in capsys.readouterr().out.split()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda predictor: predictor.run(), "input 'image' has no values"),
        (lambda predictor: predictor.get_input(1), "no input number 1"),
        (lambda predictor: predictor.get_input_by_name("img"), "did you mean 'image'"),
        (lambda predictor: predictor.get_input(0).set_float_data([1.0]), "is given 1 values; resize it"),
        (lambda predictor: predictor.get_input(0).resize([-1, 8]), "cannot be resized"),
        (lambda predictor: predictor.get_output(0).numpy(), "an output needs run"),
        (lambda _: create_paddle_predictor(MobileConfig()), "no model is named"),
        (lambda _: CxxConfig().set_valid_places([Place(TargetType.XPU)]), "only on CPUs"),
        (lambda _: Opt().set_quant_type("QUANT_INT4"), "QUANT_INT8 or QUANT_INT16"),
        (lambda _: Opt().set_model_type("protobuf"), "must be 'naive_buffer'"),
    ],
)
def test_mistakes_raise_where_paddle_lite_would_abort(mistake, message):
    with pytest.raises(lite.LiteError, match=message):
        mistake(predictor_of(DIGITS))
