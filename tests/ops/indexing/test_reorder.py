"""Flips, rolls, shifts, grids, repeats and crops."""

import numpy as np
import pytest

from support import check_op, noise, refusal

X = np.array([[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "expected"),
    [
        ("flip", {}, {"axis": [0, -1]}, [[6, 5, 4], [3, 2, 1]]),
        ("reverse", {}, {"axis": [1]}, [[3, 2, 1], [6, 5, 4]]),
        ("roll", {}, {"shifts": [2]}, [[5, 6, 1], [2, 3, 4]]),
        ("roll", {}, {"shifts": [1, -4], "axis": [0, 1]}, [[5, 6, 4], [2, 3, 1]]),
        ("roll", {"ShiftsTensor": np.array([1, 2])}, {"axis": [1, -1]}, X),
        ("repeat_interleave", {}, {"Repeats": 2, "dim": -1}, [[1, 1, 2, 2, 3, 3], [4, 4, 5, 5, 6, 6]]),
        ("repeat_interleave", {"RepeatsTensor": np.array([0, 2])}, {}, [[4, 5, 6], [4, 5, 6]]),
        ("crop", {}, {"offsets": [1, 1], "shape": [1, 2]}, [[5, 6]]),
        ("crop", {"Y": np.zeros((2, 1)), "Offsets": np.array([0, 2])}, {}, [[3], [6]]),
        ("crop_tensor", {}, {"offsets": [0, 1], "shape": [1, -1]}, [[2, 3]]),
        ("crop_tensor", {"Shape": np.array([1, 1]), "OffsetsTensor": [np.array([1]), np.array([0])]}, {}, [[4]]),
    ],
)
def test_results(op_type, inputs, attrs, expected):
    check_op(op_type, {"X": X, **inputs}, attrs, expected)


def test_flips_of_floats_past_the_vector_widths():
    x = noise(5, 19, 6)
    check_op("flip", {"X": x}, {"axis": [1]}, x[:, ::-1], kernel="copy")
    check_op("flip", {"X": x}, {"axis": [0, 2]}, x[::-1, :, ::-1], kernel="copy")


@pytest.mark.parametrize("frames", [1, 3])
def test_temporal_shift(frames):
    x = noise(2 * frames, 5, 2, 3)
    expected = x.copy()
    for at in range(len(x)):
        expected[at, 0] = x[at - 1, 0] if at % frames else 0
        expected[at, 1] = x[at + 1, 1] if (at + 1) % frames else 0
    check_op("temporal_shift", {"X": x}, {"seg_num": frames}, expected, kernel="copies")
    x, expected = np.moveaxis(x, 1, -1), np.moveaxis(expected, 1, -1)
    check_op("temporal_shift", {"X": x}, {"seg_num": frames, "data_format": "NHWC"}, expected, kernel="copies")


def test_meshgrid():
    expected = [[[1, 1, 1], [4, 4, 4]], [[1, 2, 3], [1, 2, 3]]]
    check_op("meshgrid", {"X": [X[:, 0], X[0]]}, {}, expected, {"Out": 2}, kernel="copies")


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("flip", {}, {"axis": [2]}, "out of range"),
        ("roll", {}, {"shifts": [1, 2]}, "one value for each"),
        ("repeat_interleave", {"RepeatsTensor": np.array([1])}, {}, "must hold 2 values"),
        ("repeat_interleave", {"RepeatsTensor": np.array([2, -1])}, {}, "must not be negative"),
        ("crop", {}, {"offsets": [0, 2], "shape": [1, 2]}, "cannot cut"),
        ("crop_tensor", {}, {"shape": [1]}, "cannot cut"),
        ("meshgrid", {}, {}, "rank 0 or 1"),
        ("temporal_shift", {"X": noise(3, 4, 1, 1)}, {"seg_num": 2}, "multiple of 2"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, {"X": X, **inputs}, attrs)
