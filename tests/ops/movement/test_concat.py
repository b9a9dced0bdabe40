import numpy as np
import pytest

from lite import LoDTensor

from support import check_op, noise, refusal

X = noise(2, 6, 3)


def test_concat():
    check_op("concat", {"X": [X[:, :1], X[:, 1:]]}, {"axis": -2}, X, kernel="concat")
    check_op("concat", {"X": [X[..., :2], np.zeros(0, np.float32), X[..., 2:]], "AxisTensor": np.array([2])}, {}, X)
    assert "equal in all sizes" in refusal("concat", {"X": [X, X[:, 1:]]})
    assert "must be float32" in refusal("concat", {"X": [X, X.astype(np.int32)]})


def test_concat_joins_lods_along_the_rows():
    parts = [LoDTensor([1, 2, 3], [[0, 2], [0, 1, 3]]), LoDTensor([4], [[0, 1], [0, 1]])]
    check_op("concat", {"X": parts}, {}, LoDTensor([1, 2, 3, 4], [[0, 2, 3], [0, 1, 3, 4]]))
    check_op("concat", {"X": [parts[0], np.array([4])]}, {}, np.array([1, 2, 3, 4]))


def test_split():
    check_op("split", {"X": X}, {"axis": 1, "num": 2}, [X[:, :3], X[:, 3:]], {"Out": 2}, kernel="view")
    check_op("split", {"X": X}, {"axis": -2, "sections": [1, -1, 2]}, [X[:, :1], X[:, 1:4], X[:, 4:]], {"Out": 3})
    inputs = {"X": X, "AxisTensor": np.array([2]), "SectionsTensorList": [np.array([-1]), np.array([1])]}
    check_op("split", inputs, {}, [X[..., :2], X[..., 2:]], {"Out": 2})
    assert "cannot split" in refusal("split", {"X": X}, {"axis": 2, "num": 2}, {"Out": 2})


def test_split_can_cut_flat_runs():
    attrs = {"axis": -1, "sections": [1, 2], "cuts_flat": True}
    check_op("split", {"X": np.arange(6).reshape(2, 3)}, attrs, [[[0], [1]], [[2, 3], [4, 5]]], {"Out": 2})


@pytest.mark.parametrize(("axis", "parts"), [(0, [X[0], X[1]]), (-1, [X[..., 0], X[..., 1], X[..., 2]])])
def test_stack_and_its_inverses(axis, parts):
    check_op("stack", {"X": parts}, {"axis": axis}, X, "Y", kernel="copies")
    check_op("unstack", {"X": X}, {"axis": axis, "num": len(parts)}, parts, {"Y": len(parts)}, kernel="view")
    check_op("unbind", {"X": X}, {"axis": axis}, parts, {"Out": len(parts)}, kernel="view")


def test_scalars_stack_into_a_vector():
    check_op("stack", {"X": [np.array(4), np.array(7)]}, {}, np.array([4, 7]), "Y", kernel="copies")
    check_op("unbind", {"X": np.array([4, 7])}, {}, [4, 7], {"Out": 2}, kernel="view")


def test_a_stack_has_its_first_parts_lod():
    parts = [LoDTensor([1, 2], [[0, 2]]), np.array([3, 4])]
    check_op("stack", {"X": parts}, {"axis": 1}, LoDTensor([[1, 3], [2, 4]], [[0, 2]]), "Y")


def test_stacking_refusals():
    assert "must have shape" in refusal("stack", {"X": [X, X[:1]]}, {}, "Y")
    assert "into 3 single entries" in refusal("unbind", {"X": X}, {}, {"Out": 3})
    assert "num is 3" in refusal("unstack", {"X": X}, {"num": 3}, {"Y": 2})
