"""Reshapes, transposes and shuffles."""

import numpy as np
import pytest

from lite import LoDTensor

from support import check_op, noise, refusal

X = noise(2, 1, 3, 4)


@pytest.mark.parametrize(
    ("op_types", "attrs", "shape"),
    [
        ("reshape reshape2", {"shape": [0, -1, 2]}, (2, 6, 2)),
        ("flatten flatten2", {"axis": 3}, (6, 4)),
        ("flatten flatten2", {"axis": 0}, (1, 24)),
        ("flatten_contiguous_range", {"start_axis": 1, "stop_axis": -2}, (2, 3, 4)),
        ("squeeze squeeze2", {}, (2, 3, 4)),
        ("squeeze squeeze2", {"axes": [0]}, (2, 1, 3, 4)),
        ("unsqueeze unsqueeze2", {"axes": [0, -1]}, (1, 2, 1, 3, 4, 1)),
    ],
)
def test_reshapes(op_types, attrs, shape):
    for op_type in op_types.split():
        check_op(op_type, {"X": X}, attrs, X.reshape(shape), kernel="view")


def test_shapes_from_tensors():
    check_op("reshape2", {"X": X, "Shape": np.array([4, 6])}, {"shape": [24]}, X.reshape(4, 6))
    check_op("reshape2", {"X": X, "ShapeTensor": [np.array([8]), np.array(-1)]}, {}, X.reshape(8, 3))
    check_op("unsqueeze2", {"X": X, "AxesTensor": np.array([1])}, {}, X[:, None])


def test_a_reshape_keeps_the_lod_only_with_the_rows():
    x = LoDTensor(X, [[0, 1, 2]])
    check_op("reshape2", {"X": x}, {"shape": [2, 12]}, LoDTensor(X.reshape(2, 12), x.lod))
    check_op("reshape2", {"X": x}, {"shape": [12, 2]}, X.reshape(12, 2))


@pytest.mark.parametrize("op_type", ["transpose", "transpose2"])
def test_transpose(op_type):
    check_op(op_type, {"X": X}, {"axis": [3, 0, -2, 1]}, np.einsum("abcd->dacb", X), kernel="view")


def check_in_both_formats(op_type, x, attrs, expected):
    check_op(op_type, {"X": x}, attrs, expected, kernel="view")
    x, expected = np.moveaxis(x, 1, -1), np.moveaxis(expected, 1, -1)
    check_op(op_type, {"X": x}, attrs | {"data_format": "NHWC"}, expected, kernel="view")


def test_pixel_shuffle_and_its_inverse():
    deep, wide = noise(2, 8, 3, 2), np.zeros((2, 2, 6, 4), np.float32)
    for channel, row, column in np.ndindex(2, 2, 2):
        wide[:, channel, row::2, column::2] = deep[:, channel * 4 + row * 2 + column]
    check_in_both_formats("pixel_shuffle", deep, {"upscale_factor": 2}, wide)
    check_in_both_formats("pixel_unshuffle", wide, {"downscale_factor": 2}, deep)


def test_channel_shuffles():
    x = noise(2, 6, 2, 3)
    check_in_both_formats("channel_shuffle", x, {"groups": 2}, x[:, [0, 3, 1, 4, 2, 5]])
    check_op("shuffle_channel", {"X": x}, {"group": 3}, x[:, [0, 2, 4, 1, 3, 5]], kernel="view")


@pytest.mark.parametrize(
    ("op_type", "attrs", "message"),
    [
        ("reshape2", {"shape": [5, -1]}, "cannot reshape"),
        ("reshape2", {"shape": [-1, -1]}, "cannot reshape"),
        ("flatten2", {"axis": 5}, "rank 5 or more"),
        ("flatten_contiguous_range", {"start_axis": 2, "stop_axis": 1}, "is after"),
        ("squeeze2", {"axes": [4]}, "out of range"),
        ("unsqueeze2", {"axes": [5]}, "out of range"),
        ("transpose2", {"axis": [0, 1, 1, 2]}, "not an order"),
        ("pixel_shuffle", {"upscale_factor": 2}, "multiple of"),
        ("pixel_unshuffle", {"downscale_factor": 2}, "divide by 2"),
        ("channel_shuffle", {"groups": 2}, "multiple of 2"),
    ],
)
def test_refusals(op_type, attrs, message):
    assert message in refusal(op_type, {"X": X}, attrs)
