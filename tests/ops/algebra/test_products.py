import numpy as np
import pytest

from support import check_op, noise, refusal

F = np.float32
A = F([[1, 2], [3, 4]])


def test_addmm():
    inputs = {"X": A, "Y": A, "Input": F([1, -1])}
    check_op("addmm", inputs, {"Alpha": 2, "Beta": 3}, F([[17, 17], [33, 41]]), kernel="gemm")
    check_op("addmm", inputs | {"Input": F([[1], [2]])}, {}, F([[8, 11], [17, 24]]), weights=("Y",), kernel="gemm")


def test_products_with_vectors():
    check_op("mv", {"X": A, "Vec": F([1, -1])}, {}, F([-1, -1]), kernel="gemm")
    check_op("dot", {"X": A, "Y": A}, {}, F([5, 25]), kernel="reduce")
    check_op("dot", {"X": A[0], "Y": A[1]}, {"keep_dim": True}, F([11]), kernel="reduce")
    check_op("dot", {"X": np.int32([1, 2]), "Y": np.int32([3, 4])}, {}, np.int32(11))


def test_axpy():
    x, scale, bias = noise(2, 9, 3, 2), noise(2, 9, 1, 1), noise(2, 9, 3, 2, seed=1)
    check_op("axpy", {"X": x, "Scale": scale, "Bias": bias}, {}, x * scale + bias, kernel="elementwise")


def test_inverse():
    swap = [[0, 1], [1, 0]]
    check_op("inverse", {"Input": F([A, swap])}, {}, F([[[-2, 1], [1.5, -0.5]], swap]), "Output")
    assert "singular" in refusal("inverse", {"Input": F([[1, 2], [2, 4]])}, {}, "Output")
    assert "square" in refusal("inverse", {"Input": noise(2, 3)}, {}, "Output")


@pytest.mark.parametrize(
    ("equation", "shapes", "kernel"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 19, 5)], "gemm"),
        ("bqc, bchw -> bqhw", [(2, 3, 4), (2, 4, 5, 6)], "gemm"),
        ("aibj,jcia->cba", [(2, 3, 4, 5), (5, 6, 3, 2)], "gemm"),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)], "gemm"),
        ("i,j->ij", [(3,), (4,)], "gemm"),
        ("i,i", [(3,), (3,)], "gemm"),
        ("ij,ij->i", [(3, 1), (3, 4)], "gemm"),
        ("ij,k->i", [(3, 2), (4,)], None),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)], None),
        ("ii->i", [(3, 3)], None),
        ("ba", [(2, 3)], None),
        ("i...->...", [(2, 3, 4)], None),
    ],
)
def test_einsum(equation, shapes, kernel):
    operands = [noise(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    check_op("einsum", {"Operands": operands}, {"equation": equation}, np.einsum(equation, *operands), kernel=kernel)


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("addmm", {"X": A, "Y": noise(3, 2), "Input": A}, {}, "must have shape [2, 2]"),
        ("addmm", {"X": A[:1], "Y": A, "Input": A}, {}, "must broadcast"),
        ("mv", {"X": A, "Vec": A}, {}, "rank 1"),
        ("dot", {"X": A, "Y": A[0]}, {}, "must have shape"),
        ("axpy", {"X": noise(1, 2, 1, 1), "Scale": A, "Bias": noise(1, 2, 1, 1)}, {}, "must have shape [1, 2]"),
        *(("einsum", {"Operands": [A]}, {"equation": e}, "no sum over") for e in ("ij,j", "ij->k", "ij->ii", "i.j")),
        ("einsum", {"Operands": [A]}, {"equation": "ijk"}, "does not have the axes"),
        ("einsum", {"Operands": [A, noise(3)]}, {"equation": "ij,j"}, "both 2 and 3"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, inputs, attrs)
