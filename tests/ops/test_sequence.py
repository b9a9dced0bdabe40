"""Ops that rearrange, pool or slide over the sequences of a LoD."""

from itertools import pairwise

import numpy as np
import pytest

from lite import LoDTensor

from support import assert_close, build, check_op, noise, op, refusal

OFFSETS = [0, 3, 3, 4, 9]


def column(values, *lod, dtype=np.float32):
    array = np.array(values, dtype).reshape(-1, 1)
    return LoDTensor(array, lod) if lod else array


def sequences(*row_shape, seed=0):
    return LoDTensor(noise(9, *row_shape, seed=seed), [OFFSETS])


def pieces(tensor):
    return [tensor.array[begin:end] for begin, end in pairwise(tensor.lod[-1])]


X = column([1, 2, 3, 4, 5], [0, 2, 2, 5])


@pytest.mark.parametrize(
    ("inputs", "attrs", "lod", "kernel"),
    [
        ({}, {"target_lod": [0, 1, 5]}, [[0, 1, 5]], "view"),
        ({}, {"target_lod": [0, 1, 2, 3, 4, 5], "append": True}, [[0, 2, 2, 5], [0, 1, 2, 3, 4, 5]], "view"),
        ({"Y": column(range(5), [0, 2], [0, 4, 5])}, {}, [[0, 2], [0, 4, 5]], "view"),
        ({"Y": np.int32([0, 3, 5])}, {"target_lod": [0, 5]}, [[0, 3, 5]], None),
    ],
)
def test_lod_reset(inputs, attrs, lod, kernel):
    check_op("lod_reset", {"X": X, **inputs}, attrs, LoDTensor(X.array, lod), kernel=kernel)


def test_lod_reset_follows_offsets_that_change_under_the_same_shape():
    ops = [op("lod_reset", {"X": "x", "Y": "y"}, "cut"), op("sequence_pool", "cut", "sums", pooltype="SUM")]
    model = build(ops, {"x": X, "y": np.int32([0, 1, 5])})
    assert_close(model.run({"x": X, "y": np.int32([0, 1, 5])})["sums"], column([1, 14]))
    assert_close(model.run({"x": X, "y": np.int32([0, 4, 5])})["sums"], column([10, 5]))


def test_sequence_reshape():
    x = LoDTensor(np.arange(12).reshape(6, 2), [[0, 2, 2, 6]])
    check_op(
        "sequence_reshape", {"X": x}, {"new_dim": 4}, LoDTensor(x.array.reshape(3, 4), [[0, 1, 1, 3]]), kernel="view"
    )
    assert "sequence 0" in refusal("sequence_reshape", {"X": x}, {"new_dim": 3})


def test_sequence_mask():
    x = np.int64([2, 0, 3])
    check_op("sequence_mask", {"X": x}, {}, np.int64([[1, 1, 0], [0, 0, 0], [1, 1, 1]]), "Y")
    check_op("sequence_mask", {"X": x}, {"maxlen": 1, "out_dtype": 0}, np.array([[True], [False], [True]]), "Y")
    inputs = {"X": x[:1], "MaxLenTensor": np.int32([4])}
    check_op("sequence_mask", inputs, {"maxlen": 1, "out_dtype": 5}, np.float32([[1, 1, 0, 0]]), "Y")
    assert "finite" in refusal("sequence_mask", {"X": np.float32([np.nan])}, {}, "Y")


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8])
def test_ops_that_rearrange_rows(dtype):
    def check(op_type, inputs, values, *lod, attrs=None, outputs="Out"):
        check_op(op_type, inputs, attrs, column(values, *lod, dtype=dtype), outputs, kernel="gather")

    x, plain = column([1, 2, 3, 4, 5], [0, 2, 2, 5], dtype=dtype), column([6, 7, 8], dtype=dtype)
    y = column(range(6), [0, 2, 3, 4], [0, 1, 3, 3, 6])
    check("sequence_reverse", {"X": x}, [2, 1, 5, 4, 3], [0, 2, 2, 5], outputs="Y")
    check("sequence_concat", {"X": [x, LoDTensor(plain, [[0, 1, 3, 3]])]}, [1, 2, 6, 7, 8, 3, 4, 5], [0, 3, 5, 8])
    check("sequence_expand", {"X": x, "Y": y}, [1, 2, 1, 2, 3, 4, 5], [0, 2, 4, 4, 7], attrs={"ref_level": 0})
    check("sequence_expand", {"X": plain, "Y": x}, [6, 6, 8, 8, 8])
    check("sequence_expand_as", {"X": plain, "Y": x}, [6, 6, 8, 8, 8], [0, 2, 2, 5])
    check(
        "sequence_slice",
        {"X": x, "Offset": np.int64([0, 0, 1]), "Length": np.int64([1, 0, 2])},
        [1, 4, 5],
        [0, 1, 1, 3],
    )
    padded = np.array([[1, 2], [3, 4], [5, 6]], dtype)
    check("sequence_unpad", {"X": padded, "Length": np.int64([1, 0, 2])}, [1, 5, 6], [0, 1, 1, 3])


