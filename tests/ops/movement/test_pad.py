import numpy as np
import pytest

from support import check_op, noise, refusal

X = noise(2, 2, 3, 4)
# For each mode, the rows and columns of X that a padding of 1, 2 (rows) and 2, 1 (columns) shows.
SOURCES = {
    "reflect": ([1, 0, 1, 2, 1, 0], [2, 1, 0, 1, 2, 3, 2]),
    "edge": ([0, 0, 1, 2, 2, 2], [0, 0, 0, 1, 2, 3, 3]),
    "circular": ([2, 0, 1, 2, 0, 1], [2, 3, 0, 1, 2, 3, 0]),
}


def padded(mode):
    if mode == "constant":
        result = np.full((2, 2, 6, 7), 0.5, np.float32)
        result[:, :, 1:4, 2:6] = X
        return result
    rows, columns = SOURCES[mode]
    return X[:, :, rows][..., columns]


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_pad2d(mode):
    attrs = {"mode": mode, "pad_value": 0.5}
    check_op("pad2d", {"X": X}, attrs | {"paddings": [1, 2, 2, 1]}, padded(mode), kernel="copies")
    inputs = {"X": np.moveaxis(X, 1, -1), "Paddings": np.array([1, 2, 2, 1])}
    check_op("pad2d", inputs, attrs | {"data_format": "NHWC"}, np.moveaxis(padded(mode), 1, -1), kernel="copies")


@pytest.mark.parametrize("mode", ["constant", *SOURCES])
def test_pad3d(mode):
    attrs = {"mode": mode.replace("edge", "replicate"), "value": 0.5, "paddings": [2, 1, 1, 2, 0, 0]}
    check_op("pad3d", {"X": X[:, :, None]}, attrs, padded(mode)[:, :, None], kernel="copies")


def test_pad():
    attrs = {"paddings": [1, 0, 0, 1], "pad_value": -1.0}
    check_op("pad", {"X": np.array([[1, 2]])}, attrs, np.array([[-1, -1, -1], [1, 2, -1]]), kernel="copies")


def test_triangles():
    x = np.arange(1, 7).reshape(2, 3)
    check_op("tril_triu", {"X": x}, {}, np.array([[1, 0, 0], [4, 5, 0]]))
    check_op("tril_triu", {"X": x}, {"lower": False, "diagonal": 1}, np.array([[0, 2, 3], [0, 0, 6]]))
    assert "rank 2 or more" in refusal("tril_triu", {"X": x[0]})


@pytest.mark.parametrize(
    ("op_type", "attrs", "message"),
    [
        ("pad", {"paddings": [1, 1]}, "must hold 8 values"),
        ("pad2d", {"paddings": [0, -1, 0, 0]}, "must not be negative"),
        ("pad2d", {"paddings": [3, 0, 0, 0], "mode": "reflect"}, "too small to reflect"),
        ("pad3d", {"paddings": [0] * 6}, "must have rank 5"),
    ],
)
def test_refusals(op_type, attrs, message):
    assert message in refusal(op_type, {"X": X}, attrs)
