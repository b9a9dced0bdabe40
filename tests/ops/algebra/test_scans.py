import numpy as np
import pytest

from support import check_op, refusal

X = np.int32([[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({}, [[1, 3, 6], [4, 9, 15]]),
        ({"axis": 0}, [[1, 2, 3], [5, 7, 9]]),
        ({"exclusive": True}, [[0, 1, 3], [0, 4, 9]]),
        ({"reverse": True}, [[6, 5, 3], [15, 11, 6]]),
        ({"exclusive": True, "reverse": True}, [[5, 3, 0], [11, 6, 0]]),
        ({"flatten": True}, [1, 3, 6, 10, 15, 21]),
    ],
)
def test_cumsum(attrs, expected):
    check_op("cumsum", {"X": X}, attrs, np.int32(expected))


def test_other_totals():
    check_op("cumprod", {"X": X}, {"dim": 1}, np.int32([[1, 2, 6], [4, 20, 120]]))
    check_op("cumprod", {"X": X}, {"dim": 0, "exclusive": True}, np.int32([[1, 1, 1], [1, 2, 3]]))
    check_op("logcumsumexp", {"X": np.log([1, 2, 3])}, {}, np.log([1, 3, 6]))
    check_op("cumsum", {"X": np.float32(2)}, {}, np.float32(2))


def test_refusals():
    assert "out of range" in refusal("cumsum", {"X": X}, {"axis": 2})
    assert "not int32" in refusal("logcumsumexp", {"X": X})
