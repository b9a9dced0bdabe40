"""The kernels that are one pass or a few over their data, at lengths around the vector widths."""

import itertools

import numpy as np
import pytest

from lite.ops.epilogue import Activation

from support import NATIVE_TARGETS, build, noise, op, run_op

LENGTHS = [1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 24, 33, 48, 49, 65, 130]
FUNCTIONS = ["exp", "sigmoid", "tanh", "erf", "swish", "gelu", "gelu_tanh", "sqrt"]
FUNCTIONS += ["elu", "softplus", "mish", "log", "rsqrt", "reciprocal"]


@pytest.mark.parametrize("length", [*LENGTHS, 7000])
def test_rows(length):
    x = 3 * noise(70 if length < 9 else 11, length)
    run_op("softmax", {"X": x}, kernel="rows")
    run_op("layer_norm", {"X": x + 2, "Scale": noise(length), "Bias": noise(length, seed=1)}, {}, "Y", kernel="rows")
    run_op("tanh", {"X": x}, kernel="elementwise")
    run_op("elementwise_add", {"X": x, "Y": noise(length)}, {"post_op": "sigmoid"}, kernel="elementwise")
    for name, axis in itertools.product(("sum", "max", "min"), (0, 1)):
        run_op(f"reduce_{name}", {"X": x}, {"dim": [axis]}, kernel="reduce")


@pytest.mark.parametrize("axes", [[0], [1], [3], [0, 2], [1, 2], [2, 3], [1, 3], []])
def test_reductions_over_any_axes(axes):
    x = noise(3, 70, 5, 19)
    run_op("reduce_mean", {"X": x}, {"dim": axes}, kernel="reduce")
    x[1, 2, 3, 4] = np.nan
    run_op("reduce_max", {"X": x}, {"dim": axes, "keep_dim": True}, kernel="reduce")


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div", "max", "min"])
@pytest.mark.parametrize(
    ("x", "y"),
    [((), ()), ((5, 1), (1, 19)), ((2, 9, 3, 4), (9, 1, 1)), ((1,), (2, 70)), ((2, 1, 3, 1, 2, 5), (3, 1, 4, 1, 5))],
)
def test_broadcasting(name, x, y):
    run_op(f"elementwise_{name}", {"X": noise(*x), "Y": noise(*y, seed=1)}, kernel="elementwise")


@pytest.mark.parametrize("target", NATIVE_TARGETS)
@pytest.mark.parametrize("kind", FUNCTIONS)
def test_functions_keep_their_error_bound(kind, target):
    sizes = np.concatenate([np.geomspace(1e-12, 85, 4000), np.linspace(0, 6, 4000), [1e4, 1e30, np.inf, np.nan]])
    feeds = {"x": np.concatenate([sizes, -sizes]).astype(np.float32)}
    function = Activation(kind, offset=1)
    got = build([op("relu", "x", "y", **function.as_attrs())], feeds, target=target).run(feeds)["y"]
    with np.errstate(all="ignore"):
        exact = function.apply(feeds["x"].astype(np.float64))
        exact[np.abs(exact) > np.finfo(np.float32).max] *= np.inf
    # GELU's tail is a difference of numbers near 1, so there the bound is absolute.
    np.testing.assert_allclose(got, exact, rtol=1e-6, atol=1e-6 if "gelu" in kind else 1e-34)


@pytest.mark.parametrize("channels", [1, 5, 8, 24, 33, 70])
@pytest.mark.parametrize("kind", ["max", "avg"])
def test_pooling(channels, kind):
    x = noise(2, channels, 9, 11)
    for attrs in (
        {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]},
        {"ksize": [2, 3], "strides": [3, 2], "paddings": [1, 2], "ceil_mode": True, "exclusive": False},
        {"ksize": [4, 3], "adaptive": True},
        {"ksize": [10, 2], "strides": [2, 2]},
    ):
        run_op("pool2d", {"X": x}, {"pooling_type": kind, **attrs}, kernel="windows")
    for layout in ("NCHW", "NHWC"):
        attrs = {"pooling_type": kind, "ksize": [1, 1], "global_pooling": True, "data_format": layout}
        run_op("pool2d", {"X": x}, attrs, kernel="global")


@pytest.mark.parametrize("channels", [1, 7, 16, 37])
@pytest.mark.parametrize("method", ["nearest", "bilinear"])
def test_resizing(channels, method):
    for attrs in ({"scale": [2, 2]}, {"out_h": 3, "out_w": 11, "align_corners": False, "align_mode": 0}):
        run_op(f"{method}_interp_v2", {"X": noise(2, channels, 5, 4)}, attrs, kernel="resize")


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64])
@pytest.mark.parametrize("shape", [(2, 3, 5), (4, 17, 2), (19, 2, 33), (3, 4, 300)])
def test_copies(dtype, shape):
    x = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    for order in itertools.permutations(range(3)):
        run_op("transpose2", {"X": x}, {"axis": order}, kernel="view", tolerance=0)


@pytest.mark.parametrize("rows", [15, 16, 17, 32, 47])
@pytest.mark.parametrize("columns", [16, 31, 257, 530])
def test_transposes_around_the_widest_block(rows, columns):
    for shape in ((2, rows, columns), (2, columns, rows)):
        run_op("transpose2", {"X": noise(*shape)}, {"axis": [0, 2, 1]}, kernel="view", tolerance=0)
