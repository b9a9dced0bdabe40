import math

import numpy as np
import pytest

from support import check_op, noise, refusal

F = np.float32
X = F([[3, -4], [0, 12]])


@pytest.mark.parametrize(
    ("order", "expected"), [(2, [5, 12]), (1, [7, 12]), (0, [2, 1]), (math.inf, [4, 12]), (-math.inf, [3, 0])]
)
def test_p_norm(order, expected):
    check_op("p_norm", {"X": X}, {"porder": order}, F(expected), kernel="reduce" if order == 2 else None)


def test_norms_of_everything():
    check_op("p_norm", {"X": X}, {"asvector": True, "keepdim": True}, F([[13]]), kernel="reduce")
    check_op("frobenius_norm", {"X": X}, {"dim": [0, 1]}, F(13), kernel="reduce")


def test_normalising():
    check_op("norm", {"X": X}, {}, F([[0.6, -0.8], [0, 1]]), kernel="reduce")
    expected = [F([[0.6], [0]]), F([[5], [4]])]
    check_op("norm", {"X": X[:, :1]}, {"epsilon": 16}, expected, ["Out", "Norm"], kernel="reduce")


def test_logsumexp_does_not_overflow():
    x = F([[1000, 1000], [-np.inf, -np.inf]])
    check_op("logsumexp", {"X": x}, {"axis": [1]}, F([1000 + math.log(2), -np.inf]), tolerance=1e-7)
    check_op("logsumexp", {"X": np.log(F([[1, 2], [3, 4]]))}, {"reduce_all": True}, F(math.log(10)))


@pytest.mark.parametrize("op_type", ["p_norm", "norm", "logsumexp"])
def test_refusals(op_type):
    assert "out of range" in refusal(op_type, {"X": noise(2)}, {"axis": 1})
    assert "not int64" in refusal(op_type, {"X": np.eye(2, dtype=np.int64)})
