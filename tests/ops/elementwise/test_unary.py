import math

import numpy as np
import pytest

from lite import LoDTensor

from support import check_op, refusal

F = np.float32
ANYWHERE = [-4.0, -1.25, -0.25, 0.0, 0.125, 0.75, 2.5, 7.0]
POSITIVE = [0.01, 0.5, 1.0, 3.0, 40.0]
INSIDE_ONE = [-0.9, -0.3, 0.0, 0.6]


def clamp(x, low, high):
    return min(max(x, low), high)


def logistic(x):
    return 1 / (1 + math.exp(-x))


def softplus(x):
    return math.log(1 + math.exp(x))


IN_C = [
    ("relu", {}, lambda x: max(x, 0)),
    ("relu6", {}, lambda x: clamp(x, 0, 6)),
    ("relu6", {"threshold": 2}, lambda x: clamp(x, 0, 2)),
    ("relu_clipped", {"Relu_clipped_coef": 1.5}, lambda x: clamp(x, 0, 1.5)),
    ("brelu", {"t_min": -1, "t_max": 2}, lambda x: clamp(x, -1, 2)),
    ("clip", {"min": -1, "max": 2}, lambda x: clamp(x, -1, 2)),
    ("leaky_relu", {"alpha": 1.5}, lambda x: x if x > 0 else 1.5 * x),
    ("hard_sigmoid", {}, lambda x: clamp(x / 5 + 0.5, 0, 1)),
    ("hard_swish", {}, lambda x: x * clamp(x + 3, 0, 6) / 6),
    ("hard_swish", {"threshold": 5, "scale": 4, "offset": 2}, lambda x: x * clamp(x + 2, 0, 5) / 4),
    ("hard_swish", {"threshold": -1}, lambda x: -x / 6),
    ("swish", {"beta": 2}, lambda x: x * logistic(2 * x)),
    ("silu", {}, lambda x: x * logistic(x)),
    ("sigmoid", {}, logistic),
    ("gelu", {}, lambda x: x / 2 * math.erfc(-x / math.sqrt(2))),
    ("gelu", {"approximate": True}, lambda x: x * logistic(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
    ("tanh", {}, math.tanh),
    ("erf", {}, math.erf),
    ("exp", {}, math.exp),
    ("abs", {}, abs),
    ("square", {}, lambda x: x * x),
    ("pow", {"factor": 2}, lambda x: x * x),
    ("elu", {"alpha": 0.3}, lambda x: x if x > 0 else 0.3 * math.expm1(x)),
    ("celu", {"alpha": 0.4}, lambda x: x if x > 0 else 0.4 * math.expm1(x / 0.4)),
    ("selu", {"scale": 1.2, "alpha": 0.7}, lambda x: 1.2 * (x if x > 0 else 0.7 * math.expm1(x))),
    ("softplus", {}, softplus),
    ("softplus", {"beta": 2, "threshold": 1}, lambda x: x if 2 * x > 1 else softplus(2 * x) / 2),
    ("mish", {}, lambda x: x * math.tanh(softplus(x))),
    ("mish", {"threshold": 0.5}, lambda x: x * math.tanh(x if x > 0.5 else softplus(x))),
]
IN_NUMPY = [
    *((name, {}, getattr(math, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "atan", "asinh", "expm1")),
    *((name, {}, getattr(math, name)) for name in ("floor", "ceil", "trunc")),
    ("negative", {}, lambda x: -x),
    ("sign", {}, lambda x: x and x / abs(x)),
    ("pow", {"factor": 3}, lambda x: x**3),
    ("logsigmoid", {}, lambda x: math.log(logistic(x))),
    ("softsign", {}, lambda x: x / (1 + abs(x))),
    ("soft_relu", {"threshold": 2}, lambda x: softplus(clamp(x, -2, 2))),
    ("stanh", {"scale_a": 0.5, "scale_b": 2}, lambda x: 2 * math.tanh(x / 2)),
    ("tanh_shrink", {}, lambda x: x - math.tanh(x)),
    ("hard_shrink", {"threshold": 0.75}, lambda x: x if abs(x) > 0.75 else 0),
    ("softshrink", {"lambda": 1}, lambda x: x - 1 if x > 1 else x + 1 if x < -1 else 0),
    ("thresholded_relu", {"threshold": 0.75}, lambda x: x if x > 0.75 else 0),
]


@pytest.mark.parametrize(
    ("op_type", "attrs", "formula", "points", "kernel"),
    [
        *((*row, ANYWHERE, "elementwise") for row in IN_C),
        *((*row, ANYWHERE, None) for row in IN_NUMPY),
        *((name, {}, getattr(math, name), POSITIVE, "elementwise") for name in ("log", "sqrt")),
        *((name, {}, getattr(math, name), POSITIVE, None) for name in ("log2", "log10", "log1p")),
        *((name, {}, getattr(math, name), INSIDE_ONE, None) for name in ("asin", "acos", "atanh")),
        ("rsqrt", {}, lambda x: x**-0.5, POSITIVE, "elementwise"),
        ("reciprocal", {}, lambda x: 1 / x, POSITIVE, "elementwise"),
        ("acosh", {}, math.acosh, POSITIVE[2:], None),
        ("logit", {"eps": 0.1}, lambda x: math.log(clamp(x, 0.1, 0.9) / clamp(1 - x, 0.1, 0.9)), POSITIVE, None),
    ],
)
def test_definitions(op_type, attrs, formula, points, kernel):
    lod = [[0, 1, len(points)]]
    expected = LoDTensor(F([formula(x) for x in points]), lod)
    check_op(op_type, {"X": LoDTensor(F(points), lod)}, attrs, expected, kernel=kernel)


def test_rounding_of_halves():
    x = F([-2.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 8388609])
    check_op("round", {"X": x}, {}, F([-3, -1, 0, 1, 2, 3, 8388609]), tolerance=0)
    check_op("round", {"X": x}, {"halves_to_even": True}, F([-2, 0, 0, 0, 2, 2, 8388609]), tolerance=0)
    check_op("round", {"X": F([1.26, -3.14])}, {"decimals": 1}, F([1.3, -3.1]))


def test_logarithms_are_exact_at_powers_of_their_base():
    check_op("log2", {"X": F(2.0 ** np.arange(-20, 20))}, {}, F(np.arange(-20, 20)), tolerance=0)
    check_op("log10", {"X": F(10.0 ** np.arange(10))}, {}, F(np.arange(10)), tolerance=0)


def test_integers():
    large = 2**60 + 1
    x = np.array([-3, 0, large])
    for op_type in ("floor", "ceil", "trunc", "round"):
        check_op(op_type, {"X": x}, {}, x)
    check_op("relu", {"X": x}, {}, [0, 0, large])
    check_op("sign", {"X": x}, {}, [-1, 0, 1])
    check_op("clip", {"X": x}, {"min": -1}, [-1, 0, large])
    check_op("pow", {"X": x[:2]}, {"factor": 3}, [-27, 0])
    check_op("log", {"X": np.array([1, 4])}, {}, F([0, math.log(4)]))


def test_parameters_from_tensors():
    check_op("clip", {"X": F([-2, 0, 2]), "Min": F([-1]), "Max": F([1])}, {"min": 5, "max": 6}, F([-1, 0, 1]))
    check_op("pow", {"X": F([4, 9]), "FactorTensor": F([0.5])}, {}, F([2, 3]))


def test_refusals():
    assert "not int64" in refusal("sigmoid", {"X": np.arange(3)})
    assert "must not be above max" in refusal("clip", {"X": F([1])}, {"min": 2, "max": 1})
    assert "must hold 1 values" in refusal("pow", {"X": F([1]), "FactorTensor": F([1, 2])})
    assert "unknown attribute" in refusal("elu", {"X": F([1])}, {"beta": 1})
