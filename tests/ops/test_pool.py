import numpy as np
import pytest

from support import check_op, noise, refusal

F = np.float32
X = F([[[[1, 2, 3], [4, 5, 6], [7, 8, 9]]]])
HALVING = {"ksize": [2, 2], "strides": [2, 2]}
OVERHANGING = HALVING | {"ceil_mode": True, "exclusive": False}


@pytest.mark.parametrize(
    ("kind", "attrs", "expected"),
    [
        ("max", HALVING, [[5]]),
        ("max", HALVING | {"ceil_mode": True}, [[5, 6], [8, 9]]),
        ("max", HALVING | {"padding_algorithm": "SAME"}, [[5, 6], [8, 9]]),
        ("avg", HALVING | {"paddings": [1, 1]}, [[1, 2.5], [5.5, 7]]),
        ("avg", HALVING | {"paddings": [1, 1], "exclusive": False}, [[0.25, 1.25], [2.75, 7]]),
        ("avg", OVERHANGING, [[3, 4.5], [7.5, 9]]),
        ("avg", OVERHANGING | {"counts_overhang": True}, [[3, 2.25], [3.75, 2.25]]),
        ("avg", {"ksize": [2, 2], "global_pooling": True}, [[5]]),
        ("avg", {"ksize": [1, 2], "adaptive": True}, [[4.5, 5.5]]),
        ("max", {"ksize": [1, 2], "adaptive": True}, [[8, 9]]),
        ("max", {"ksize": [1, 1], "adaptive": True}, [[9]]),
        ("max", {"ksize": [1, 2], "adaptive": True, "adaptive_max_slides": True}, [[2, 3]]),
    ],
)
def test_pool2d(kind, attrs, expected):
    attrs = attrs | {"pooling_type": kind}
    check_op("pool2d", {"X": X}, attrs, F([[expected]]))
    check_op("pool2d", {"X": X[0, ..., None]}, attrs | {"data_format": "NHWC"}, F([expected])[..., None])


def test_refusals():
    assert "too small" in refusal("pool2d", {"X": X}, {"pooling_type": "max", "ksize": [5, 5]})
    assert "rank 4" in refusal("pool2d", {"X": noise(3, 3)}, {"pooling_type": "max", "ksize": [1, 1]})
    assert "must be positive" in refusal("pool2d", {"X": X}, {"pooling_type": "max", "ksize": [0, 1]})
