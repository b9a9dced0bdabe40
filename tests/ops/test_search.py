"""The ops of text-matching models."""

from itertools import product

import numpy as np
import pytest

from lite import LoDTensor, SelectedRows

from support import check_op, noise, refusal, run_op


def lod(rows, offsets):
    return LoDTensor(np.float32(rows).reshape(offsets[-1], -1), [offsets])


X = lod([1, 2, 3], [0, 1, 1, 3])


def test_search_fc():
    x, weights, bias = noise(3, 5), noise(9, 5), noise(9)
    inputs = {"X": lod(x, [0, 3]), "W": weights, "b": bias}
    check_op("search_fc", inputs, {"out_size": 9}, x @ weights.T + bias, weights=["W", "b"], kernel="gemm")
    assert "out_size (4)" in refusal("search_fc", inputs, {"out_size": 4})


def test_search_group_padding_and_depadding():
    padded = lod([1, 0, 0, 0, 2, 3], [0, 2, 4, 6])
    expected = [padded, lod([0, 0, 0], *X.lod), lod([0, 7, 7, 7, 0, 0], *padded.lod)]
    outputs = ["Out_emb_padding", "Out_new", "Out_padding"]
    check_op("search_group_padding", {"X": X}, {"pad_id": 7}, expected, outputs, kernel="gather")
    check_op("search_seq_depadding", {"Pad": padded, "Src": X}, {}, X, kernel="gather")
    assert "must have a LoD" in refusal("search_group_padding", {"X": X.array}, {"pad_id": 7}, outputs)
    assert "do not cover" in refusal("search_seq_depadding", {"Pad": X, "Src": padded})


@pytest.mark.parametrize(("flips_x", "flips_y"), list(product([False, True], repeat=2)))
@pytest.mark.parametrize(("rows", "depth", "columns", "alpha"), [(3, 4, 17, 1.0), (1, 5, 1, -0.5), (9, 1, 8, 2.0)])
def test_search_aligned_mat_mul(flips_x, flips_y, rows, depth, columns, alpha):
    def as_sequences(stack, is_flipped=False):
        stack = stack.swapaxes(1, 2) if is_flipped else stack
        return lod(stack, [0, stack.shape[1], 2 * stack.shape[1]])

    x, y = noise(2, rows, depth), noise(2, depth, columns)
    inputs = {"X": as_sequences(x, flips_x), "Y": as_sequences(y, flips_y)}
    attrs = {"transpose_X": flips_x, "transpose_Y": flips_y, "alpha": alpha}
    check_op("search_aligned_mat_mul", inputs, attrs, as_sequences(alpha * x @ y), kernel="gemm")


def test_search_seq_softmax():
    x = lod(np.log([[1, 3], [2, 2]]), [0, 2])
    check_op("search_seq_softmax", {"X": x}, {"alg": 0}, lod([[0.25, 0.75], [0.5, 0.5]], [0, 2]), kernel="rows")


@pytest.mark.parametrize("op_type", ["sequence_arithmetic", "search_seq_arithmetic"])
@pytest.mark.parametrize(
    ("operation", "alike", "unlike"),
    [(1, [5, 7, 9], [5, 8, 3]), (2, [-3] * 3, [-3, -4, 3]), (3, [4, 10, 18], [4, 12, 3])],
)
def test_sequence_arithmetic(op_type, operation, alike, unlike):
    attrs = {"op_type": operation}
    check_op(op_type, {"X": X, "Y": lod([4, 5, 6], *X.lod)}, attrs, lod(alike, *X.lod), kernel="elementwise")
    check_op(op_type, {"X": X, "Y": lod([4, 5, 6], [0, 2, 2, 3])}, attrs, lod(unlike, *X.lod))


def test_sequence_reverse_embedding():
    inputs = {"W": np.float32([[1, 2], [3, 4], [5, 6]]), "Ids": LoDTensor([[0], [1], [2], [0]], [[0, 3, 4]])}
    expected = lod([[5, 6], [0, 0], [1, 2], [1, 2]], [0, 3, 4])
    check_op("sequence_reverse_embedding", inputs, {"padding_idx": 1}, expected, kernel="rows")
    assert "from 0 to 1" in refusal("sequence_reverse_embedding", inputs | {"W": noise(2, 2)})


def test_cos_sim():
    x, y = lod([[3, 4], [0, 2]], [0, 2]), np.float32([[4, 3], [0, -1]])
    expected = [lod([0.96, -1], [0, 2]), np.float32([[5], [2]]), np.float32([[5], [1]])]
    check_op("cos_sim", {"X": x, "Y": y}, {}, expected, ["Out", "XNorm", "YNorm"])
    check_op("cos_sim", {"X": x, "Y": y[:1]}, {}, lod([0.96, 0.6], [0, 2]))


