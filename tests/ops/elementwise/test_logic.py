import itertools

import numpy as np
import pytest

from support import assert_close, build, check_op, noise, op, outputs_of, refusal

F = np.float32
# The C kernels work in blocks of 128.
LENGTHS = [1, 127, 128, 129, 300]
CAST_TYPES = ["bool", "uint8", "int32", "int64", "float32"]


def truths(text):
    return np.array([digit == "1" for digit in text])


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
@pytest.mark.parametrize(
    ("op_type", "expected"),
    [
        ("less_than", "100"),
        ("less_equal", "110"),
        ("equal", "010"),
        ("not_equal", "101"),
        ("greater_equal", "011"),
        ("greater_than", "001"),
    ],
)
def test_comparisons(op_type, expected, dtype):
    x = np.array([-1, 2, 3], dtype)
    check_op(op_type, {"X": x, "Y": x[1:2]}, {}, truths(expected), kernel="relate")
    if dtype is np.float32:
        check_op(op_type, {"X": F([np.nan]), "Y": F([np.nan])}, {}, [op_type == "not_equal"], kernel="relate")


def test_equality_of_floats_has_a_tolerance_and_of_integers_none():
    x, y = F([1e-8, 1.0000001e-8, np.inf, np.inf]), F([0, 0, np.inf, -np.inf])
    check_op("equal", {"X": x, "Y": y}, {}, truths("1010"), kernel="relate")
    tiny = {"X": F([1e-9, 1e-15, 9.999999e-16, 0]), "Y": F([0])}
    check_op("equal", tiny, {"narrow": True}, truths("0011"), kernel="relate")
    check_op("not_equal", tiny, {"narrow": True}, truths("1100"), kernel="relate")
    check_op("equal", {"X": np.array([2**60]), "Y": np.array([2**60 + 1])}, {}, [False], kernel="relate")


@pytest.mark.parametrize("family", ["logical", "bitwise"])
@pytest.mark.parametrize(("name", "expected"), [("and", "0001"), ("or", "0111"), ("xor", "0110")])
def test_connectives(family, name, expected):
    check_op(f"{family}_{name}", {"X": truths("0011"), "Y": truths("0101")}, {}, truths(expected), kernel="relate")
    wanted = np.array([int(expected, 2)]) if family == "bitwise" else [name != "xor"]
    check_op(f"{family}_{name}", {"X": np.array([0b0011]), "Y": np.array([0b0101])}, {}, wanted)


def test_negation():
    check_op("logical_not", {"X": truths("01")}, {}, truths("10"), kernel="relate")
    check_op("logical_not", {"X": F([0, 0.5])}, {}, truths("10"))
    check_op("bitwise_not", {"X": truths("01")}, {}, truths("10"))
    check_op("bitwise_not", {"X": np.int32([0, 5])}, {}, np.int32([-1, -6]))


@pytest.mark.parametrize(
    ("name", "each", "whole"), [("isfinite", "100", "0"), ("isinf", "010", "1"), ("isnan", "001", "1")]
)
def test_tests_of_floats(name, each, whole):
    x = F([1, -np.inf, np.nan])
    check_op(f"{name}_v2", {"X": x}, {}, truths(each))
    check_op(name, {"X": x}, {}, truths(whole))
    check_op(name, {"X": x[:1]}, {}, ~truths(whole))


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_blocks_and_broadcasting(length, dtype):
    x, y = (noise(length) * 9).astype(dtype), np.array([[-3], [4]], dtype)
    check_op("greater_than", {"X": x, "Y": y}, {}, x > y, kernel="relate")
    check_op("where", {"Condition": x > y, "X": x, "Y": y[1]}, {}, np.where(x > y, x, dtype(4)), kernel="choose")
    check_op("where", {"Condition": x > 0, "X": x, "Y": -x}, {}, np.abs(x), kernel="choose")


def test_operands_in_different_layouts():
    feeds = {"x": noise(5, 7), "y": noise(7, 5)}
    ops = [
        op("transpose2", "x", "t", axis=[1, 0]),
        op("less_than", {"X": "t", "Y": "y"}, "less"),
        op("where", {"Condition": "less", "X": "y", "Y": "t"}, "larger"),
        op("cast", "larger", "z", out_dtype="int64"),
    ]
    assert_close(outputs_of(build(ops, feeds), feeds)["z"], np.maximum(feeds["x"].T, feeds["y"]).astype(np.int64))


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(CAST_TYPES, 2)))
def test_casts(source, target):
    values = [0, 1] if "bool" in (source, target) else [0, 1, 200]
    x, expected = np.array(values * 70, source), np.array(values * 70, target)
    check_op("cast", {"X": x}, {"out_dtype": target}, expected, kernel="cast")


def test_casts_truncate_and_wrap():
    check_op("cast", {"X": F([-1.9, 0.5, 2.9])}, {"out_dtype": 3}, [-1, 0, 2], kernel="cast")
    check_op("cast", {"X": F([0.25, -0.0, np.nan])}, {"out_dtype": 0}, truths("101"), kernel="cast")
    check_op("cast", {"X": np.array([2**32 + 5, -1])}, {"out_dtype": 2}, np.int32([5, -1]), kernel="cast")
    check_op("cast", {"X": F([1.5])}, {"out_dtype": "float16"}, np.float16([1.5]))
    check_op("cast", {"X": F([1.5])}, {"out_dtype": "float32"}, F([1.5]), kernel="view")


def test_refusals():
    assert "must be float32" in refusal("less_than", {"X": F([1]), "Y": np.array([1])})
    assert "not float32" in refusal("bitwise_and", {"X": F([1]), "Y": F([1])})
    assert "not float32" in refusal("bitwise_not", {"X": F([1])})
    assert "must be bool" in refusal("where", {"Condition": F([1]), "X": F([1]), "Y": F([1])})
    assert "do not broadcast" in refusal("where", {"Condition": truths("01"), "X": noise(3), "Y": noise(3)})
    assert "out_dtype" in refusal("cast", {"X": F([1])}, {"out_dtype": 23})
