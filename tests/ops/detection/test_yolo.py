import numpy as np
import pytest

from support import check_op, noise, refusal, run_op

OUTPUTS = ["Boxes", "Scores"]
ATTRS = {"anchors": [8, 4], "class_num": 1, "conf_thresh": 0.3, "downsample_ratio": 8}
# One row of two cells. The first has confidence 0.5 and doubles the anchor's width; the second is unsure.
X = np.float32([[0, 0], [0, 0], [np.log(2), 0], [0, 0], [0, -5], [np.log(3), 9]]).reshape(1, 6, 1, 2)
INPUTS = {"X": X, "ImgSize": np.int32([[40, 100]])}


@pytest.mark.parametrize(("clips", "left"), [(True, 0), (False, -25)])
def test_boxes_and_scores(clips, left):
    expected = [np.float32([[[left, 10, 75, 30], [0, 0, 0, 0]]]), np.float32([[[0.375], [0]]])]
    check_op("yolo_box", INPUTS, ATTRS | {"clip_bbox": clips}, expected, OUTPUTS, kernel="yolo")


def test_iou_aware():
    inputs = INPUTS | {"X": np.concatenate([np.full((1, 1, 1, 2), 30, np.float32), X], axis=1)}
    _, scores = run_op("yolo_box", inputs, ATTRS | {"iou_aware": True}, OUTPUTS)
    assert scores.ravel() == pytest.approx([0.75 * 0.5**0.5, 0])


@pytest.mark.parametrize("classes", [1, 4, 15, 16, 17, 80])
@pytest.mark.parametrize("iou_aware", [False, True])
def test_kernel(classes, iou_aware):
    inputs = {"X": noise(2, 2 * (5 + classes + iou_aware), 3, 5), "ImgSize": np.int64([[40, 100], [70, 30]])}
    attrs = ATTRS | {"anchors": [8, 4, 3, 9], "class_num": classes, "iou_aware": iou_aware, "scale_x_y": 1.2}
    run_op("yolo_box", inputs, attrs, OUTPUTS, kernel="yolo")


def test_refusals():
    assert "must have shape [1, 7, 1, 2]" in refusal("yolo_box", INPUTS, ATTRS | {"class_num": 2}, OUTPUTS)
    assert "widths and heights" in refusal("yolo_box", INPUTS, ATTRS | {"anchors": [8]}, OUTPUTS)
    assert "must have shape [1, 2]" in refusal("yolo_box", INPUTS | {"ImgSize": np.int32([4])}, ATTRS, OUTPUTS)
