import numpy as np

from support import check_op, noise, refusal


def test_attention():
    query, key, value, mask = noise(2, 3, 4), noise(2, 5, 4), noise(2, 5, 6), noise(5)
    weights = np.exp(np.einsum("bqd,bkd->bqk", query, key) / 2 + mask)
    expected = np.einsum("bqk,bkd->bqd", weights / weights.sum(-1, keepdims=True), value)
    check_op("lite_attention", {"Q": query, "K": key, "V": value, "Mask": mask}, {"scale": 0.5}, expected)
    assert "do not fit" in refusal("lite_attention", {"Q": query, "K": value, "V": value})
