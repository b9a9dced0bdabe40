import numpy as np
import pytest

from support import check_op, noise, refusal

F = np.float32
A, B, AB = F([[1, 2, 3], [4, 5, 6]]), F([[1, 0], [0, 1], [1, -1]]), F([[4, -1], [10, -1]])


@pytest.mark.parametrize("weights", [(), ("Y",)])
@pytest.mark.parametrize(
    ("op_type", "flags"), [("matmul", ("transpose_X", "transpose_Y")), ("matmul_v2", ("trans_x", "trans_y"))]
)
def test_matmul(op_type, flags, weights):
    options = {"weights": weights, "kernel": "gemm"}
    check_op(op_type, {"X": A, "Y": B}, {"alpha": 2}, 2 * AB, **options)
    check_op(op_type, {"X": A.T, "Y": B.T}, dict.fromkeys(flags, True), AB, **options)
    check_op(op_type, {"X": A, "Y": F([B, -B])}, {}, F([AB, -AB]), **options)
    check_op(op_type, {"X": A[0], "Y": B}, {}, AB[0], **options)
    check_op(op_type, {"X": A[0], "Y": A[1]}, {}, F(32), **options)
    check_op(op_type, {"X": A[0], "Y": A[1]}, {"min_rank": 1}, F([32]), **options)


def test_bmm():
    check_op("bmm", {"X": F([A, 2 * A]), "Y": F([B, -B])}, {}, F([AB, -2 * AB]), kernel="gemm")


def test_mul_flattens_both_operands():
    check_op("mul", {"X": A[:, None], "Y": B}, {}, AB, kernel="gemm")
    check_op("mul", {"X": A[None], "Y": B[None]}, {"x_num_col_dims": 2, "y_num_col_dims": 2}, AB[None], kernel="gemm")


def test_fc():
    inputs = {"Input": A, "W": B, "Bias": F([-5, 2])}
    check_op("fc", inputs, {"activation_type": "relu"}, F([[0, 1], [5, 1]]), weights=("W", "Bias"), kernel="gemm")


def test_refusals():
    assert "needs rows of 2" in refusal("matmul_v2", {"X": A, "Y": A})
    assert "do not broadcast" in refusal("matmul", {"X": noise(2, 1, 1), "Y": noise(3, 1, 1)})
    assert "as many matrices" in refusal("bmm", {"X": A[None], "Y": F([B, B])})
    assert "rank 3 or more" in refusal("mul", {"X": A, "Y": B}, {"x_num_col_dims": 2})
    assert "for each channel" in refusal("fc", {"Input": A, "W": B, "Bias": noise(3)})