@pytest.mark.parametrize(("width", "y_rows"), [(1, 5), (7, 1), (16, 5), (37, 5)])
def test_cos_sim_round_vector_edges(width, y_rows):
    x, y = noise(5, width), noise(y_rows, width, seed=1)
    norms = [np.sqrt((each * each).sum(1, keepdims=True)) for each in (x, y)]
    expected = [(x / norms[0] * y / norms[1]).sum(1, keepdims=True), *norms]
    check_op("cos_sim", {"X": x, "Y": y}, {}, expected, ["Out", "XNorm", "YNorm"], kernel="rows")


HEIGHTS, WIDTHS = [3, 0, 1, 4], [5, 2, 1, 19]


def texts(lengths, width=1):
    return LoDTensor(noise(sum(lengths), width), [[0, *np.cumsum(lengths)]])


def planes(images):
    values = np.concatenate([image.ravel() for image in images])
    return lod(values, [0, *np.cumsum([image.size for image in images])])


def test_match_matrix_tensor():
    x, y, weights = texts(HEIGHTS, 3), texts(WIDTHS, 9), noise(3, 2, 9)
    pairs = zip(*(np.split(each.array, each.lod[0][1:-1]) for each in (x, y)))
    images = [np.einsum("ia,atb,jb->tij", left, weights, right) for left, right in pairs]
    expected = [planes(images), (x.array @ weights.reshape(3, 18)).reshape(-1, 1)]
    inputs = {"X": x, "Y": y, "W": weights}
    check_op("match_matrix_tensor", inputs, {"dim_t": 2}, expected, ["Out", "Tmp"], weights=["W"], kernel="gemm")


@pytest.mark.parametrize(("window", "strides"), [((3, 3), (1, 1)), ((2, 4), (2, 1)), ((1, 5), (1, 3))])
def test_var_conv_2d(window, strides):
    images, weights, expected = [noise(2, *size) for size in zip(HEIGHTS, WIDTHS)], noise(3, 2, *window), []
    for image in images:
        out = np.zeros((3, *image.shape[1:]))
        for y, x, dy, dx in np.ndindex(*image.shape[1:], *window):
            row, column = y + dy - window[0] // 2, x + dx - window[1] // 2
            if 0 <= row < image.shape[1] and 0 <= column < image.shape[2]:
                out[:, y, x] += weights[:, :, dy, dx] @ image[:, row, column]
        expected.append(out[:, :: strides[0], :: strides[1]])
    inputs = {"X": planes(images), "ROW": texts(HEIGHTS), "COLUMN": texts(WIDTHS), "W": weights.reshape(3, -1)}
    attrs = dict(zip(["KernelH", "KernelW", "StrideH", "StrideW"], window + strides), InputChannel=2, OutputChannel=3)
    check_op("var_conv_2d", inputs, attrs, planes(expected), weights=["W"], kernel="gemm")


@pytest.mark.parametrize("topks", [[1, 3], [2, 7, 30]])
def test_sequence_topk_avg_pooling(topks):
    heights, widths = [*HEIGHTS, 2], [*WIDTHS, 0]
    images = [noise(2, *size).round(1) for size in zip(heights, widths)]
    rows = [row for image in images for row in image.swapaxes(0, 1)]
    expected = [[sum(sorted(values)[-k:]) / k for values in row for k in topks] for row in rows]
    inputs = {"X": planes(images), "ROW": texts(heights), "COLUMN": texts(widths)}
    attrs = {"channel_num": 2, "topks": topks}
    check_op("sequence_topk_avg_pooling", inputs, attrs, lod(expected, *inputs["ROW"].lod), kernel="largest")


def test_merge_selected_rows():
    merged = run_op("merge_selected_rows", {"X": SelectedRows([4, 1, 4], 6, np.float32([[1], [2], [3]]))})
    assert (merged.rows.tolist(), merged.height, merged.value.tolist()) == ([1, 4], 6, [[2], [4]])


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("search_aligned_mat_mul", {"X": X, "Y": X}, {}, "must all be 1 long"),
        ("search_aligned_mat_mul", {"X": texts([2], 3), "Y": texts([2], 3)}, {}, "cannot multiply"),
        ("search_seq_softmax", {"X": np.int64([[1]])}, {}, "float32"),
        ("sequence_arithmetic", {"X": X, "Y": texts([3])}, {}, "3 sequences"),
        ("sequence_arithmetic", {"X": X, "Y": X}, {"op_type": 4}, "at most 3"),
        ("cos_sim", {"X": noise(3, 2), "Y": noise(2, 2)}, {}, "or of one row"),
        ("cos_sim", {"X": noise(3, 2), "Y": np.ones((3, 2))}, {}, "must be float32"),
        ("match_matrix_tensor", {"X": X, "Y": X, "W": noise(1, 2, 1)}, {}, "shape [1, 1, 1]"),
        ("var_conv_2d", {"X": X, "ROW": X, "COLUMN": X, "W": noise(1, 1)}, {}, "1 channels of 2x2"),
        ("sequence_topk_avg_pooling", {"X": X, "ROW": X, "COLUMN": X}, {"channel_num": 1, "topks": [0]}, "at least 1"),
        ("merge_selected_rows", {"X": noise(2, 2)}, {}, "selected_rows"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, inputs, attrs)
