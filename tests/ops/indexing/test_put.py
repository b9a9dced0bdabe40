import numpy as np

from support import check_op, refusal

X = np.array([[1, 2], [3, 4], [5, 6]])


def put(indices, value):
    return {"x": X, "indices": list(map(np.array, indices)), "value": np.array(value)}


def test_index_put():
    check_op("index_put", put([[2, -3]], [7, 8]), {}, [[7, 8], [3, 4], [7, 8]], "out")
    check_op("index_put", put([[1, 1, 0], [1]], [7, 8, 9]), {}, [[1, 9], [3, 8], [5, 6]], "out")
    check_op("index_put", put([[1, 1], [0, 0]], 10), {"accumulate": True}, [[1, 2], [23, 4], [5, 6]], "out")
    check_op("index_put", put([X > 3], [0]), {}, [[1, 2], [3, 0], [0, 0]], "out")
    check_op("index_put", put([[True, False, True], 0], [7, 8]), {}, [[7, 2], [3, 4], [8, 6]], "out")


def test_index_put_refuses():
    assert "from -3 to 2" in refusal("index_put", put([[3]], 0), outputs="out")
    assert "does not broadcast" in refusal("index_put", put([[0]], [1, 2, 3]), outputs="out")
    assert "address 3 axes" in refusal("index_put", put([0, 0, 0], 0), outputs="out")
    assert "must have shape [3]" in refusal("index_put", put([[True]], 0), outputs="out")


def test_index_add():
    inputs = {"X": X, "Index": np.array([1, 1]), "AddValue": X * 10}
    check_op("index_add", inputs, {"axis": -1}, [[1, 32], [3, 74], [5, 116]])
    assert "must have shape [2, 2]" in refusal("index_add", inputs)
