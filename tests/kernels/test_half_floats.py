"""The kernels for bf16 and fp16. Operands that both types hold exactly must give the reference's exact sums."""

import numpy as np
import pytest

from lite.ops.epilogue import Activation

from support import build, noise, numbered, op, outputs_of, run_op
from support.targets import targets_with

TARGETS = targets_with("bf16", "fp16")
SMALL_BLOCKS = {"gemm_depth_block": 12, "gemm_small_block_bytes": 1, "gemm_block_bytes": 1, "patch_bytes": 1}
ACTIVATIONS = [Activation(), Activation("floor", low=0), Activation("gate", 1, 3, 0, 6, 0.25, 0.5), Activation("tanh")]
pytestmark = pytest.mark.parametrize("target", TARGETS)


def whole(*shape, seed=0):
    return np.rint(1.5 * noise(*shape, seed=seed))


def run(op_type, inputs, attrs, slots, target, variant, kernel=None):
    weights, out = slots
    options = {"weights": [weights, "Bias"], "kernel": kernel or target.partition("+")[2], "targets": [target]}
    options["tuning"] = SMALL_BLOCKS if variant % 2 else {}
    plain = run_op(op_type, inputs, attrs, out, **options, tolerance=0)
    more = {"Bias": noise(plain.shape[1 if op_type == "conv2d" else -1]), "ResidualData": noise(*plain.shape)}
    run_op(op_type, inputs | more, attrs | ACTIVATIONS[variant % 4].as_attrs(), out, **options)


@pytest.mark.parametrize("filters", [1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 48, 49, 65, 130])
def test_pointwise_at_every_tile_edge(target, filters):
    channels = 8 + filters % 11
    inputs = {"Input": whole(2, channels, 3, 1 + filters % 9), "Filter": whole(filters, channels, 1, 1, seed=1)}
    run("conv2d", inputs, {}, ("Filter", "Output"), target, filters)


@pytest.mark.parametrize(
    ("variant", "case"),
    numbered(
        [
            ((2, 9, 11, 12), (10, 9, 3, 3), {"strides": [2, 2], "paddings": [1, 1]}),
            ((1, 33, 9, 8), (20, 33, 3, 2), {"dilations": [2, 3], "paddings": [0, 3, 4, 1]}),
            ((2, 16, 8, 9), (18, 16, 1, 1), {"strides": [2, 3]}),
            ((1, 27, 7, 7), (9, 9, 3, 3), {"groups": 3, "paddings": [1, 1]}),
            ((1, 512, 2, 3), (17, 512, 1, 1), {}),
        ]
    ),
)
def test_windows(target, variant, case):
    shape, filter_shape, attrs = case
    run(
        "conv2d",
        {"Input": whole(*shape), "Filter": whole(*filter_shape, seed=1)},
        attrs,
        ("Filter", "Output"),
        target,
        variant,
    )


@pytest.mark.parametrize(("channels", "size"), [(8, 1), (17, 1), (40, 3)])
def test_an_input_gate(target, channels, size):
    inputs = {"Input": whole(3, channels, 4, 5), "Filter": whole(20, channels, size, size, seed=1)}
    inputs["InputGate"] = np.sign(noise(3, channels, 1, 1)) / 2
    run("conv2d", inputs, {"paddings": [size // 2] * 2}, ("Filter", "Output"), target, channels)


@pytest.mark.parametrize(("variant", "filters"), numbered([5, 16, 70, 128, 130, 200]))
@pytest.mark.parametrize("density", [0.1, 1])
def test_skipping_zeros(target, variant, filters, density):
    if not target.endswith("bf16"):
        pytest.skip("only bf16 has such a kernel")
    x = whole(2, 96, 5, 7) * (np.random.default_rng(0).random((2, 96, 5, 7)) < density)
    for size in (1, 3):
        inputs = {"Input": x, "Filter": whole(filters, 96, size, size, seed=1)}
        run("conv2d", inputs, {"paddings": [size // 2] * 2}, ("Filter", "Output"), target, variant, "bf16_sparse")


@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 8, 1), (5, 33, 20), (40, 64, 100), (3, 256, 256)])
def test_products(target, rows, depth, columns):
    x, y = whole(2, rows, depth), whole(depth, columns, seed=1)
    run("matmul_v2", {"X": x, "Y": y}, {}, ("Y", "Out"), target, rows)
    run("matmul_v2", {"X": x, "Y": y.T.copy()}, {"trans_y": True}, ("Y", "Out"), target, depth)
    run("fc", {"Input": x, "W": y}, {"in_num_col_dims": 2}, ("W", "Out"), target, columns)


def test_operands_are_rounded_to_the_nearest_even(target):
    bits = {"bf16": 7, "fp16": 10}[target.partition("+")[2]]
    step = 2.0**-bits
    values = np.float32(1 + step * np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2.5]))
    expected = np.float32(1 + step * np.array([0, 0, 1, 1, 1, 2, 2, 2]))
    for x, w in ((np.diag(values), np.eye(8, dtype="f4")), (np.eye(8, dtype="f4"), np.diag(values))):
        model = build([op("matmul_v2", {"X": "x", "Y": "w"}, "y")], {"x": x}, {"w": w}, target=target)
        np.testing.assert_array_equal(outputs_of(model, {"x": x})["y"], np.diag(expected))


def test_an_infinity_stays_in_its_own_row(target):
    x = np.ones((3, 9), np.float32)
    x[1, 0] = np.inf
    model = build([op("matmul_v2", {"X": "x", "Y": "w"}, "y")], {"x": x}, {"w": np.ones((9, 2), "f4")}, target=target)
    assert outputs_of(model, {"x": x})["y"].tolist() == [[9, 9], [np.inf, np.inf], [9, 9]]
