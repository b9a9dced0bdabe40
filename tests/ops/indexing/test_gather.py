import numpy as np
import pytest

from support import check_op, noise, refusal

X = noise(3, 4, 5)
M = np.array([[10, 11, 12], [20, 21, 22]])


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.bool_])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather_along_each_axis(axis, dtype):
    x, index = (X * 2).astype(np.int64).astype(dtype), np.array([2, 0, -1], np.int32)
    entries = np.moveaxis(x, axis, 0)
    expected = np.stack([entries[2], entries[0], entries[len(entries) - 1]], axis)
    check_op("gather", {"X": x, "Index": index}, {"axis": axis}, expected, kernel="rows")
    check_op("index_select", {"X": x, "Index": index}, {"dim": axis}, expected, kernel="rows")


def test_gather_by_a_scalar_a_column_or_nothing():
    check_op("gather", {"X": X, "Index": np.array(1), "Axis": np.array([1])}, {}, X[:, 1], kernel="rows")
    check_op("gather", {"X": X, "Index": np.array([[1], [2]])}, {}, X[1:], kernel="rows")
    check_op("gather", {"X": X, "Index": np.zeros(0, np.int64)}, {}, X[:0])


def test_gather_nd():
    check_op("gather_nd", {"X": X, "Index": np.array([[[2, -1]], [[0, 1]]])}, {}, [[X[2, 3]], [X[0, 1]]], kernel="rows")
    check_op("gather_nd", {"X": X, "Index": np.array([2, 3, 4])}, {}, X[2, 3, 4], kernel="rows")
    check_op("gather_nd", {"X": X, "Index": np.array([[1]])}, {}, X[1:2], kernel="rows")
    check_op("gather_nd", {"X": X, "Index": np.zeros((2, 0), np.int64)}, {}, [X, X])


def test_gathering_element_by_element():
    index = np.array([[2, 2], [1, 0]])
    check_op("index_sample", {"X": M, "Index": index}, {}, [[12, 12], [21, 20]])
    check_op("take_along_axis", {"Input": M, "Index": index}, {"Axis": 1}, [[12, 12], [21, 20]], "Result")
    check_op("take_along_axis", {"Input": M, "Index": np.array([[-1, 0]])}, {"Axis": 0}, [[20, 11]], "Result")


def test_a_quantised_table_is_decoded():
    levels = np.array([[0, 64, 128, 255], [1, 2, 3, 4]], np.uint8).view(np.float32)
    inputs = {"W": np.hstack([np.array([[-1, 1], [0, 256]], np.float32), levels]), "Ids": np.array([[1], [0], [7]])}
    expected = np.array([[1, 2, 3, 4], [-1, -0.5, 0, 127 / 128], [0, 0, 0, 0]], np.float32)
    check_op("lookup_table_dequant", inputs, {"padding_idx": 7}, expected)
    assert "from 0 to 1" in refusal("lookup_table_dequant", inputs)


@pytest.mark.parametrize(
    ("op_type", "index", "attrs", "message"),
    [
        ("gather", [2], {}, "from -2 to 1, but one is 2"),
        ("gather", [-3], {}, "but one is -3"),
        ("gather", [-1], {"from_end": False}, "from 0 to 1"),
        ("gather", [[0, 1]], {}, "a vector or one column"),
        ("index_select", [0.0], {}, "must be int64 or int32"),
        ("gather_nd", [[0, 3]], {}, "from -2 to 1, -3 to 2"),
        ("gather_nd", [0, 0, 0], {}, "longer than the rank"),
        ("index_sample", [[0], [-1]], {}, "from 0 to 2"),
        ("index_sample", [[0]], {}, "must have shape [2, 1]"),
    ],
)
def test_refusals(op_type, index, attrs, message):
    assert message in refusal(op_type, {"X": M, "Index": np.array(index)}, attrs)


def test_indices_along_an_axis_must_fit_the_other_axes():
    inputs = {"Input": M, "Index": np.zeros((3, 1), np.int64)}
    assert "must not be larger" in refusal("take_along_axis", inputs, {"Axis": 1}, "Result")
