import numpy as np

from support import check_op, refusal


def test_nms_keeps_the_boxes_that_no_earlier_kept_one_covers():
    boxes = np.float32([[0, 0, 4, 1], [1, 0, 5, 1], [2, 0, 6, 1]])  # neighbours overlap by 0.6, the outer two by 0.33
    for threshold, kept in ((0.7, [0, 1, 2]), (0.5, [0, 2]), (0.3, [0])):
        check_op("nms", {"Boxes": boxes}, {"iou_threshold": threshold}, np.int64(kept), "KeepBoxesIdxs")
    assert "Boxes" in refusal("nms", {"Boxes": boxes[:, :3]}, outputs="KeepBoxesIdxs")
