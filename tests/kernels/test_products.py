"""The matmul and attention kernels against their references."""

import numpy as np
import pytest

from support import noise, run_op


@pytest.mark.parametrize("weights", [(), ("Y",)])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 1, 1), (1, 70, 200), (5, 3, 17), (9, 33, 48), (30, 4, 65), (70, 50, 130)]
)
def test_matrices(rows, depth, columns, transposed, weights):
    inputs = {"X": noise(rows, depth), "Y": noise(*((columns, depth) if transposed else (depth, columns)), seed=1)}
    inputs |= {"Bias": noise(columns), "ResidualData": noise(rows, columns, seed=2)}
    for tuning in ({}, {"gemm_depth_block": 16, "gemm_small_block_bytes": 1, "gemm_block_bytes": 1}):
        attrs = {"trans_y": transposed, "post_op": "gelu"}
        run_op("matmul_v2", inputs, attrs, weights=weights, kernel="gemm", tuning=tuning)


@pytest.mark.parametrize(
    ("x", "y", "attrs"),
    [
        ((2, 3, 5, 7), (2, 3, 7, 9), {}),
        ((2, 1, 5, 7), (3, 9, 7), {"trans_y": True}),
        ((2, 2, 3, 7, 5), (2, 1, 3, 7, 4), {"trans_x": True}),
        ((7, 5), (7, 4), {"trans_x": True, "alpha": 0.5}),
        ((7,), (3, 7, 4), {}),
        ((3, 5, 7), (7,), {}),
        ((7,), (7,), {}),
        ((3, 5, 1), (3, 1, 6), {"alpha": -2, "post_op": "tanh"}),
    ],
)
def test_stacks(x, y, attrs):
    run_op("matmul_v2", {"X": noise(*x), "Y": noise(*y, seed=1)}, attrs, kernel="gemm")


@pytest.mark.parametrize(("queries", "keys", "size"), [(1, 1, 1), (7, 9, 15), (50, 33, 32), (30, 130, 8)])
@pytest.mark.parametrize("mask", [None, "keys", "all", "queries"])
def test_attention(queries, keys, size, mask):
    inputs = {"Q": noise(2, 3, queries, size), "K": noise(2, 3, keys, size, seed=1), "V": noise(2, 1, keys, size + 2)}
    if mask:
        shape = {"keys": (2, 1, 1, keys), "all": (queries, keys), "queries": (queries, 1)}[mask]
        inputs["Mask"] = noise(*shape, seed=2)
        inputs["Mask"][..., 1::3] = -np.inf
    run_op("lite_attention", inputs, {"scale": 0.3}, kernel="fused", tuning={"attention_bytes": 1})


def test_attention_with_transposed_keys():
    inputs = {"Q": noise(4, 6, 5), "K": noise(4, 5, 11), "V": noise(4, 11, 3)}
    run_op("lite_attention", inputs, {"keys_are_columns": True}, kernel="fused")
