import numpy as np
import pytest

from lite import LoDTensor

from support import check_op, noise, refusal, run_op

PRIOR = np.float32([[0, 0, 4, 2]])
DECODE = {"code_type": "decode_center_size"}
LOG2 = np.log(2)


def test_encode_and_decode():
    box, code, attrs = np.float32([[0, 1, 8, 3]]), np.float32([[[1, 1, LOG2 / 2, 0]]]), {"variance": [0.5, 0.5, 2, 2]}
    inputs = {"PriorBox": PRIOR, "TargetBox": LoDTensor(box, [[0, 1]])}
    check_op("box_coder", inputs, attrs, LoDTensor(code, [[0, 1]]), "OutputBox")
    check_op("box_coder", inputs | {"TargetBox": code}, attrs | DECODE, box[None], "OutputBox", kernel="decode")


def test_pixel_boxes_include_their_last_row_and_column():
    inputs = {"PriorBox": PRIOR, "TargetBox": np.float32([[[1, 0, LOG2, 0]]])}
    check_op("box_coder", inputs, DECODE | {"box_normalized": False}, np.float32([[[2.5, 0, 11.5, 2]]]), "OutputBox")


@pytest.mark.parametrize("count", [1, 3, 4, 5, 64, 131])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("has_variances", [False, True])
def test_decoding_kernel(count, axis, has_variances):
    priors = (count, 3)[axis]
    inputs = {"PriorBox": noise(priors, 4), "TargetBox": noise(3, count, 4)}
    inputs |= {"PriorBoxVar": noise(priors, 4, seed=1) / 4} if has_variances else {}
    run_op("box_coder", inputs, DECODE | {"axis": axis}, "OutputBox", kernel="decode")


@pytest.mark.parametrize(
    ("code_type", "expected"),
    [("corner", [1, 0.5, 4, 2]), ("corner_size", [4, 1, 4, 2]), ("center_size", [4, 1, 8, 3])],
)
def test_decode_bboxes(code_type, expected):
    inputs = {"Loc": np.float32([[2, 1, 0, 0]]), "Prior": np.float32([[PRIOR[0], [0.5] * 4]])}
    attrs = {"batch_num": 1, "num_priors": 1, "code_type": code_type, "share_location": True}
    check_op("decode_bboxes", inputs, attrs, np.float32([expected]), "Bbox")


def test_box_clip():
    boxes, lod = np.float32([[-1, 2, 50, 50]] * 2), [[0, 1, 2]]
    inputs = {"Input": LoDTensor(boxes, lod), "ImInfo": np.float32([[10, 20, 1], [9, 21, 2]])}
    check_op("box_clip", inputs, {}, LoDTensor(np.float32([[0, 2, 19, 9], [0, 2, 10, 4]]), lod), "Output")
    assert "must have shape [1, 3]" in refusal("box_clip", inputs | {"Input": boxes}, {}, "Output")


def test_polygon_box_transform():
    expected = np.float32([[[[-1, 3], [-1, 3]], [[-1, -1], [3, 3]]]])
    check_op("polygon_box_transform", {"Input": np.ones((1, 2, 2, 2), np.float32)}, {}, expected, "Output")
    assert "even number" in refusal("polygon_box_transform", {"Input": noise(1, 3, 2, 2)}, {}, "Output")


def test_box_coder_refusals():
    inputs = {"PriorBox": PRIOR, "TargetBox": noise(1, 2, 4)}
    assert "must be as long as" in refusal("box_coder", inputs, DECODE, "OutputBox")
    assert "must have rank 2" in refusal("box_coder", inputs, {}, "OutputBox")
    assert "4 values" in refusal("box_coder", inputs, DECODE | {"axis": 1, "variance": [1]}, "OutputBox")
