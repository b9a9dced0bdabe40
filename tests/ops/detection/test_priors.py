import numpy as np
import pytest

from support import build, check_op, noise, op, refusal, run_op

OUTPUTS = ["Boxes", "Variances"]
# Two cells side by side, centred at (10, 5) and (30, 5).
MAPS = {"Input": noise(1, 2, 1, 2), "Image": noise(1, 3, 10, 40)}


def in_pixels(op_type, attrs):
    boxes, variances = run_op(op_type, MAPS, attrs, OUTPUTS)
    assert variances.shape == boxes.shape
    assert (variances == np.float32([0.1, 0.1, 0.2, 0.2])).all()
    return (boxes * [40, 10, 40, 10]).round(3).tolist()


@pytest.mark.parametrize("caffe_order", [False, True])
def test_prior_box(caffe_order):
    attrs = {"min_sizes": [8], "max_sizes": [18], "aspect_ratios": [4, 1, 0.25], "clip": False}
    ((first, second),) = in_pixels("prior_box", attrs | {"min_max_aspect_ratios_order": caffe_order})
    small, large, wide, tall = [6, 1, 14, 9], [4, -1, 16, 11], [2, 3, 18, 7], [8, -3, 12, 13]
    assert first == ([small, large, wide, tall] if caffe_order else [small, wide, tall, large])
    assert second[0] == [26, 1, 34, 9]


def test_prior_box_with_steps_and_clipping():
    attrs = {"min_sizes": [8], "step_w": 6, "step_h": 4, "offset": 0.25}
    assert in_pixels("prior_box", attrs) == [[[[0, 0, 5.5, 5]], [[3.5, 0, 11.5, 5]]]]


def test_density_prior_box():
    # The mean step is 15, so the lattice's points are 7 apart and start 4 before the centre.
    attrs = {"fixed_sizes": [4], "fixed_ratios": [1], "densities": [2], "clip": False, "flatten_to_2d": True}
    boxes = in_pixels("density_prior_box", attrs)
    assert len(boxes) == 8
    assert boxes[:4] == [[4, 0, 8, 3], [11, 0, 15, 3], [4, 6, 8, 10], [11, 6, 15, 10]]


def test_anchor_generator():
    attrs = {"anchor_sizes": [32], "aspect_ratios": [0.5, 1], "stride": [16, 16], "variances": [1, 1, 1, 1]}
    first = np.float32([[-15, -4, 30, 19], [-8, -8, 23, 23]])
    anchors = np.stack([first, first + np.float32([16, 0, 16, 0])])[None]
    check_op("anchor_generator", {"Input": MAPS["Input"]}, attrs, [anchors, anchors * 0 + 1], ["Anchors", "Variances"])


def test_priors_are_computed_while_planning():
    feeds = {"x": MAPS["Input"], "image": MAPS["Image"]}
    priors = op("prior_box", {"Input": "x", "Image": "image"}, {"Boxes": "b", "Variances": "v"}, min_sizes=[8])
    assert [each.kernel for each in build([priors], feeds).profile(feeds, runs=0).ops] == ["folded"]


@pytest.mark.parametrize(
    ("op_type", "attrs", "message"),
    [
        ("prior_box", {"min_sizes": []}, "min_sizes must hold positive"),
        ("prior_box", {"min_sizes": [1], "aspect_ratios": [0]}, "aspect_ratios must hold positive"),
        ("prior_box", {"min_sizes": [1], "max_sizes": [2, 3]}, "as long as min_sizes"),
        ("prior_box", {"min_sizes": [1], "variances": [1]}, "4 values"),
        ("prior_box", {"min_sizes": [1], "step_w": -1}, "0 or more"),
        ("density_prior_box", {"fixed_sizes": [1], "fixed_ratios": [1], "densities": [1, 2]}, "as long as"),
    ],
)
def test_refusals(op_type, attrs, message):
    assert message in refusal(op_type, MAPS, attrs, OUTPUTS)
