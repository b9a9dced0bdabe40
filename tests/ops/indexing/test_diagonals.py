import numpy as np

from support import check_op, refusal

X = np.array([[1, 2, 3], [4, 5, 6]])


def test_diagonal():
    for offset, expected in ((0, [1, 5]), (2, [3]), (-1, [4]), (-5, np.int64([]))):
        check_op("diagonal", {"Input": X}, {"offset": offset}, expected)
    check_op("diagonal", {"Input": np.stack([X, -X], 1)}, {"axis1": -1, "axis2": 0, "offset": -1}, [[2, 6], [-2, -6]])
    assert "must differ" in refusal("diagonal", {"Input": X}, {"axis1": 1, "axis2": -1})


def test_diag_embed():
    check_op("diag_embed", {"Input": X[:, :1]}, {"offset": 1}, [[[0, 1], [0, 0]], [[0, 4], [0, 0]]])
    check_op("diag_embed", {"Input": X[0, :1]}, {"offset": 1, "dim1": 1, "dim2": 0}, [[0, 0], [1, 0]])


def test_diag():
    check_op("diag_v2", {"X": X}, {"offset": 1}, [2, 6])
    check_op("diag_v2", {"X": X[:, 0]}, {"offset": -1, "padding_value": 9}, [[9, 9, 9], [1, 9, 9], [9, 4, 9]])
    assert "rank" in refusal("diag_v2", {"X": X[None]})
