import numpy as np
import pytest

from support import check_op, refusal

X = np.array([[1], [2]], np.int32)
WIDE = [[1, 1, 1], [2, 2, 2]]
TILED = [[1, 1], [2, 2], [1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "expected"),
    [
        ("tile", {}, {"repeat_times": [3]}, WIDE),
        ("tile", {"RepeatTimes": np.array([2, 2, 2])}, {}, [TILED, TILED]),
        ("tile", {"repeat_times_tensor": [np.array([1]), np.array([1])]}, {"repeat_times": [-1, -1]}, X),
        ("expand", {}, {"expand_times": [2, 2]}, TILED),
        ("expand", {"ExpandTimes": np.array([1, 3])}, {}, WIDE),
        ("expand_as", {"target_tensor": np.zeros((4, 2))}, {}, TILED),
        ("expand_v2", {}, {"shape": [2, -1, 3]}, [WIDE, WIDE]),
        ("expand_v2", {"Shape": np.array([2, 3])}, {}, WIDE),
        ("expand_as_v2", {}, {"target_shape": [2, 3]}, WIDE),
        ("expand_as_v2", {"Y": np.zeros((2, 3))}, {"target_shape": [-1, 3]}, WIDE),
    ],
)
def test_repeats(op_type, inputs, attrs, expected):
    check_op(op_type, {"X": X, **inputs}, attrs, np.array(expected, np.int32), kernel="copy")


def test_scalars_and_empty_results():
    check_op("expand_v2", {"X": np.array(True)}, {"shape": [2]}, np.array([True, True]), kernel="copy")
    check_op("expand_v2", {"X": X}, {"shape": [2, 0]}, np.zeros((2, 0), np.int32))


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("tile", {}, {"repeat_times": [-1]}, "negative"),
        ("expand", {}, {"expand_times": [2]}, "must have rank 1"),
        ("expand_as", {"target_tensor": np.zeros((3, 2))}, {}, "multiples"),
        ("expand_v2", {}, {"shape": [4, 1]}, "cannot broadcast"),
        ("expand_v2", {}, {"shape": [-1, 2, 1]}, "cannot broadcast"),
        ("expand_as_v2", {}, {"target_shape": [2]}, "cannot broadcast"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, {"X": X, **inputs}, attrs)
