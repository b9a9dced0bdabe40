"""Paddle-Lite's own ops and attributes, against plain formulas."""

import numpy as np
import pytest

import lite

from support import nb, noise
from support.models import assert_close, op

X, FILTERS, BIAS = noise(1, 3, 2, 2) * 3, noise(3, 3, 1, 1), noise(3)
ROWS, MATRIX = noise(4, 3), noise(3, 3)
KERNEL = "__@kernel_type_attr@__"


def load(ops, weights=None):
    ends = [op("feed", "feed", "x", col=0), op("fetch", "y", "fetch", col=0)]
    return lite.load(nb.version_0_bytes([ends[0], *ops, ends[1]], weights or {}))


def run(ops, x=X, **weights):
    return load(ops, weights).run({"x": x})["y"]


def conv(source="x", result="y", inputs=None, **attrs):
    return op("conv2d", {"Input": source, "Filter": "w", "Bias": "b", **(inputs or {})}, {"Output": result}, **attrs)


def convolved(x=X, filters=FILTERS):
    return (np.einsum("oc,nchw->nohw", filters[:, :, 0, 0], x) + BIAS[:, None, None]).astype(np.float32)


@pytest.mark.parametrize(
    ("kind", "attrs", "formula"),
    [
        ("relu6", {"fuse_brelu_threshold": 2.0}, lambda y: y.clip(0, 2)),
        ("leaky_relu", {"leaky_relu_alpha": 0.25}, lambda y: np.maximum(y, y / 4)),
        ("swish", {"swish_scale": 2.0, "fuse_swish": True}, lambda y: y / (1 + np.exp(-2 * y))),
        ("hard_sigmoid", {"slope": 0.1, "offset": 0.3}, lambda y: (0.1 * y + 0.3).clip(0, 1)),
        (
            "hard_swish",
            {"hard_swish_threshold": 4.0, "hard_swish_scale": 5.0, "hard_swish_offset": 1.0},
            lambda y: y * (y + 1).clip(0, 4) / 5,
        ),
        ("tanh", {"fuse_tanh": True}, np.tanh),
        ("abs", {"scale_activation_type": "relu6"}, lambda y: np.abs(y).clip(0, 6)),
    ],
)
def test_activations_in_a_convolution(kind, attrs, formula):
    assert_close(run([conv(with_act=True, act_type=kind, **attrs)], w=FILTERS, b=BIAS), formula(convolved()))


def test_the_first_versions_flag_for_relu():
    assert_close(run([conv(fuse_relu=True)], w=FILTERS, b=BIAS), convolved().clip(0))


def test_a_second_input_is_added_after_the_activation():
    inputs, alpha = {"SecondInput": "x", "Prelu_alpha": "a"}, noise(3, seed=1)
    attrs = {
        "act_type": "prelu",
        "prelu_mode": "channel",
        "fuse_elementwise_op_type": "fusion_elementwise_add_activation",
    }
    y = convolved()
    expected = (np.where(y > 0, y, y * alpha[:, None, None]) + X).clip(0)
    assert_close(run([conv(inputs=inputs, with_act=True, **attrs)], w=FILTERS, b=BIAS, a=alpha), expected)


def test_fc_with_padding_and_an_activation():
    attrs = {"padding_weights": True, "activation_type": "relu6", "alpha": 1.0, "x_num_col_dims": 1}
    fc = op("fc", {"Input": "x", "W": "w", "Bias": "b"}, "y", in_num_col_dims=1, **attrs)
    assert_close(run([fc], ROWS, w=np.pad(MATRIX, (0, 4)), b=BIAS), (ROWS @ MATRIX + BIAS).clip(0, 1))


def test_fc_made_from_a_matmul_takes_any_rank():
    fc = op("fc", {"Input": "x", "W": "w"}, "y", in_num_col_dims=1, trans_x=False)
    fc.attrs["op_type"] = "matmul_v2"
    assert_close(run([fc], noise(2, 4, 3), w=MATRIX), noise(2, 4, 3) @ MATRIX)


def normalised(x):
    return (x - x.mean((2, 3), keepdims=True)) / np.sqrt(x.var((2, 3), keepdims=True) + 1e-5)


PAIR = {"X": "x", "Y": "w"}
SECOND_SCALE = {"fuse_scaleact": True, "scale1": 3.0, "bias1": -1.0}


