"""PaddleSlim's ways to spell a quantised layer all reach the integer kernels, and keep their results."""

from collections import Counter

import numpy as np
import pytest

from lite.ops.integer.lowering import as_integers

from support import NATIVE_TARGETS, build, noise, op, outputs_of
from support.integers import int8_weights
from support.targets import targets_with

X = {"x": noise(2, 6, 9, 8)}
ROUND_TRIP = "fake_quantize_dequantize_moving_average_abs_max"
BY_CHANNEL = "fake_channel_wise_quantize_dequantize_abs_max"
CONSTANTS = {"scale": np.float32([3]), "wide": np.float32([24]), "w": noise(6, 6, 3, 3), "point": noise(6, 6, 1, 1)}


def rounded(source, name, scale="scale", **attrs):
    return op(ROUND_TRIP, {"X": source, "InScale": scale}, name, **attrs)


def conv(source, weights, name, **attrs):
    return op("conv2d", {"Input": source, "Filter": weights}, {"Output": name}, padding_algorithm="SAME", **attrs)


def lowered(ops, weights, feeds=X, share_that_may_flip=0.0):
    """The types of the ops that run. The result must be the float model's, but for values next to a rounding tie."""
    (expected,) = build(ops, feeds, weights, target="reference", optimize=False).run(feeds).values()
    model = build(ops, feeds, weights)
    (got,) = outputs_of(model, feeds).values()
    assert np.mean(np.abs(got - expected) > 1e-5 * np.abs(expected).max()) <= share_that_may_flip
    report = model.profile(feeds, runs=0)
    assert all(step.in_c for step in report.steps)
    return Counter(each.type for each in report.ops)


def test_training_aware_spelling_with_batch_norm():
    statistics = {"Scale": "gamma", "Bias": "beta", "Mean": "beta", "Variance": "variance"}
    weights = CONSTANTS | {"gamma": noise(6), "beta": noise(6, seed=1), "variance": np.full(6, 2, "f4")}
    ops = [rounded("x", "q"), op(BY_CHANNEL, "w", "wq"), conv("q", "wq", "c")]
    ops += [op("batch_norm", {"X": "c", **statistics}, {"Y": "n"}), op("relu", "n", "y")]
    assert lowered(ops, weights) == {"lite_recode": 1, "lite_int8_conv2d": 1}


@pytest.mark.parametrize("by_channel", [True, False])
def test_frozen_spelling_multiplies_codes_and_scales_afterwards(by_channel):
    weights = CONSTANTS | {"w": int8_weights(6, 6, 3, 3).astype("f4"), "peaks": np.abs(noise(6))}
    restore = op(
        "fake_channel_wise_dequantize_max_abs", {"X": "c", "Scales": ["peaks", "scale"]}, "y", quant_bits=[8, 8]
    )
    if not by_channel:
        restore = op("fake_dequantize_max_abs", {"X": "c", "Scale": "scale"}, "y", max_range=16129.0)
    ops = [
        op("fake_quantize_moving_average_abs_max", {"X": "x", "InScale": "scale"}, "q"),
        conv("q", "w", "c"),
        restore,
    ]
    assert lowered(ops, weights) == {"lite_recode": 1, "lite_int8_conv2d": 1}


def test_linear_spelling_of_a_product():
    weights = CONSTANTS | {"w": int8_weights(8, 5), "peaks": np.abs(noise(5))}
    ops = [
        op("quantize_linear", {"X": "x", "Scale": "scale"}, {"Y": "codes"}, quant_axis=-1),
        op("dequantize_linear", {"X": "codes", "Scale": "scale"}, {"Y": "q"}, quant_axis=-1),
        op("dequantize_linear", {"X": "w", "Scale": "peaks"}, {"Y": "wq"}, quant_axis=1),
        op("matmul_v2", {"X": "q", "Y": "wq"}, "y"),
    ]
    assert lowered(ops, weights) == {"lite_recode": 1, "lite_int8_fc": 1}


@pytest.mark.parametrize("round_type", [0, 1])
def test_inputs_on_exact_ties_round_as_in_paddle(round_type):
    feeds = {"x": (np.arange(-432, 432, dtype="f4") / 2).reshape(2, 6, 9, 8)}
    ops = [rounded("x", "q", round_type=round_type), op(BY_CHANNEL, "point", "wq"), conv("q", "wq", "y")]
    assert lowered(ops, CONSTANTS | {"scale": np.float32([127])}, feeds)["lite_int8_conv2d"] == 1


BRANCHES = [
    *(op(BY_CHANNEL, name, f"{name}_q") for name in ("w", "point")),
    *(rounded("x", "q"), rounded("x", "again"), conv("q", "w_q", "a"), conv("again", "point_q", "b")),
    *(op("relu", "a", "r"), op("concat", ["r", "b"], "joined", axis=1)),
    op("pool2d", "joined", "pooled", pooling_type="max", ksize=[2, 2]),
    *(rounded("pooled", "p", "wide"), op(BY_CHANNEL, "square", "square_q"), conv("p", "square_q", "c")),
    *(rounded("c", "cq", "wide"), op("elementwise_add", {"X": "cq", "Y": "p"}, "sum"), rounded("sum", "y", "wide")),
]
BRANCH_WEIGHTS = CONSTANTS | {"square": noise(12, 12, 1, 1) / 4}


def test_codes_pass_through_concat_pooling_and_sums():
    # One recoding of the input, one for the sum, and one back to floats.
    expected = {"lite_recode": 3, "lite_int8_conv2d": 3, "concat": 1, "lite_int8_max_pool2d": 1}
    assert lowered(BRANCHES, BRANCH_WEIGHTS, share_that_may_flip=0.01) == expected


def test_a_whole_integer_model_gives_the_same_bits_everywhere():
    feeds = {"x": noise(1, 6, 70, 90)}
    tuning = {"chain_min_bytes": 1, "parallel_min_work": 1, "parallel_mean_work": 1}
    results = {
        outputs_of(build(BRANCHES, feeds, BRANCH_WEIGHTS, target=target, threads=threads, tuning=tuning), feeds)[
            "y"
        ].tobytes()
        for target in ("reference", *NATIVE_TARGETS, *targets_with("quads"))
        for threads in (1, 2)
    }
    assert len(results) == 1


def test_float_weights_after_a_quantised_input_stay_float():
    assert lowered([rounded("x", "q"), conv("q", "w", "y")], CONSTANTS) == {ROUND_TRIP: 1, "conv2d": 1}


def test_codes_of_more_than_8_bits_stay_float():
    ops = [rounded("x", "q", bit_length=12), op(BY_CHANNEL, "w", "wq"), conv("q", "wq", "y")]
    assert "lite_int8_conv2d" not in lowered(ops, CONSTANTS)


def test_integers_are_recovered_whatever_each_filters_largest_is():
    integers = np.array([[127, -3, 5], [-128, 127, 1], [128, -127, 1], [40, -7, 11], [0, 0, 0]])
    filters = (integers * np.abs(noise(5, 1))).astype("f4")
    found, scales = as_integers(filters)
    np.testing.assert_allclose(found * scales[:, None], filters, rtol=1e-6)
    assert as_integers(np.float32([[128, -128, 1]])) is None
    assert as_integers(np.float32([[np.nan, 1]])) is None
