import numpy as np

from lite import LoDTensor

from support import check_op, refusal

ROIS = np.float32([[0, 0, side, side] for side in (300, 10, 224, 111)])


def test_collect():
    inputs = {
        "MultiLevelRois": [ROIS[:2], ROIS[2:]],
        "MultiLevelScores": [np.float32([[0.5], [0.9]]), np.float32([[0.6], [0.1]])],
        "MultiLevelRoIsNum": [np.int32([1, 0, 1]), np.int32([1, 0, 1])],
    }
    attrs, expected = {"post_nms_topN": 3}, [LoDTensor(ROIS[[2, 0, 1]], [[0, 2, 2, 3]]), np.int32([2, 0, 1])]
    check_op("collect_fpn_proposals", inputs, attrs, expected, ["FpnRois", "RoisNum"])
    inputs["MultiLevelRoIsNum"][1] = np.int32([2])
    assert "same number of images" in refusal("collect_fpn_proposals", inputs, attrs, "FpnRois")


def test_distribute():
    inputs = {"FpnRois": LoDTensor(ROIS, [[0, 1, 4]])}
    attrs = {"min_level": 2, "max_level": 4, "refer_level": 4, "refer_scale": 224}
    outputs = {"MultiFpnRois": 3, "RestoreIndex": 1, "MultiLevelRoIsNum": 3}
    levels = [LoDTensor(ROIS[rows], [lod]) for rows, lod in [([1], [0, 0, 1]), ([3], [0, 0, 1]), ([0, 2], [0, 1, 2])]]
    expected = [*levels, np.int32([[2], [0], [3], [1]]), *np.int32([[0, 1], [0, 1], [1, 1]])]
    check_op("distribute_fpn_proposals", inputs, attrs, expected, outputs)
    assert "levels 2 to 5" in refusal("distribute_fpn_proposals", inputs, attrs | {"max_level": 5}, outputs)
