"""What the integer ops mean, against formulas in float64."""

import numpy as np
import pytest

from lite.ops.epilogue import Activation

from support import check_op, noise, refusal, run_op
from support.integers import CONSTANT_SLOTS, codes, grid, int8_weights

HALVES = np.array([[0.5], [10.0]])
CONSTANT = {"weights": CONSTANT_SLOTS}


def bytes_of(*values):
    return np.array([values], np.uint8)


def values_of(held, on):
    return (held - on[1].reshape(-1, 1, 1)) * on[0].reshape(-1, 1, 1)


@pytest.mark.parametrize(
    ("round_type", "expected"), [(0, (8, 8, 10, 12, 12, 1, 255, 0)), (1, (7, 8, 11, 12, 13, 1, 255, 0))]
)
def test_quantising_rounds_ties_as_asked_and_saturates(round_type, expected):
    x = np.float32([[-1.25, -0.75, 0.25, 0.75, 1.25, -np.inf, 1e9, np.nan]])
    attrs = {"round_type": round_type, "code_range": [1, 255]}
    check_op("lite_recode", {"X": x, "OutputGrid": HALVES}, attrs, bytes_of(*expected), **CONSTANT)


def test_the_code_for_zero_is_exactly_zero():
    on = grid(64)
    check_op(
        "lite_recode",
        {"X": on[1:].astype(np.uint8), "InputGrid": on},
        {},
        np.zeros((1, 64), "f4"),
        tolerance=0,
        **CONSTANT,
    )


@pytest.mark.parametrize(
    "activation",
    [
        Activation(scale=-2, shift=1),
        Activation("floor", low=0),
        Activation("clamp", low=-1, high=0.5, scale=-1),
        Activation("ramp", 0.2, 0.5, 0, 1, 2, -1),
        Activation("gate", 1, 3, 0, 6, -0.2, 0.3),
        Activation("leaky", 0.1, scale=0.5),
    ],
)
def test_adding_codes_gives_the_nearest_code(activation):
    a, b, grids = codes(2, 5, 4, 6), codes(2, 5, 4, 6, seed=1), [grid(5, seed) for seed in range(3)]
    inputs = {"X": a, "InputGrid": grids[0], "ResidualData": b, "ResidualGrid": grids[1], "Bias": noise(5)}
    exact = activation.apply(values_of(a, grids[0]) + values_of(b, grids[1]) + noise(5)[:, None, None])
    check_op("lite_recode", inputs, activation.as_attrs(), exact.astype("f4"), **CONSTANT)
    got = run_op("lite_recode", inputs | {"OutputGrid": grids[2]}, activation.as_attrs(), **CONSTANT)
    steps, zeros = grids[2].reshape(2, -1, 1, 1)
    assert np.abs(got - np.clip(exact / steps + zeros, 0, 255)).max() < 0.501


def test_a_smooth_activation_follows_on_floats():
    attrs = Activation("sigmoid", scale=2).as_attrs()
    expected = np.float32([[1, 2 / (1 + np.exp(-1))]])
    check_op("lite_recode", {"X": bytes_of(10, 12), "InputGrid": HALVES}, attrs, expected, **CONSTANT)


@pytest.mark.parametrize(("own", "other"), [((2, 3, 4, 5), (1, 3, 1, 1)), ((1, 3, 1, 1), (2, 3, 4, 5))])
def test_a_residual_broadcasts(own, other):
    inputs = {"X": codes(*own), "InputGrid": grid(3), "ResidualData": noise(*other)}
    check_op("lite_recode", inputs, {}, (values_of(codes(*own), grid(3)) + noise(*other)).astype("f4"), **CONSTANT)


def test_a_convolution_pads_with_the_code_for_zero():
    x = np.array([[[[13, 10], [10, 8]], [[200, 201], [200, 200]]]], np.uint8)
    weights = np.stack([np.ones((3, 3)), np.full((3, 3), -100)])[None].astype(np.int8)
    inputs = {"Input": x, "Filter": weights, "InputZero": bytes_of(10, 200)[0], "Scale": np.float32([0.5])}
    expected = np.full((1, 1, 2, 2), (3 - 2 - 100) * 0.5, np.float32)
    check_op("lite_int8_conv2d", inputs, {"paddings": [1, 1]}, expected, "Output", tolerance=0, **CONSTANT)


def test_a_fully_connected_layer():
    x, weights = codes(2, 3, 7), int8_weights(4, 7)
    inputs = {"Input": x, "Filter": weights, "InputZero": bytes_of(128)[0], "Scale": noise(4), "Bias": noise(4, seed=1)}
    expected = (x - 128.0) @ weights.T * noise(4) + noise(4, seed=1)
    check_op("lite_int8_fc", inputs, {}, expected.astype("f4"), "Output", **CONSTANT)
    check_op("lite_int8_fc", inputs, {}, expected.astype("f4"), "Output")  # its weights as inputs


def test_max_pooling_of_codes():
    x = np.array([[[[1, 200, 3], [4, 5, 255]]]], np.uint8)
    check_op("lite_int8_max_pool2d", {"X": x}, {"pooling_type": "max", "ksize": [2, 2]}, bytes_of(200, 255)[None, None])


LAYER = {"Input": codes(1, 2, 3, 3), "Filter": int8_weights(4, 2, 1, 1), "InputZero": codes(2), "Scale": noise(4)}


@pytest.mark.parametrize(
    ("changes", "attrs", "message"),
    [
        ({"Input": noise(1, 2, 3, 3)}, {}, "must be uint8"),
        ({"Filter": codes(4, 2, 1, 1)}, {}, "must be int8"),
        ({"Filter": int8_weights(4, 2)}, {}, "rank 4"),
        ({"Filter": int8_weights(4, 2, 200, 200)}, {}, "1 to 65536 weights"),
        ({"InputZero": codes(3)}, {}, "must have shape [2]"),
        ({"Scale": noise(3)}, {}, "must have shape [4]"),
        ({"Bias": noise(3)}, {}, "must hold 4 values"),
        ({"OutputGrid": grid(3)}, {}, "[2, 1] or [2, 4]"),
        ({"OutputGrid": -grid(4)}, {}, "positive steps"),
        ({"OutputGrid": grid(4) + 0.5}, {}, "zeros that are codes"),
        ({"ResidualGrid": grid(4)}, {}, "no ResidualData"),
        ({"ResidualData": codes(1, 4, 3, 3)}, {}, "must be float32"),
        ({"OutputGrid": grid(4)}, {"post_op": "tanh"}, "cannot apply tanh"),
        ({}, {"code_range": [9, 3]}, "code_range"),
    ],
)
def test_a_layer_refuses_what_does_not_fit(changes, attrs, message):
    assert message in refusal("lite_int8_conv2d", LAYER | changes, attrs, "Output")


def test_other_refusals():
    assert "rows of 5" in refusal(
        "lite_int8_fc", LAYER | {"Filter": int8_weights(4, 5), "InputZero": codes(1)}, {}, "Output"
    )
    assert "round_type" in refusal("lite_recode", {"X": codes(1, 2), "InputGrid": HALVES}, {"round_type": 1})
    assert "1 or -1" in refusal("lite_recode", {"X": noise(1, 2)}, {"channel_axis": 0})
    assert "maximum" in refusal(
        "lite_int8_max_pool2d", {"X": codes(1, 1, 2, 2)}, {"pooling_type": "avg", "ksize": [2, 2]}
    )
