import numpy as np
import pytest

from support import check_op, noise, refusal

BOTH = ["Out", "Indices"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ties_keep_their_order_and_nan_is_the_largest(dtype):
    x = np.array([1, -np.nan, 0.0, 1, -np.inf, -0.0, np.nan, np.inf, -2], dtype)
    for descending, order in ((False, [4, 8, 2, 5, 0, 3, 7, 1, 6]), (True, [1, 6, 7, 0, 3, 2, 5, 8, 4])):
        check_op("argsort", {"X": x}, {"descending": descending}, [x[order], order], BOTH)
        check_op("top_k_v2", {"X": x}, {"largest": descending, "k": 4}, [x[order[:4]], order[:4]], BOTH)


@pytest.mark.parametrize(("length", "k"), [(1, 1), (2, 2), (9, 1), (9, 8), (40, 7), (33, 33)])
def test_the_heap_along_an_inner_axis(length, k):
    x = noise(3, length, 2).round(1)
    order = [[sorted(range(length), key=lambda at, line=line: -line[at])[:k] for line in plane.T] for plane in x]
    order = np.array(order).swapaxes(1, 2)
    expected = [np.take_along_axis(x, order, 1), order]
    check_op("top_k_v2", {"X": x}, {"k": k, "axis": 1}, expected, BOTH, kernel="heap")


def test_k_from_a_tensor_and_a_scalar_input():
    check_op("top_k", {"X": np.array([[3, 9, 5]]), "K": np.array([2])}, {}, [[[9, 5]], [[1, 2]]], BOTH)
    check_op("top_k_v2", {"X": np.float32(3)}, {}, [np.float32(3), 0], BOTH)


@pytest.mark.parametrize("k", [-1, 4])
def test_k_must_fit_the_axis(k):
    assert "has 3 values" in refusal("top_k", {"X": noise(3)}, {"k": k}, BOTH)
