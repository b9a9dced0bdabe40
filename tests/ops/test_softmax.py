import numpy as np
import pytest

from support import check_op, noise, refusal

F = np.float32


def test_definitions():
    shares = F([[0.25, 0.5], [0.75, 0.5]])
    x = np.log(shares) + F([3, -2])
    check_op("softmax", {"X": x}, {"axis": 0}, shares, kernel="rows")
    check_op("log_softmax", {"X": x}, {"axis": 0}, np.log(shares), kernel="rows")
    check_op("softmax", {"X": F(5)}, {}, F(1))
    check_op("log_softmax", {"X": F(5)}, {}, F(0))


def test_exponents_are_clamped():
    check_op("log_softmax", {"X": F([1000, 0, -np.inf])}, {}, F([0, -64, -64]), kernel="rows")


@pytest.mark.parametrize("length", [1, 3, 4, 7, 8, 9, 16, 17, 33, 700])
def test_log_softmax_of_rows(length):
    x = 3 * noise(5, length)
    check_op("log_softmax", {"X": x}, {}, x - np.log(np.exp(x).sum(1, keepdims=True)), kernel="rows")


@pytest.mark.parametrize("op_type", ["softmax", "log_softmax"])
def test_refusals(op_type):
    assert "out of range" in refusal(op_type, {"X": noise(2)}, {"axis": 1})
    assert "not int64" in refusal(op_type, {"X": np.arange(2)})
