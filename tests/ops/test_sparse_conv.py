import numpy as np
import pytest

from support import noise
from support.lifecycle import check_op, refusal

X = noise(2, 4, 2, 3)
WEIGHTS = ["NonZeroWeights", "OcNonZeros", "Diffs", "Bias", "FilterScale"]


def compressed(values, ends, hops, dtype=np.float32):
    distances = np.array(hops, np.int32) * 6 * np.dtype(dtype).itemsize
    return {"NonZeroWeights": np.array(values, dtype), "OcNonZeros": np.array(ends, np.int32), "Diffs": distances}


LONE = compressed([1, 2, 0, 0, 3, 0, 0, 0], [2, 4, 5], [2, -1, 0, -1, 0, 0, 0, 0])
PAIRED = compressed([1, 4, 2, 5, 3], [2, 3, 0], [2, -1, 1])
INT8 = compressed([1, 2, 3], [2, 2, 3], [2, -1, 1], np.int8) | {"FilterScale": np.array([0.5, 1, 2], np.float32)}


@pytest.mark.parametrize(
    ("inputs", "is_paired", "filters"),
    [
        (LONE, False, [[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 0, 0]]),
        (PAIRED, True, [[0, 1, 0, 2], [0, 4, 0, 5], [3, 0, 0, 0]]),
        (INT8, False, [[0, 0.5, 0, 1], [0, 0, 0, 0], [6, 0, 0, 0]]),
    ],
)
def test_each_compression(inputs, is_paired, filters):
    expected = np.einsum("oc,nchw->nohw", np.array(filters, np.float32), X) + noise(3)[:, None, None]
    inputs, attrs = {"Input": X, "Bias": noise(3), **inputs}, {"first_ic": 1, "flag_semi": is_paired}
    check_op("sparse_conv2d", inputs, attrs, expected, "Output", weights=WEIGHTS, kernel="gemm")


def test_refusals():
    assert "compressed for" in refusal("sparse_conv2d", {"Input": noise(1, 4, 5, 1), **LONE}, {"first_ic": 1}, "Output")
    beyond = LONE | {"OcNonZeros": np.array([2, 4, 9], np.int32)}
    assert "does not fit" in refusal("sparse_conv2d", {"Input": X, **beyond}, {"first_ic": 1}, "Output")
