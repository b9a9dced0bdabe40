import math

import numpy as np
import pytest

from lite import LoDTensor, SelectedRows

from support import assert_close, build, check_op, noise, op, refusal, run_op

F = np.float32
X, Y = F([[7, -7], [0, 2]]), F([2, -4])
RESULTS = {
    "add": [[9, -11], [2, -2]],
    "sub": [[5, -3], [-2, 6]],
    "mul": [[14, 28], [0, -8]],
    "div": [[3.5, 1.75], [0, -0.5]],
    "max": [[7, -4], [2, 2]],
    "min": [[2, -7], [0, -4]],
    "pow": [[49, 1 / 2401], [0, 1 / 16]],
    "mod": [[1, -3], [0, -2]],
    "floordiv": [[3, 1], [0, -1]],
    "heaviside": [[1, 0], [2, 1]],
}


@pytest.mark.parametrize("name", RESULTS)
def test_definitions(name):
    check_op(f"elementwise_{name}", {"X": X, "Y": Y}, {}, F(RESULTS[name]))


def test_fmax_and_fmin_pass_over_nan():
    inputs = {"X": F([np.nan, 1, 5]), "Y": F([2, np.nan, 3])}
    check_op("elementwise_fmax", inputs, {}, F([2, 1, 5]))
    check_op("elementwise_fmin", inputs, {}, F([2, 1, 3]))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div", "max", "min", "pow"])
def test_fused_activations(name):
    op_type, plain = f"fusion_elementwise_{name}_activation", F(RESULTS[name])
    check_op(op_type, {"X": X, "Y": Y}, {"act_type": "relu"}, np.maximum(plain, 0))
    check_op(op_type, {"X": X, "Y": Y}, {"act_type": "tanh"}, np.tanh(plain))


def test_a_fused_activation_survives_rewrites():
    ops = [
        op("mul", {"X": "x", "Y": "w"}, "product"),
        op("fusion_elementwise_add_activation", {"X": "product", "Y": "b"}, "positive", act_type="relu"),
        op("scale", "positive", "y", scale=2, bias=1),
    ]
    model = build(ops, {"x": X}, {"w": np.eye(2, dtype=F), "b": Y})
    assert_close(model.run({"x": X})["y"], F([[19, 1], [5, 1]]))


def test_axis_lines_up_the_smaller_operand():
    lod = [[0, 2]]
    check_op("elementwise_add", {"X": LoDTensor(X, lod), "Y": Y}, {"axis": 0}, LoDTensor(F([[9, -5], [-4, -2]]), lod))


def test_integer_division():
    inputs = {"X": np.array([7, -7, 7]), "Y": np.array([2, 2, -2])}
    check_op("elementwise_div", inputs, {}, [3, -3, -3])
    check_op("elementwise_floordiv", inputs, {}, [3, -4, -4])
    check_op("elementwise_mod", inputs, {}, [1, 1, -1])
    check_op("elementwise_floordiv", inputs, {"truncates": True}, [3, -3, -3])
    check_op("elementwise_mod", inputs, {"truncates": True}, [1, -1, 1])


def test_atan2():
    check_op("atan2", {"X1": F([1, -1]), "X2": F([-1, 0])}, {}, F([0.75, -0.5]) * F(math.pi))
    check_op("atan2", {"X1": np.array([1]), "X2": np.array([1])}, {}, [math.pi / 4])


def test_sum():
    check_op("sum", {"X": [X, X * 2, X * 4]}, {}, X * 7, kernel="elementwise")
    check_op("sum", {"X": [X]}, {}, X, kernel="elementwise")
    check_op("sum", {"X": [F([]), X, X]}, {}, X * 2)
    check_op("sum", {"X": [np.arange(3), np.arange(3)]}, {}, [0, 2, 4])


@pytest.mark.parametrize(
    ("attrs", "alpha", "expected"),
    [
        ({}, [0.5], [[-1, -2], [3, -4]]),
        ({"mode": "channel"}, [0.5, 2], [[-1, -2], [3, -16]]),
        ({"mode": "channel", "data_format": "NHWC"}, [0.5, 2], [[-1, -8], [3, -16]]),
        ({"mode": "element"}, [1, 2, 3, 4], [[-2, -8], [3, -32]]),
    ],
)
def test_prelu(attrs, alpha, expected):
    check_op("prelu", {"X": F([[[-2, -4], [3, -8]]]), "Alpha": F(alpha)}, attrs, F([expected]), kernel="elementwise")


def test_scale():
    check_op("scale", {"X": Y}, {"scale": 3, "bias": 1}, F([7, -11]), kernel="elementwise")
    check_op("scale", {"X": Y}, {"scale": 3, "bias": 1, "bias_after_scale": False}, F([9, -9]), kernel="elementwise")
    check_op("scale", {"X": Y, "ScaleTensor": F([0.5])}, {"scale": 3}, F([1, -2]))
    check_op("scale", {"X": np.array([3])}, {"scale": 2.5, "bias": 1.5}, [7])


def test_increment():
    check_op("increment", {"X": F([1])}, {"step": 0.25}, F([1.25]))
    check_op("increment", {"X": np.array([2**60])}, {}, [2**60 + 1])


def test_dropout():
    check_op("dropout", {"X": Y}, {"dropout_prob": 0.25}, F([1.5, -3]))
    check_op("dropout", {"X": Y}, {"dropout_prob": 0.25, "dropout_implementation": "upscale_in_train"}, Y)


@pytest.mark.parametrize("op_type", ["assign", "share_data"])
def test_copies(op_type):
    check_op(op_type, {"X": LoDTensor(X, [[0, 1, 2]])}, {}, LoDTensor(X, [[0, 1, 2]]))
    copy = run_op(op_type, {"X": SelectedRows([4, 1], 9, X)})
    assert (list(copy.rows), copy.height) == ([4, 1], 9)


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("elementwise_add", {"X": X, "Y": noise(3)}, {}, "do not broadcast"),
        ("elementwise_add", {"X": X, "Y": Y}, {"axis": 2}, "does not line up"),
        ("elementwise_add", {"X": X, "Y": np.arange(2)}, {}, "must be float32"),
        ("elementwise_mod", {"X": np.arange(2), "Y": np.arange(2)}, {}, "division by zero"),
        ("fusion_elementwise_add_activation", {"X": X, "Y": Y}, {"act_type": "cube"}, "act_type"),
        ("sum", {"X": [X, Y]}, {}, "must have shape [2, 2]"),
        ("prelu", {"X": X, "Alpha": noise(3)}, {"mode": "channel"}, "must hold 2 values"),
        ("increment", {"X": Y}, {}, "must hold 1 values"),
        ("dropout", {"X": np.arange(2)}, {}, "not int64"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, inputs, attrs)
