import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from support import assert_close, build, check_op, noise, op, refusal

F = np.float32


def convolved(x, filters):
    return np.einsum("ncdhwijk,fcijk->nfdhw", sliding_window_view(x, filters.shape[2:], (2, 3, 4)), filters)


def test_conv3d():
    x, filters = noise(2, 3, 4, 5, 6), noise(4, 3, 2, 3, 2)
    expected = convolved(np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0), (2, 2)]), filters)[:, :, :, ::2]
    attrs = {"strides": [1, 2, 1], "paddings": [1, 0, 2]}
    check_op("conv3d", {"Input": x, "Filter": filters}, attrs, expected, "Output", weights=("Filter",))


def test_conv3d_takes_a_bias_and_an_activation_from_rewrites():
    feeds, weights = {"x": noise(1, 3, 3, 3, 3)}, {"w": noise(2, 3, 1, 1, 1), "b": noise(2)}
    ops = [
        op("conv3d", {"Input": "x", "Filter": "w"}, {"Output": "c"}),
        op("elementwise_add", {"X": "c", "Y": "b"}, "d", axis=1),
        op("relu", "d", "y"),
    ]
    expected = np.maximum(convolved(feeds["x"], weights["w"]) + weights["b"].reshape(2, 1, 1, 1), 0)
    assert_close(build(ops, feeds, weights).run(feeds)["y"], expected)


def test_conv3d_transpose():
    x, filters = noise(1, 1, 2, 3, 2), noise(1, 1, 2, 2, 2)
    check_op("conv3d_transpose", {"Input": x, "Filter": filters}, {"strides": [2] * 3}, np.kron(x, filters), "Output")


def test_pool3d():
    x = np.arange(16, dtype=F).reshape(1, 1, 4, 2, 2)
    attrs = {"ksize": [2, 2, 2], "strides": [2, 1, 1]}
    check_op("pool3d", {"X": x}, attrs | {"pooling_type": "max"}, F([7, 15]).reshape(1, 1, 2, 1, 1))
    check_op("pool3d", {"X": x}, attrs | {"pooling_type": "avg"}, F([3.5, 11.5]).reshape(1, 1, 2, 1, 1))


def test_refusals():
    image = noise(1, 1, 2, 2)
    assert "rank 5" in refusal("conv3d", {"Input": image, "Filter": image}, {}, "Output")
    assert "must hold 3 values" in refusal("pool3d", {"X": image[None]}, {"pooling_type": "max", "ksize": [1, 1]})
