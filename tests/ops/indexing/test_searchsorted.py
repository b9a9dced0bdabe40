import numpy as np

from support import check_op, refusal


def test_searchsorted():
    sequences, values = np.array([[1, 3, 5], [2, 2, 8]]), np.array([[3, 9], [2, 0]])
    check_op("searchsorted", {"SortedSequence": sequences, "Values": values}, {}, [[1, 3], [0, 0]])
    attrs = {"right": True, "out_int32": True}
    check_op("searchsorted", {"SortedSequence": sequences[0], "Values": values}, attrs, np.int32([[2, 3], [1, 0]]))
    assert "a row for each" in refusal("searchsorted", {"SortedSequence": sequences, "Values": values[:1]})
