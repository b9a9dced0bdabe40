import numpy as np
import pytest

from support import check_op, noise, refusal

X = noise(3, 5, 4)


def bounds(axes, starts, ends, **attrs):
    return {"axes": axes, "starts": starts, "ends": ends, **attrs}


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        (bounds([0, -1], [1, -3], [99, -1]), X[1:, :, 1:3]),
        (bounds([1], [-1], [0], decrease_axis=[1]), X[:, 4]),
        (bounds([1], [3], [1]), X[:, :0]),
        (bounds([0, 1, 2], [1, 1, 1], [2, 2, 2], decrease_axis=[0, 1, 2]), X[1, 1, 1]),
        (bounds([0, 1, 2], [1, 1, 1], [2, 2, 2], decrease_axis=[0, 1, 2], min_rank=1), X[1, 1, 1:2]),
    ],
)
def test_slice(attrs, expected):
    check_op("slice", {"Input": X}, attrs, expected)


@pytest.mark.parametrize(
    ("start", "end", "step", "flags", "taken"),
    [
        (0, 5, 2, {}, [0, 2, 4]),
        (9, -100, -2, {}, [4, 2, 0]),
        (9, -100, -2, {"stops_before_first": True}, [4, 2]),
        (3, -1, -1, {}, []),
        (3, -1, -1, {"minus_one_is_before_start": True, "stops_before_first": True}, [3, 2, 1, 0]),
    ],
)
def test_strided_slice(start, end, step, flags, taken):
    attrs = bounds([1], [start], [end], strides=[step], **flags)
    check_op("strided_slice", {"Input": X}, attrs, X[:, taken], kernel="view" if taken else None)


def test_bounds_from_tensors():
    inputs = {"Input": X, "StartsTensor": np.array([1, 0]), "EndsTensorList": [np.array([3]), np.array(3)]}
    check_op("slice", inputs, {"axes": [0, 2]}, X[1:3, :, :3], kernel="view")
    check_op("strided_slice", inputs | {"StridesTensor": np.array([1, 2])}, {"axes": [0, 2]}, X[1:3, :, :3:2])


@pytest.mark.parametrize(
    ("attrs", "value", "index"),
    [
        (bounds([1], [1], [4], steps=[2]), noise(2, 1), np.s_[:, 1:4:2]),
        (bounds([1, 2], [-1, 3], [-9, 0], steps=[-1, -1]), noise(3, 5, 3), np.s_[:, ::-1, 3:0:-1]),
        (bounds([1], [2], [3], decrease_axes=[1]), noise(1, 3, 4), np.s_[:, 2]),
        (bounds([0], [0], [2], none_axes=[1]), noise(2, 1, 5, 1), np.s_[:2, None]),
        (bounds([0], [2], [2]), noise(1), np.s_[2:2]),
    ],
)
def test_set_value(attrs, value, index):
    expected = X.copy()
    expected[index] = value
    check_op("set_value", {"Input": X, "ValueTensor": value}, attrs, expected, kernel="copies")
    constants = {"shape": list(value.shape), "fp32_values": value.ravel().tolist()}
    check_op("set_value", {"Input": X}, attrs | constants, expected, kernel="copies")


def test_set_value_keeps_large_integers_exact():
    check_op("set_value", {"Input": np.array([1, 2])}, bounds([0], [1], [2], values=[2**62 + 1]), [1, 2**62 + 1])


@pytest.mark.parametrize(
    ("op_type", "attrs", "message"),
    [
        ("slice", bounds([0, 1], [0], [1]), "each need a start"),
        ("slice", bounds([0], [7], [8], decrease_axis=[0]), "out of range"),
        ("strided_slice", bounds([0], [0], [1], strides=[0]), "other than 0"),
        ("set_value", bounds([0], [0], [1], values=[1, 2, 3]), "cannot broadcast"),
        ("set_value", bounds([0], [0], [1], values=[1, 2, 3], shape=[4]), "do not fill"),
    ],
)
def test_refusals(op_type, attrs, message):
    assert message in refusal(op_type, {"Input": X}, attrs)