@pytest.mark.parametrize(
    ("desc", "formula"),
    [
        (
            op(
                "scale",
                "x",
                "y",
                scale=2.0,
                bias=1.0,
                activation_type="relu6",
                alpha=4.0,
                threshold=4.0,
                **SECOND_SCALE,
            ),
            lambda x, w: (2 * x + 1).clip(0, 4) * 3 - 1,
        ),
        (op("fusion_elementwise_sub_activation", PAIR, "y", act_type="abs"), lambda x, w: np.abs(x - w)),
        (
            op("elementwise_mul", PAIR, "y", fuse_scale=True, scale=2.0, bias=1.0, activation_type="relu6", alpha=3.0),
            lambda x, w: (x * w * 2 + 1).clip(0, 3),
        ),
        (op("greater_than", PAIR, "y", fuse_greater_than=True), lambda x, w: (x > w).astype(np.float32)),
        (
            op("instance_norm", "x", {"Y": "y"}, activation_type="relu", fuse_relu=True),
            lambda x, w: normalised(x).clip(0),
        ),
        (op("reduce_sum", "x", "y", reduce_all=True), lambda x, w: x.sum().reshape(1)),
        (op("calib", {"Input": "x"}, "y", **{KERNEL: "calib/fp32_to_int32/4/1/1"}), lambda x, w: x),
    ],
    ids=lambda value: getattr(value, "type", ""),
)
def test_other_fused_ops(desc, formula):
    assert_close(run([desc], w=noise(*X.shape)), formula(X, noise(*X.shape)))


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize(
    "names", [("Input0_scale", "Filter0_scale", "Output0_scale"), ("input_scale", "weight_scale", "output_scale")]
)
def test_int8_ops_round_their_inputs_and_outputs(names, dtype):
    codes, steps = np.rint(FILTERS * 40), np.array([0.01, 0.02, 0.03], np.float32)
    scales = dict(zip(names, (0.03, steps.tolist(), 0.05)))
    ops = [
        op("calib", {"Input": "x"}, "a", scale=0.03, **{KERNEL: "calib/fp32_to_int8/4/2/1"}),
        conv("a", "c", enable_int8=True, **scales, **{KERNEL: "conv2d/int8_out/4/2/1"}),
        op("io_copy", {"Input": "c"}, "a"),
        op("calib", {"Input": "a"}, "y", scale=0.05, **{KERNEL: "calib/int8_to_fp32/4/2/1"}),
    ]

    def rounded(x, step):
        return np.rint(x / step).clip(-127, 127) * step

    expected = rounded(convolved(rounded(X, 0.03), codes * steps[:, None, None, None]), 0.05)
    assert_close(run(ops, w=codes.astype(dtype), b=BIAS), expected)


def test_write_back_overwrites_its_second_input():
    back = op("write_back", {"Src_LoDTensor": "x", "Dst_LoDTensor": "y", "Dep_LoDTensor": "y"}, {})
    assert_close(run([op("abs", "x", "y"), back]), X)


def test_float16_weights_are_widened():
    assert_close(run([conv(w_fp16="fp16")], w=FILTERS.astype("f2"), b=BIAS), convolved(X, FILTERS.astype("f2")))


def test_an_undeclared_input_that_holds_ids_is_int64():
    assert_close(run([op("lookup_table", {"Ids": "x", "W": "w"}, "y")], np.array([[2], [0]]), w=MATRIX), MATRIX[[2, 0]])


@pytest.mark.parametrize(
    ("desc", "error", "message"),
    [
        (op("subgraph", {"Inputs": "x"}, {"Outputs": "y"}, sub_block=1), lite.ModelError, "handed to an NPU"),
        (op("__xpu__fc", {"Input": "x"}, {"Output": "y"}), lite.ModelError, "handed to an NPU"),
        (op("set_value", {"Input": "x"}, "y", values=0), lite.ModelError, "opt lost its values"),
        (op("calib", {"Input": "x"}, "y"), lite.ModelError, "which types"),
        (conv(**{KERNEL: "conv2d/int8_out/4/2/1"}), lite.ModelError, "no scale for its output"),
        (conv(with_act=True, act_type="mish"), lite.UnsupportedOpError, "fused activation 'mish'"),
    ],
)
def test_refusals(desc, error, message):
    with pytest.raises(error, match=message):
        load([desc], {"w": FILTERS, "b": BIAS})