@pytest.mark.parametrize("pad_value", [[7], [7, 8, 9]])
@pytest.mark.parametrize(("padded_length", "length"), [(-1, 5), (6, 6)])
def test_sequence_pad_and_unpad(pad_value, padded_length, length):
    x, lengths = sequences(3), np.int64([3, 0, 1, 5])
    padded = np.full((4, length, 3), pad_value, np.float32)
    for block, piece in zip(padded, pieces(x)):
        block[: len(piece)] = piece
    inputs, attrs = {"X": x, "PadValue": np.float32(pad_value)}, {"padded_length": padded_length}
    check_op("sequence_pad", inputs, attrs, [padded, lengths], ["Out", "Length"], kernel="gather")
    check_op("sequence_unpad", {"X": padded, "Length": lengths}, {}, x, kernel="gather")


POOLS = {
    "AVERAGE": lambda rows: rows.mean(0),
    "SUM": lambda rows: rows.sum(0),
    "SQRT": lambda rows: rows.sum(0) / len(rows) ** 0.5,
    "MAX": lambda rows: rows.max(0),
    "MIN": lambda rows: rows.min(0),
    "FIRST": lambda rows: rows[0],
    "LAST": lambda rows: rows[-1],
}


def pooled(x, kind, pad_value=0):
    return np.float32([POOLS[kind](rows) if len(rows) else np.full(rows.shape[1:], pad_value) for rows in pieces(x)])


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize("row_shape", [(), (7,), (2, 8), (35,)])
def test_sequence_pool(kind, row_shape):
    x = LoDTensor(noise(9, *row_shape), [[0, 1, 4], OFFSETS])
    x.array.flat[x.array.size // 9] = np.nan
    expected = LoDTensor(pooled(x, kind, -2), [[0, 1, 4]])
    check_op("sequence_pool", {"X": x}, {"pooltype": kind, "pad_value": -2.0}, expected, kernel="pool")


def test_sequence_pool_concat():
    a, b = sequences(3), sequences(9)
    expected = LoDTensor(np.hstack([pooled(a, "MAX"), pooled(b, "LAST")]), [range(5)])
    check_op("sequence_pool_concat", {"X": [a, b]}, {"pooltype": ["MAX", "LAST"]}, expected, kernel="pool")
    assert "for each X" in refusal("sequence_pool_concat", {"X": [a, b]}, {"pooltype": ["MAX"]})


def test_sequence_softmax():
    x = LoDTensor(noise(60, 1) * 3 + 200, [[0, 1, 1, 8, 24, 60]])
    exponentials = [np.exp(rows - 200) for rows in pieces(x)]
    expected = LoDTensor(np.concatenate([each / each.sum() for each in exponentials]), x.lod)
    check_op("sequence_softmax", {"X": x}, {}, expected, kernel="rows")


@pytest.mark.parametrize("is_trainable", [False, True])
@pytest.mark.parametrize(("start", "length"), [(-1, 3), (0, 2), (-3, 2), (1, 4)])
def test_sequence_conv(start, length, is_trainable):
    x, weights = sequences(5), noise(length * 5, 9)
    before = max(-start, 0)
    padding = noise(before + max(start + length - 1, 0), 5) * is_trainable
    windows = [
        np.vstack([padding[:before], rows, padding[before:]])[before + start + t :][:length].ravel()
        for rows in pieces(x)
        for t in range(len(rows))
    ]
    inputs = {"X": x, "Filter": weights} | ({"PaddingData": padding} if is_trainable else {})
    attrs = {"contextStart": start, "contextLength": length, "contextStride": 1, "paddingTrainable": is_trainable}
    check_op("sequence_conv", inputs, attrs, LoDTensor(windows @ weights, x.lod), weights=["Filter"], kernel="gemm")


def test_row_conv():
    weights = column([1, 10])
    check_op("row_conv", {"X": X, "Filter": weights}, {}, column([21, 2, 43, 54, 5], *X.lod))
    batch = np.float32([[[1], [2]], [[3], [4]]])
    check_op("row_conv", {"X": batch, "Filter": weights}, {}, np.float32([[[21], [2]], [[43], [4]]]))


def test_sequence_enumerate_and_erase():
    x = column([1, 2, 3, 4, 2], [0, 2, 2, 5], dtype=np.int64)
    expected = LoDTensor([[1, 2], [2, 9], [3, 4], [4, 2], [2, 9]], x.lod)
    check_op("sequence_enumerate", {"X": x}, {"win_size": 2, "pad_value": 9}, expected)
    check_op("sequence_erase", {"X": x}, {"tokens": [2, 3]}, column([1, 4], [0, 1, 1, 2], dtype=np.int64))


def test_im2sequence():
    x = np.arange(12, dtype=np.float32).reshape(1, 2, 2, 3)
    expected = LoDTensor(np.float32([[0, 3, 6, 9], [2, 5, 8, 11]]), [[0, 2]])
    check_op("im2sequence", {"X": x}, {"kernels": [2, 1], "strides": [1, 2]}, expected, kernel="copy")
    images = x.reshape(2, 1, 2, 3)
    attrs = {"kernels": [2, 2], "strides": [2, 2], "paddings": [0, 1, 0, 0]}
    rows = np.float32([[0, 0, 0, 3], [1, 2, 4, 5], [0, 6, 0, 9], [7, 8, 10, 11]])
    check_op("im2sequence", {"X": images}, attrs, LoDTensor(rows, [[0, 2, 4]]))
    inputs = {"X": images, "Y": np.float32([[3, 2], [4, 6]])}
    check_op("im2sequence", inputs, attrs | {"out_stride": [2, 2]}, LoDTensor(rows[[0, 2, 3]], [[0, 1, 3]]))
    assert "must lie within" in refusal("im2sequence", inputs, attrs)
    assert "does not fit" in refusal("im2sequence", {"X": x}, {"kernels": [3, 1]})


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("lod_reset", {"X": X}, {"target_lod": [0, 4]}, "must end at the row count, 5"),
        ("lod_reset", {"X": X, "Y": np.float32([0, 5])}, {}, "must hold integers"),
        ("sequence_pool", {"X": X.array}, {}, "must have a LoD"),
        ("sequence_softmax", {"X": sequences(2)}, {}, "must hold 9 values"),
        ("sequence_concat", {"X": [X, sequences(1)]}, {}, "3 sequences"),
        ("sequence_concat", {"X": [sequences(2), sequences(1)]}, {}, "shape [9, 2]"),
        ("sequence_expand", {"X": X, "Y": sequences(1)}, {}, "must have 4 sequences"),
        ("sequence_expand", {"X": X, "Y": X}, {"ref_level": 1}, "no level 1"),
        ("sequence_expand_as", {"X": X, "Y": X}, {}, "shape [3, 1]"),
        ("sequence_pad", {"X": X, "PadValue": column([0])}, {"padded_length": 2}, "padded_length"),
        ("sequence_pad", {"X": X, "PadValue": np.float32([0, 0])}, {}, "shape [1]"),
        ("sequence_unpad", {"X": noise(2, 3), "Length": np.int64([1, 4])}, {}, "from 0 to 3"),
        ("sequence_slice", {"X": X, "Offset": np.int64([0, 0, 2]), "Length": np.int64([1, 0, 2])}, {}, "sequence 2"),
        ("sequence_conv", {"X": X, "Filter": noise(2, 4)}, {"contextLength": 3}, "shape [3, 4]"),
        ("sequence_conv", {"X": X, "Filter": noise(2, 4)}, {"contextLength": 2, "contextStride": 2}, "only as 1"),
        ("row_conv", {"X": X, "Filter": noise(2, 4)}, {}, "shape [2, 1]"),
        ("sequence_enumerate", {"X": X}, {"win_size": 2}, "int64"),
        ("sequence_erase", {"X": X}, {}, "int64"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, inputs, attrs)
