"""Each rewrite fires on its pattern, leaves look-alikes alone, and keeps the result."""

import numpy as np
import pytest

from support import assert_close, build, noise, op, outputs_of

X = noise(2, 8, 6, 7)
WEIGHTS = {
    "w1": noise(8, 8, 1, 1) / 3,
    "w3": noise(8, 8, 3, 3) / 8,
    "wide": noise(32, 8, 1, 1) / 3,
    "narrow": noise(4, 32, 1, 1) / 6,
    "squeeze": noise(2, 8, 1, 1),
    "excite": noise(8, 2, 1, 1),
    "up": noise(8, 8, 2, 2) / 3,
    "up_to_one": noise(8, 1, 2, 2) / 3,
    "matrix": noise(7, 5),
    "channels": noise(8),
    "positive": 1 + noise(8) ** 2,
    "columns": noise(7),
    "five": noise(5),
}


def conv(x, weights, out, op_type="conv2d", **attrs):
    return op(op_type, {"Input": x, "Filter": weights}, {"Output": out}, **attrs)


def binary(name, x, y, out, **attrs):
    return op(f"elementwise_{name}", {"X": x, "Y": y}, out, **attrs)


def norm(x, out):
    parameters = {"Scale": "channels", "Bias": "channels", "Mean": "channels", "Variance": "positive"}
    return op("batch_norm", {"X": x, **parameters}, {"Y": out, "MeanOut": "channels"})


def mean(x, out):
    return op("pool2d", x, out, pooling_type="avg", adaptive=True, ksize=1)


def upsample(x, out, factor=2):
    return op("nearest_interp_v2", x, out, scale=[factor, factor], align_corners=False)


def padded(mode, value=0):
    pad = op("pad3d", "a", "b", paddings=[1, 0, 2, 1, 0, 0], mode=mode, value=value)
    return [op("unsqueeze2", "x", "a", axes=[2]), pad, op("squeeze2", "b", "c", axes=[2]), conv("c", "w3", "y")]


def attention(axis):
    scores = [op("scale", "x", "q", scale=0.3), op("matmul_v2", {"X": "q", "Y": "x"}, "s", trans_y=True)]
    return [*scores, op("softmax", "s", "p", axis=axis), op("matmul_v2", {"X": "p", "Y": "x"}, "y")]


def layer_norm(axis):
    centred = [op("reduce_mean", "x", "m", dim=axis, keep_dim=True), binary("sub", "x", "m", "d")]
    variance = [op("pow", "d", "s", factor=2), op("reduce_mean", "s", "v", dim=axis, keep_dim=True)]
    return [*centred, *variance, op("scale", "v", "e", bias=1e-3), op("sqrt", "e", "r"), binary("div", "d", "r", "y")]


def gelu(divisor):
    gate = [op("scale", "x", "a", scale=1 / divisor), op("erf", "a", "b"), op("scale", "b", "c", bias=1)]
    return [*gate, op("scale", "x", "h", scale=0.5), binary("mul", "h", "c", "y")]


GATE = [mean("a", "m"), conv("m", "squeeze", "s"), op("relu", "s", "r"), conv("r", "excite", "e")]
HARD_SWISH = [op("scale", "x", "a", bias=3), op("clip", "a", "b", min=0, max=6), binary("mul", "x", "b", "c")]

