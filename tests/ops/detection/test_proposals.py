import numpy as np
import pytest

from lite import LoDTensor

from support import check_op, noise, refusal, run_op

# The first two overlap, the third is small, and the last leaves an image of 50 by 50.
ANCHORS = np.float32([[0, 0, 19, 19], [1, 1, 20, 20], [30, 0, 33, 3], [40, 40, 69, 69]])
SCORES = np.float32([0.8, 0.9, 0.7, 0.6])
INPUTS = {
    "Scores": SCORES.reshape(1, 4, 1, 1),
    "BboxDeltas": np.zeros((1, 16, 1, 1), np.float32),
    "Anchors": ANCHORS.reshape(1, 1, 4, 4),
    "Variances": np.ones((1, 1, 4, 4), np.float32),
}
OUTPUTS = ["RpnRois", "RpnRoiProbs", "RpnRoisNum"]
RETINA = {"score_threshold": 0.5, "nms_top_k": 10, "keep_top_k": 10}


def random_anchors(*shape):
    starts = np.abs(noise(*shape, 2)) * 15
    return np.concatenate([starts, starts + 10], axis=-1)


@pytest.mark.parametrize(
    ("attrs", "kept"),
    [
        ({}, [1, 2, 3]),
        ({"min_size": 5}, [1, 3]),
        ({"pre_nms_topN": 2}, [1]),
        ({"post_nms_topN": 2}, [1, 2]),
        ({"nms_thresh": 0, "post_nms_topN": 2}, [1, 0, 2, 3]),
    ],
)
def test_proposals(attrs, kept):
    expected = [np.minimum(ANCHORS[kept], 49), SCORES[kept, None], np.int32([len(kept)])]
    inputs = INPUTS | {"ImShape": np.float32([[50, 50]])}
    check_op("generate_proposals_v2", inputs, attrs, expected, OUTPUTS, kernel="proposals")


def test_the_first_version_measures_in_the_original_image():
    inputs, attrs = INPUTS | {"ImInfo": np.float32([[50, 50, 4]])}, {"min_size": 5}
    expected = [LoDTensor(ANCHORS[1:2], [[0, 1]]), np.int64([1])]
    check_op("generate_proposals", inputs, attrs, expected, ["RpnRois", "RpnRoisLod"])
    nothing = LoDTensor(np.zeros((1, 4), np.float32), [[0, 1]])
    check_op("generate_proposals", inputs, {"min_size": 6}, nothing, "RpnRois", kernel="proposals")
    assert "shape [1, 3]" in refusal("generate_proposals", INPUTS | {"ImInfo": noise(1, 2)}, {}, OUTPUTS)


@pytest.mark.parametrize("width", [1, 5, 23])
def test_proposal_kernel(width):
    inputs = {"Scores": noise(2, 3, 2, width), "BboxDeltas": noise(2, 12, 2, width)}
    inputs |= {"Anchors": random_anchors(2, width, 3), "Variances": np.abs(noise(2, width, 3, 4))}
    attrs = {"pre_nms_topN": 90, "post_nms_topN": 35, "nms_thresh": 0.7, "eta": 0.95, "min_size": 3}
    info = np.float32([[40, 50, 1.5], [30, 20, 0.5]])
    run_op("generate_proposals", inputs | {"ImInfo": info}, attrs, OUTPUTS, kernel="proposals")
    attrs |= {"pixel_offset": False}
    run_op("generate_proposals_v2", inputs | {"ImShape": info[:, :2]}, attrs, OUTPUTS, kernel="proposals")


def test_retinanet_ignores_the_threshold_on_its_last_level():
    inputs = {
        "BBoxes": [np.zeros((1, 3, 4), np.float32), np.zeros((1, 1, 4), np.float32)],
        "Scores": [np.float32([[[0.8, 0.7], [0.9, 0], [0.4, 0]]]), np.float32([[[0, 0.1]]])],
        "Anchors": [ANCHORS[:3], ANCHORS[3:]],
        "ImInfo": np.float32([[60, 60, 2]]),
    }
    expected = np.float32([[1, 0.9, 0.5, 0.5, 10, 10], [2, 0.7, 0, 0, 9.5, 9.5], [2, 0.1, 20, 20, 29, 29]])
    check_op("retinanet_detection_output", inputs, RETINA, LoDTensor(expected, [[0, 3]]), kernel="nms")
    assert "each level" in refusal("retinanet_detection_output", inputs | {"Anchors": ANCHORS}, RETINA)


@pytest.mark.parametrize("top_k", [1, 17, 500])
def test_retinanet_kernel(top_k):
    inputs = {
        "BBoxes": [noise(2, count, 4) / 3 for count in (37, 5)],
        "Scores": [noise(2, count, 3).round(1) for count in (37, 5)],
        "Anchors": [random_anchors(count) for count in (37, 5)],
        "ImInfo": np.float32([[40, 50, 1.5], [30, 20, 0.5]]),
    }
    run_op("retinanet_detection_output", inputs, RETINA | {"nms_top_k": top_k}, kernel="nms")
