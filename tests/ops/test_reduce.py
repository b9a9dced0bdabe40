import numpy as np
import pytest

from support import assert_close, build, check_op, noise, op, outputs_of, refusal

F = np.float32
X = F([[1, 5, 3], [4, 2, 0]])


@pytest.mark.parametrize(
    ("name", "rows", "whole"),
    [
        ("sum", [9, 6], 15),
        ("mean", [3, 2], 2.5),
        ("prod", [15, 0], 0),
        ("max", [5, 4], 5),
        ("amax", [5, 4], 5),
        ("min", [1, 0], 0),
        ("amin", [1, 0], 0),
        ("all", [True, False], False),
        ("any", [True, True], True),
    ],
)
def test_reductions(name, rows, whole):
    x = X > 0 if name in ("all", "any") else X
    check_op(f"reduce_{name}", {"X": x}, {"dim": [-1]}, np.array(rows, x.dtype))
    check_op(f"reduce_{name}", {"X": x}, {"reduce_all": True}, np.array(whole, x.dtype))
    check_op(f"reduce_{name}", {"X": x}, {"dim": [], "min_rank": 1}, np.array([whole], x.dtype))
    check_op(f"reduce_{name}", {"X": x}, {"dim": [0, 1], "keep_dim": True}, np.array([[whole]], x.dtype))


def test_mean():
    check_op("mean", {"X": X}, {}, F(2.5), kernel="reduce")
    check_op("mean", {"X": X}, {"min_rank": 1}, F([2.5]), kernel="reduce")


def test_sums_of_int32_widen():
    check_op("reduce_sum", {"X": np.int32([2**30] * 4)}, {}, np.int64(2**32))


def test_positions_of_extremes():
    check_op("arg_max", {"X": X}, {}, [1, 0], kernel="arg_extreme")
    check_op(
        "arg_min", {"X": X}, {"axis": 0, "keepdims": True, "dtype": 2}, np.int32([[0, 1, 1]]), kernel="arg_extreme"
    )
    check_op("arg_min", {"X": X}, {"flatten": True}, 5, kernel="arg_extreme")
    check_op("arg_max", {"X": F(3)}, {}, 0, kernel="arg_extreme")
    check_op("arg_max", {"X": np.array([1, 7, 7])}, {"min_rank": 1}, [1])


@pytest.mark.parametrize("length", [1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 200])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_first_extreme_wins_and_nan_never_does(length, axis):
    x = np.round(noise(3, 19, length))
    x[0, 3], x[1, 2] = -np.inf, np.inf
    x[2, 5, length // 2 :: 3] = np.nan
    low, high = (np.where(np.isnan(x), bound, x) for bound in (-np.inf, np.inf))
    check_op("arg_max", {"X": x}, {"axis": axis}, low.argmax(axis), kernel="arg_extreme")
    check_op("arg_min", {"X": x}, {"axis": axis, "dtype": 2}, np.int32(high.argmin(axis)), kernel="arg_extreme")


@pytest.mark.parametrize("attrs", [{"axis": 0}, {"axis": 1}, {"axis": 2}, {"flatten": True}])
def test_positions_do_not_depend_on_the_layout(attrs):
    feeds = {"x": np.round(noise(4, 5, 6))}
    ops = [op("transpose2", "x", "t", axis=[2, 0, 1]), op("flip", "t", "f", axis=[1]), op("arg_max", "f", "y", **attrs)]
    expected = feeds["x"].transpose(2, 0, 1)[:, ::-1].argmax(attrs.get("axis"))
    assert_close(outputs_of(build(ops, feeds), feeds)["y"], np.asarray(expected))


def test_refusals():
    assert "out of range" in refusal("reduce_sum", {"X": X}, {"dim": [2]})
    assert "is empty" in refusal("reduce_max", {"X": noise(0, 2)})
    assert "is empty" in refusal("arg_max", {"X": noise(2, 0)})
    assert "int32 or int64" in refusal("arg_min", {"X": X}, {"dtype": 5})
