import numpy as np
import pytest

from support import check_op, noise, refusal, run_op

F = np.float32
X = F([[[[1, 9, 3], [9, 5, 6], [7, 8, 8]]]])


@pytest.mark.parametrize(
    ("attrs", "values", "positions", "kernel"),
    [
        ({"ksize": [2, 2]}, [[9, 9], [9, 8]], [[1, 1], [3, 7]], "windows"),
        ({"ksize": [2, 2], "strides": [2, 2], "paddings": [1, 1]}, [[1, 9], [9, 8]], [[0, 1], [3, 7]], "windows"),
        ({"ksize": [3, 1], "adaptive": True}, [[9], [9], [8]], [[1], [3], [7]], "windows"),
        ({"ksize": [2, 2], "global_pooling": True}, [[9]], [[1]], "global"),
    ],
)
def test_max_pool_with_index(attrs, values, positions, kernel):
    check_op("max_pool2d_with_index", {"X": X}, attrs, [F([[values]]), np.int32([[positions]])], ["Out", "Mask"])
    check_op("max_pool2d_with_index", {"X": X}, attrs, F([[values]]), kernel=kernel)


def test_max_pool3d_with_index():
    x, expected = np.stack([X, X + 1], 2), [F([[[[[10], [10], [9]]]]]), np.int32([[[[[10], [12], [16]]]]])]
    check_op("max_pool3d_with_index", {"X": x}, {"ksize": [2, 1, 3]}, expected, ["Out", "Mask"])


def test_unfold():
    columns = F([[[1, 9, 9, 5], [9, 3, 5, 6], [9, 5, 7, 8], [5, 6, 8, 8]]])
    check_op("unfold", {"X": X}, {"kernel_sizes": [2, 2]}, columns, "Y", kernel="copy")
    attrs = {"kernel_sizes": [1, 2], "dilations": [1, 2], "strides": [2, 1]}
    check_op("unfold", {"X": X}, attrs, F([[[1, 7], [3, 8]]]), "Y", kernel="copy")
    check_op("unfold", {"X": X}, attrs | {"paddings": [1, 0, 0, 1]}, F([[[0, 0, 9, 5], [0, 0, 6, 0]]]), "Y")


def test_maxout():
    x = noise(2, 6, 3, 4)
    check_op("maxout", {"X": x}, {"groups": 2}, np.maximum(x[:, ::2], x[:, 1::2]), kernel="reduce")
    check_op("maxout", {"X": x}, {"groups": 4, "axis": -1}, x.max(3, keepdims=True), kernel="reduce")


def test_lrn():
    x, base = F([1, 2, 3, 4]).reshape(1, 4, 1, 1), F([11, 29, 59, 51]).reshape(1, 4, 1, 1)
    attrs = {"n": 3, "k": 1, "alpha": 2, "beta": 0.5}
    check_op("lrn", {"X": x}, attrs, [x / np.sqrt(base), base], ["Out", "MidOut"])
    check_op("lrn", {"X": x.swapaxes(1, 3)}, attrs | {"data_format": "NHWC"}, (x / np.sqrt(base)).swapaxes(1, 3))


def test_refusals():
    assert "too small" in refusal("unfold", {"X": X}, {"kernel_sizes": [4, 1]}, "Y")
    assert "must hold 4 values" in refusal("unfold", {"X": X}, {"kernel_sizes": [1, 1], "paddings": [1, 1]}, "Y")
    assert "multiple of 2" in refusal("maxout", {"X": X}, {"groups": 2})
    assert "must be odd" in refusal("lrn", {"X": X}, {"n": 4})
    assert "fractional" in refusal("max_pool2d_with_index", {"X": X}, {"ksize": [1, 1], "fractional": True})


def test_unfold_takes_an_empty_batch():
    assert run_op("unfold", {"X": noise(0, 2, 3, 4)}, {"kernel_sizes": [2, 2]}, "Y").shape == (0, 8, 6)
