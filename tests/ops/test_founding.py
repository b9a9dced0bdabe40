"""hash, histogram, get_tensor_from_selected_rows, search_seq_fc and attention_padding_mask."""

import numpy as np
import pytest
import xxhash

from lite import LoDTensor, SelectedRows

from support import check_op, noise, refusal, run_op

FOUR_DTYPES = [np.float32, np.float64, np.int32, np.int64]
MASK_OUTPUTS = ["Out", "pad_begin"]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("width", [*range(1, 19), 24, 33])
def test_hash_is_xxh64(width, dtype):
    limits = np.iinfo(dtype)
    ids = np.random.default_rng(width).integers(limits.min, limits.max, (5, width), dtype, endpoint=True)
    for modulus in (1, 100000, int(limits.max)):
        digests = [[[xxhash.xxh64_intdigest(row.tobytes(), seed) % modulus] for seed in range(3)] for row in ids]
        expected = LoDTensor(np.array(digests, dtype), [[0, 2, 5]])
        check_op(
            "hash", {"X": LoDTensor(ids, [[0, 2, 5]])}, {"num_hash": 3, "mod_by": modulus}, expected, kernel="xxh64"
        )


def test_hash_defaults():
    ids = np.array([[7]])
    expected = np.array([[[xxhash.xxh64_intdigest(ids.tobytes()) % 100000]]])
    check_op("hash", {"X": ids}, {"all_kernels_must_compute_runtime_shape": True}, expected)


def test_hash_refusals():
    assert "int64 or int32" in refusal("hash", {"X": noise(2, 2)})
    assert "rank 2" in refusal("hash", {"X": np.zeros((2, 2, 2), int)})
    assert "mod_by" in refusal("hash", {"X": np.zeros((2, 2), int)}, {"mod_by": 0})
    assert "input X is missing" in refusal("hash", {})
    assert "output Out is missing" in refusal("hash", {"X": np.zeros((2, 2), int)}, outputs=[])


@pytest.mark.parametrize("dtype", FOUR_DTYPES)
@pytest.mark.parametrize(
    ("values", "attrs", "counts"),
    [
        ([-1, 0, 1, 2, 3, 4, 5], {"bins": 2, "min": 0, "max": 4}, [2, 3]),
        ([1, 2, 1, 5], {"bins": 4}, [2, 1, 0, 1]),
        ([1, 2, 1, 5], {"bins": 4, "min": 3, "max": 3}, [2, 1, 0, 1]),
        ([7, 7, 7], {"bins": 5}, [0, 0, 3, 0, 0]),
        ([7, 7, 7], {"bins": 4}, [0, 0, 3, 0]),
        ([-9, -5, -2], {"bins": 1, "min": -9, "max": -3}, [2]),
    ],
)
def test_histogram(values, attrs, counts, dtype):
    check_op("histogram", {"X": np.array(values, dtype)}, attrs, np.array(counts), kernel="histogram")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("count", "bins"), [(1, 3), (15, 7), (256, 100), (257, 1), (3001, 2000)])