# Each case: its ops, and the types of those that must remain.
CASES = {
    "batch norm and activation": ([conv("x", "w3", "a"), norm("a", "b"), op("relu", "b", "y")], "conv2d"),
    "scale after the activation": (
        [conv("x", "w1", "a"), op("hard_swish", "a", "b"), op("scale", "b", "y", scale=-2, bias=1)],
        "conv2d",
    ),
    "batch norm after the activation": (
        [conv("x", "w1", "a"), op("relu", "a", "b"), norm("b", "y")],
        "conv2d batch_norm",
    ),
    "a constant along the width": (
        [conv("x", "w1", "a"), binary("mul", "a", "columns", "y")],
        "conv2d elementwise_mul",
    ),
    "residual": ([conv("x", "w1", "a"), binary("add", "x", "a", "b"), op("relu", "b", "y")], "conv2d"),
    "a result added to itself": ([conv("x", "w1", "a"), binary("add", "a", "a", "y")], "conv2d elementwise_add"),
    "linear layer": (
        [
            op("matmul_v2", {"X": "x", "Y": "matrix"}, "a"),
            binary("add", "a", "five", "b", axis=3),
            op("gelu", "b", "y"),
        ],
        "matmul_v2",
    ),
    "shift before an unpadded conv": ([norm("x", "a"), conv("a", "w3", "y")], "conv2d"),
    "shift before a padded conv": ([norm("x", "a"), conv("a", "w3", "y", paddings=1)], "batch_norm conv2d"),
    "a large shift before a conv": ([op("scale", "x", "a", bias=-1e4), conv("a", "w3", "y")], "scale conv2d"),
    "scale before a padded conv": ([op("dropout", "x", "a"), conv("a", "w3", "y", paddings=1)], "conv2d"),
    "zero padding": (padded("constant"), "conv2d"),
    "other padding": (padded("constant", 1), "unsqueeze2 pad3d squeeze2 conv2d"),
    "identities and constants": (
        [op("scale", "x", "a"), op("tanh", "columns", "t"), op("exp", "x", "unread"), binary("max", "a", "t", "y")],
        "elementwise_max",
    ),
    "a wide pair of 1x1": ([conv("x", "wide", "a"), conv("a", "narrow", "y")], "conv2d"),
    "a bottleneck of 1x1": ([conv("x", "squeeze", "a"), conv("a", "excite", "y")], "conv2d conv2d"),
    "mean of a 1x1": ([conv("x", "wide", "a"), mean("a", "y")], "pool2d conv2d"),
    "gate with a shortcut": (
        [
            op("tanh", "x", "a"),
            *GATE,
            op("sigmoid", "e", "g"),
            binary("mul", "a", "g", "p"),
            binary("add", "a", "p", "y"),
        ],
        "tanh pool2d conv2d conv2d elementwise_mul",
    ),
    "gate before a 1x1": (
        [op("tanh", "x", "a"), *GATE, binary("mul", "e", "a", "p"), conv("p", "wide", "y")],
        "tanh pool2d conv2d conv2d conv2d",
    ),
    "gate after a widening 1x1": (
        [
            conv("x", "squeeze", "n"),
            op("tanh", "n", "t"),
            conv("t", "excite", "a"),
            *GATE,
            binary("mul", "a", "e", "y"),
        ],
        "conv2d pool2d conv2d conv2d conv2d",
    ),
    "conv of an upsampled map": (
        [upsample("x", "a"), conv("a", "w3", "b", paddings=1), norm("b", "c"), op("relu", "c", "y")],
        "conv2d lite_tap_sum",
    ),
    "conv of a pyramid": (
        [
            *(upsample("x", "a", 4), upsample("x", "b", 4), op("tanh", "b", "c"), op("sigmoid", "b", "d")),
            *(op("concat", ["c", "a", "d", "a"], "e", axis=1), conv("e", "narrow", "y")),
        ],
        "nearest_interp_v2 tanh sigmoid concat conv2d conv2d lite_tap_sum conv2d lite_tap_sum",
    ),
    "unpadded conv of an upsampled map": ([upsample("x", "a"), conv("a", "w3", "y")], "nearest_interp_v2 conv2d"),
    "two upsampling convs": (
        [
            conv("x", "up", "a", "conv2d_transpose", strides=2),
            op("relu", "a", "b"),
            conv("b", "up_to_one", "c", "conv2d_transpose", strides=2),
            op("sigmoid", "c", "y"),
        ],
        "conv2d conv2d pixel_shuffle",
    ),
    "attention": (attention(-1), "lite_attention"),
    "softmax over the queries": (attention(2), "scale matmul_v2 softmax matmul_v2"),
    "swish": ([op("sigmoid", "x", "a"), binary("mul", "a", "x", "y")], "swish"),
    "hard swish": ([*HARD_SWISH, op("scale", "c", "y", scale=1 / 6)], "hard_swish"),
    "gelu": (gelu(np.sqrt(2).item()), "gelu"),
    "not quite gelu": (gelu(1.4), "scale erf scale elementwise_mul"),
    "layer norm": (layer_norm(-1), "layer_norm"),
    "norm over another axis": (layer_norm(1), "reduce_mean elementwise_sub pow reduce_mean scale sqrt elementwise_div"),
}


def check(ops, remaining, fetch=("y",)):
    model = build(ops, {"x": X}, WEIGHTS, fetch)
    assert [each.type for each in model.profile({"x": X}, runs=0).ops] == remaining.split()
    expected = build(ops, {"x": X}, WEIGHTS, fetch, target="reference", optimize=False).run({"x": X})
    for name, got in outputs_of(build(ops, {"x": X}, WEIGHTS, fetch), {"x": X}).items():
        assert_close(got, expected[name])


@pytest.mark.parametrize("name", CASES)
def test_rewrite(name):
    check(*CASES[name])


def test_what_is_fetched_is_not_fused_away():
    check(CASES["batch norm and activation"][0], "conv2d batch_norm", fetch=("a", "y"))
    check(attention(-1), "scale matmul_v2 softmax matmul_v2", fetch=("p", "y"))


def test_folding_leaves_a_shared_filter_alone():
    ops = [conv("x", "w3", "a"), norm("a", "b"), conv("x", "w3", "c"), binary("max", "b", "c", "y")]
    check(ops, "conv2d conv2d elementwise_max assign", fetch=("y", "w3"))


def test_only_convolutions_after_a_relu_look_for_zeros():
    feeds, weights = {"x": noise(1, 64, 8, 8)}, {"w": noise(64, 64, 1, 1)}
    pool = op("pool2d", "a", "b", pooling_type="max", ksize=2)
    for activation, follows_relu in (("relu", True), ("tanh", False)):
        model = build([op(activation, "x", "a"), pool, conv("b", "w", "y")], feeds, weights)
        assert model._program.ops[-1].attrs.get("follows_relu", False) == follows_relu


@pytest.mark.parametrize(("gate", "attrs"), [("relu", {}), ("clip", {"min": 0, "max": 2})])
def test_a_gate_on_integers_keeps_its_shortcut(gate, attrs):
    feeds = {"x": np.array([1, 2, 3]), "g": np.array([-1, 1, 2])}
    ops = [op(gate, "g", "a", **attrs), binary("mul", "x", "a", "p"), binary("add", "x", "p", "y")]
    assert build(ops, feeds).run(feeds)["y"].tolist() == [1, 4, 9]
