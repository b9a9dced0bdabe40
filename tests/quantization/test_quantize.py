import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.cli import main
from lite.core import Program, Tensor
from lite.quantization.quantizer import count_ordinary

from support import noise, op
from support.models import spec_of

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
SAMPLES = noise(6, 1, 3, 24, 20)
UNSEEN = {"x": noise(1, 3, 24, 20, seed=5)}


def conv(source, name, **attrs):
    return op("conv2d", {"Input": source, "Filter": f"w_{name}"}, {"Output": name}, padding_algorithm="SAME", **attrs)


def program_of(ops, **weights):
    tensors = {f"w_{name}": Tensor.weight(f"w_{name}", value) for name, value in weights.items()}
    return Program([spec_of("x", SAMPLES[0])], [("y", "y")], ops, tensors)


def network(**changes):
    """A stem, a residual block with a squeeze-and-excite gate, two branches that are joined, and a product."""
    ops = [
        *(
            conv("x", "stem"),
            op("relu", "stem", "r"),
            op("pool2d", "r", "p", pooling_type="max", ksize=[2, 2], strides=[2, 2]),
        ),
        *(conv("p", "wide"), op("hard_swish", "wide", "h"), conv("h", "each", groups=32)),
        *(op("pool2d", "each", "mean", pooling_type="avg", ksize=[1, 1], global_pooling=True), conv("mean", "excite")),
        *(
            op("sigmoid", "excite", "gate"),
            op("elementwise_mul", {"X": "each", "Y": "gate"}, "gated"),
            conv("gated", "back"),
        ),
        *(op("elementwise_add", {"X": "back", "Y": "p"}, "sum"), conv("sum", "left"), conv("sum", "right")),
        *(
            op("concat", ["left", "right"], "both", axis=1),
            conv("both", "last"),
            op("matmul_v2", {"X": "last", "Y": "w_y"}, "y"),
        ),
    ]
    shapes = {"stem": (16, 3, 3, 3), "wide": (32, 16, 1, 1), "each": (32, 1, 3, 3), "excite": (32, 32, 1, 1)}
    shapes |= {
        "back": (16, 32, 1, 1),
        "left": (5, 16, 1, 1),
        "right": (16, 16, 3, 3),
        "last": (8, 21, 1, 1),
        "y": (10, 40),
    }
    weights = {name: noise(*shape) / np.float32(np.prod(shape[1:]) ** 0.5) for name, shape in shapes.items()}
    return program_of(ops, **weights | changes)


def error_of(path, program, feeds=UNSEEN):
    got, expected = (lite.load(source).run(feeds)["y"] for source in (path, program))
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lite"


def test_layers_become_integer_and_codes_stay_between_them(path):
    report = lite.quantize(network(), path, {"x": SAMPLES})
    assert [layer.name for layer in report.layers if layer.is_int8] == [
        "r",
        "h",
        "each",
        "sum",
        "left",
        "right",
        "last",
        "y",
    ]
    assert all(0 < layer.error < 0.04 for layer in report.layers)
    assert report.outputs["y"] == pytest.approx(error_of(path, network(), {"x": SAMPLES[:, 0]}), rel=0.05)
    types = Counter(each.type for each in lite.load(path).profile(UNSEEN, runs=0).ops)
    # Floats are rounded at the input, after the gate, and where the channels change axis.
    assert (types["lite_int8_conv2d"], types["lite_int8_fc"], types["lite_recode"], types["conv2d"]) == (7, 1, 3, 1)
    assert error_of(path, network(), {"x": noise(2, 3, 37, 20)}) < 0.05


def test_a_quantised_file_of_format_version_1_still_opens():
    """version_1.lite is `network` with int8 layers and int8 weights, as first released. Never write it again."""
    assert 0 < error_of(Path(__file__).with_name("version_1.lite"), network()) < 0.03


def test_dead_channels_and_constant_activations_stay_finite(path):
    stem = noise(16, 3, 3, 3)
    stem[::2] = 0
    for changes, samples in (
        ({"stem": stem}, SAMPLES),
        ({"stem": 0 * stem}, SAMPLES),
        ({}, 0 * SAMPLES),
        ({}, 0 * SAMPLES + 1),
    ):
        report = lite.quantize(network(**changes), path, {"x": samples})
        assert report.outputs["y"] < 0.1
        assert np.isfinite(lite.load(path).run(UNSEEN)["y"]).all()