def test_histogram_rounds_in_the_dtype_of_its_input(count, bins, dtype):
    x = (np.arange(count) % (bins + 3) * 3 / bins - 1).astype(dtype)  # on the edges, or a rounding away from them
    expected = np.zeros(bins, np.int64)
    for value in x[x <= 2]:
        expected[min(int((value + dtype(1)) * dtype(bins) / dtype(3)), bins - 1)] += 1
    check_op("histogram", {"X": x}, {"bins": bins, "min": -1, "max": 2}, expected, kernel="histogram")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_histogram_of_values_that_are_not_finite(dtype):
    x = np.array([0.5, np.nan, np.inf, -np.inf, 1.5, 2], dtype)
    check_op("histogram", {"X": x}, {"bins": 2, "min": 0, "max": 2}, np.array([1, 2]), kernel="histogram")
    check_op("histogram", {"X": x[[0, 1, 5]]}, {"bins": 2}, np.array([1, 1]), kernel="histogram")
    check_op("histogram", {"X": x[[1]]}, {"bins": 2}, np.array([0, 0]), kernel="histogram")
    assert "infinity" in refusal("histogram", {"X": x})


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_histogram_of_integers_never_overflows(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    values = [low, low + 1, low // 3, -1, 0, high // 7, high - 1, high]
    expected = np.bincount([min((value - low) * 21 // (high - low), 20) for value in values], minlength=21)
    check_op("histogram", {"X": np.array(values, dtype)}, {"bins": 21}, expected, kernel="histogram")


def test_histogram_defaults_lod_and_refusals():
    result = run_op("histogram", {"X": LoDTensor(noise(4, 1), [[0, 1, 4]])})
    assert (result.lod, result.array.shape, result.array.sum()) == ([[0, 1, 4]], (100,), 4)
    check_op("histogram", {"X": np.zeros(0, np.float32)}, {"bins": 2}, np.array([0, 0]))
    assert "at least 1" in refusal("histogram", {"X": noise(3)}, {"bins": 0})
    assert "below min" in refusal("histogram", {"X": noise(3)}, {"min": 2, "max": 1})
    assert "not uint8" in refusal("histogram", {"X": np.zeros(3, np.uint8)})


@pytest.mark.parametrize("dtype", FOUR_DTYPES)
def test_get_tensor_neither_sorts_nor_merges(dtype):
    value = np.arange(6, dtype=dtype).reshape(3, 2)
    check_op("get_tensor_from_selected_rows", {"X": SelectedRows([5, 0, 5], 9, value)}, {}, value, kernel="copy")
    check_op("get_tensor_from_selected_rows", {"X": SelectedRows([5, 0, 5], 9, value)}, {}, value, weights=["X"])


def test_get_tensor_refuses_a_dense_input():
    assert "selected_rows" in refusal("get_tensor_from_selected_rows", {"X": noise(3, 2)})


@pytest.mark.parametrize("weights", [(), ("W", "b")])
@pytest.mark.parametrize("has_bias", [False, True])
def test_search_seq_fc(has_bias, weights):
    x, w, b, lod = noise(5, 7), noise(19, 7), noise(19), [[0, 0, 2, 5]]
    expected = LoDTensor(np.einsum("rk,ok->ro", x, w) + b * has_bias, lod)
    inputs, attrs = {"X": LoDTensor(x, lod), "W": w, "b": b}, {"out_size": 19, "has_bias": has_bias}
    check_op("search_seq_fc", inputs, attrs, expected, weights=weights, kernel="gemm")


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"X": noise(5, 7)}, "must have a LoD"),
        ({"X": LoDTensor(noise(5, 7), [[0, 2], [0, 2, 5]])}, "level 0 must end at the row count, 5"),
        ({"X": LoDTensor(noise(5, 7), [[0]])}, "two offsets"),
        ({"X": LoDTensor(noise(5, 7, 1), [[0, 5]])}, "rank 2"),
        ({"W": noise(4, 7)}, "out_size (3) rows"),
        ({"W": noise(3, 6)}, "as many columns"),
        ({"b": noise(4)}, "shape [3]"),
        ({"b": []}, "b is missing"),
    ],
)
def test_search_seq_fc_refusals(changed, message):
    inputs = {"X": LoDTensor(noise(5, 7), [[0, 5]]), "W": noise(3, 7), "b": noise(3), **changed}
    assert message in refusal("search_seq_fc", inputs, {"out_size": 3, "has_bias": True})


def blocks(count, length):
    return [list(range(0, count * length + 1, length))]


@pytest.mark.parametrize("op_type", ["attention_padding_mask", "search_attention_padding_mask"])
@pytest.mark.parametrize("length", [3, 9, 18])
def test_padding_mask(op_type, length):
    ids = np.ones((3, length), np.float32)
    ids[0, -2:], ids[1, 0], ids[2] = 0.75, 0, -0.5  # ids are truncated; padding that is not trailing stays
    begins, scores = [length - 2, length, 0], noise(6, length, length)
    expected = scores.copy()
    for block in range(6):
        expected[block, :, begins[block % 3] :] = -7.5
    x, out = (LoDTensor(array.reshape(-1, length), blocks(6, length)) for array in (scores, expected))
    inputs = {"X": x, "Y": LoDTensor(ids.reshape(-1, 1), blocks(3, length))}
    attrs = {"pad_id": 0, "mask": -7.5}
    check_op(op_type, inputs, attrs, [out, np.array(begins, np.int32)], MASK_OUTPUTS, kernel="mask", tolerance=0)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"X": noise(4, 2)}, "must have a LoD"),
        ({"Y": noise(4, 1)}, "must have a LoD"),
        ({"X": LoDTensor(noise(0, 2), [[0, 0]])}, "empty batch"),
        ({"X": LoDTensor(noise(4, 3), blocks(2, 2))}, "as long as X is wide"),
        ({"Y": LoDTensor(noise(4, 1), [[0, 2, 3, 4]])}, "sequence 1 is 1 long"),
        ({"X": LoDTensor(noise(6, 2), blocks(3, 2))}, "multiple"),
    ],
)
def test_padding_mask_refusals(changed, message):
    inputs = {"X": LoDTensor(noise(4, 2), blocks(2, 2)), "Y": LoDTensor(noise(4, 1), blocks(2, 2)), **changed}
    assert message in refusal("attention_padding_mask", inputs, {"pad_id": 0, "mask": -1}, MASK_OUTPUTS)
