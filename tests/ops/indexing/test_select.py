import numpy as np

from lite import LoDTensor

from support import check_op, refusal

REPEATED = np.array([5, 2, 5, 9, 2, 5])


def test_where_index():
    check_op("where_index", {"Condition": np.array([[0.0, 2.0], [-1.0, 0.0]])}, {}, [[0, 1], [1, 0]])
    check_op("where_index", {"Condition": np.zeros((2, 2), bool)}, {}, np.zeros((0, 2), np.int64))


def test_masked_select():
    x = np.array([[1, 2, 3], [4, 5, 6]])
    check_op("masked_select", {"X": x, "Mask": np.array([True, False, True])}, {}, [1, 3, 4, 6], "Y")
    assert "cannot broadcast" in refusal("masked_select", {"X": x, "Mask": np.ones(2, bool)}, {}, "Y")
    assert "must be bool" in refusal("masked_select", {"X": x, "Mask": x}, {}, "Y")


def test_distinct_values_in_order_of_appearance():
    values, (inverse, counts) = [5, 2, 9], (np.array(each, np.int32) for each in ([0, 1, 0, 2, 1, 0], [3, 2, 1]))
    check_op("unique", {"X": REPEATED}, {"dtype": 2}, [values, inverse], ["Out", "Index"])
    check_op("unique_with_counts", {"X": REPEATED}, {"dtype": 2}, [values, inverse, counts], ["Out", "Index", "Count"])


def test_distinct_values_and_slices_in_sorted_order():
    slots = ["Out", "Indices", "Index", "Counts"]
    expected = [[2, 5, 9], [1, 0, 3], [1, 0, 1, 2, 0, 1], [2, 3, 1]]
    check_op("unique", {"X": REPEATED.reshape(2, 3)}, {"is_sorted": True}, expected, slots)
    columns, expected = np.array([[3, 1, 3], [0, 7, 0]]), [[[1, 3], [7, 0]], [1, 0], [1, 0, 1], [1, 2]]
    check_op("unique", {"X": columns}, {"is_sorted": True, "axis": [-1]}, expected, slots)
    assert "only if is_sorted" in refusal("unique", {"X": columns}, {"axis": [0]})
    assert "int32 or int64" in refusal("unique", {"X": columns}, {"dtype": 5})


def test_one_hot():
    ids, codes, lod = np.array([[2], [0]]), np.array([[0, 0, 1], [1, 0, 0]], np.float32), [[0, 2]]
    check_op("one_hot", {"X": LoDTensor(ids, lod)}, {"depth": 3}, LoDTensor(codes, lod))
    check_op("one_hot_v2", {"X": ids, "depth_tensor": np.array([3])}, {}, codes[:, None])
    check_op("one_hot", {"X": ids}, {"depth": 2, "allow_out_of_range": True, "dtype": 3}, [[0, 0], [1, 0]])
    assert "but holds 2" in refusal("one_hot_v2", {"X": ids}, {"depth": 2})
    assert "at least 1" in refusal("one_hot_v2", {"X": ids})