def test_a_layer_that_would_spoil_the_result_stays_in_float(path):
    """The second layer takes the small difference of two nearly equal channels, which rounding would drown."""

    def fragile():
        twins = noise(8, 3, 1, 1).repeat(2, 0) + 1e-3 * noise(16, 3, 1, 1)
        differences = np.kron(np.eye(8), [1, -1]).astype("f4")[:, :, None, None]
        ops = [
            conv("x", "a"),
            op("relu", "a", "r"),
            conv("r", "b"),
            op("tanh", "b", "t"),
            conv("t", "c"),
            op("tanh", "c", "u"),
            conv("u", "y"),
        ]
        return program_of(ops, a=twins, b=differences, c=noise(8, 8, 3, 3), y=noise(4, 8, 1, 1))

    report = lite.quantize(fragile(), path, {"x": SAMPLES})
    assert [layer.is_int8 for layer in report.layers] == [False, False, True, True]
    assert report.layers[1].error_alone > 1
    assert error_of(path, fragile()) < 0.1


def test_max_error_bounds_the_error(path):
    report = lite.quantize(network(), path, {"x": SAMPLES}, max_error=0.015)
    assert 0 < report.outputs["y"] <= 0.015
    assert lite.quantize(network(), path, {"x": SAMPLES}, max_error=0).outputs["y"] < 1e-6


@pytest.mark.parametrize(
    ("errors", "count"),
    [([0.01] * 9 + [0.1], 9), ([0.01] * 8 + [0.5, 0.5], 8), ([0.03, 0.04, 0.04, 0.05], 4), ([0.001] * 5 + [0.019], 6)],
)
def test_only_errors_that_stand_out_count_as_spoiling(errors, count):
    assert count_ordinary(errors) == count


@pytest.mark.parametrize(("weights", "size", "error"), [("int8", 0.5, 0.03), ("int16", 0.7, 1e-4), ("fp16", 0.7, 2e-3)])
def test_weights_alone_can_be_stored_in_fewer_bits(path, weights, size, error):
    lite.optimize(network(), path)
    whole = path.stat().st_size
    assert lite.quantize(network(), path, weights=weights) == ([], {})
    assert path.stat().st_size < size * whole
    assert 0 < error_of(path, network()) < error


def test_constants_that_are_not_multiplied_or_do_not_fit_stay_exact(path):
    def program():
        ops = [conv("x", "c"), op("elementwise_max", {"X": "c", "Y": "w_floor"}, "y")]
        return program_of(ops, c=1e5 * noise(16, 3, 3, 3), floor=1e5 * noise(1, 16, 24, 20) / 30)

    lite.quantize(program(), path, weights="fp16")
    assert error_of(path, program()) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give calibration samples"),
        ({"weights": "int4"}, "cannot be stored as 'int4'"),
        ({"calibration": {"x": SAMPLES[:, 0]}}, "on a new first axis"),
        ({"calibration": {"X": SAMPLES}}, "has no input 'X'"),
        ({"calibration": {}}, "no array for the input 'x'"),
        ({"calibration": []}, "no samples"),
        ({"calibration": 3}, "must be a path"),
        ({"calibration": {"x": SAMPLES * np.inf}}, "NaN or infinity"),
        ({"calibration": {"x": SAMPLES.astype(np.uint8)}}, "scale and normalise"),
        ({"calibration": "absent.npz"}, "absent.npz"),
        ({"calibration": {"x": SAMPLES}, "max_error": float("nan")}, "max_error"),
    ],
)
def test_refusals_leave_no_file(path, arguments, message):
    with pytest.raises(lite.LiteError, match=message):
        lite.quantize(network(), path, **arguments)
    assert not path.exists()


def test_the_command_reports_each_layer_and_output(path, capsys):
    image, samples = np.load(DIGITS / "sample.npy"), path.with_name("samples.npz")
    np.savez(samples, image=np.stack([np.roll(image, shift, -1) for shift in range(-2, 3)]))
    command = ["quantize", str(DIGITS), "--calibration", str(samples), "-o", str(path)]
    assert main(command) == 0
    assert "layers are int8" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert any(layer["is_int8"] for layer in facts["layers"])
    (got,), (expected,) = (lite.load(source).run({"image": image}).values() for source in (path, DIGITS))
    assert got.argmax() == expected.argmax()
    assert main([*command[:-1], str(samples)]) == 1
    assert "would destroy" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("precision", "message"),
    [("bf16", "AVX-512 BF16"), ("fp16", "ARMv8.2"), ("int8", "lite quantize"), ("half", "unknown precision")],
)
def test_a_precision_that_the_target_lacks_is_a_config_error(precision, message):
    with pytest.raises(lite.ConfigError, match=message):
        lite.load(DIGITS, target="generic", precision=precision)
