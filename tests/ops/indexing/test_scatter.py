import numpy as np
import pytest

from support import check_op, refusal

X = np.array([[1, 2], [3, 4], [5, 6]])
UPDATES = np.array([[10, 20], [30, 40], [50, 60]])


def test_scatter():
    inputs = {"X": X, "Ids": np.array([2, 0, 2]), "Updates": UPDATES}
    check_op("scatter", inputs, {}, [[30, 40], [3, 4], [50, 60]])
    check_op("scatter", inputs, {"overwrite": False}, [[30, 40], [3, 4], [60, 80]])
    check_op("scatter", {"X": X, "Ids": np.array(1), "Updates": UPDATES[0]}, {}, [[1, 2], [10, 20], [5, 6]])
    assert "but one is 3" in refusal("scatter", inputs | {"Ids": np.array([3])})
    assert "for each id" in refusal("scatter", inputs | {"Updates": UPDATES[:2]})


def test_scatter_nd_add():
    rows = {"X": X, "Index": np.array([[1], [1], [0]]), "Updates": UPDATES}
    check_op("scatter_nd_add", rows, {}, [[51, 62], [43, 64], [5, 6]])
    element = {"X": X, "Index": np.array([2, -1]), "Updates": np.array(4)}
    check_op("scatter_nd_add", element, {}, [[1, 2], [3, 4], [5, 10]])
    assert "must have shape [3, 2]" in refusal("scatter_nd_add", rows | {"Updates": UPDATES[:1]})


@pytest.mark.parametrize(
    ("reduction", "with_self", "without_self"),
    [("assign", 4, 4), ("add", 15, 6), ("mul", 72, 8), ("mean", 5, 3), ("amax", 9, 4), ("amin", 2, 2)],
)
def test_put_along_axis(reduction, with_self, without_self):
    inputs = {"Input": np.array([[1.0, 9.0], [7, 8]]), "Index": np.array([[1, 1]]), "Value": np.array([[2.0, 4.0]])}
    for include_self, result in ((True, with_self), (False, without_self)):
        attrs = {"Axis": 1, "Reduce": reduction, "Include_self": include_self}
        check_op("put_along_axis", inputs, attrs, [[1.0, result], [7, 8]], "Result")


def test_put_along_axis_needs_a_value_for_each_index():
    inputs = {"Input": X, "Index": np.array([[1, 1]]), "Value": np.array([[2]])}
    assert "at least as large" in refusal("put_along_axis", inputs, {"Axis": 1}, "Result")
