import numpy as np
import pytest

from lite import LoDTensor, UnsupportedOpError
from lite.core import Program
from lite.deploy.export import export
from lite.passes.prepare import prepare
from lite.planner.config import Config

from support import assert_close, build, check_op, noise, op, outputs_of, refusal, run_op
from support.models import spec_of

# The first two overlap by 0.6, and the third is apart.
BOXES = np.float32([[0, 0, 4, 4], [1, 0, 5, 4], [10, 10, 12, 12]])
INPUTS = {"BBoxes": BOXES[None], "Scores": np.float32([[[0.5, 0.9, 0.3], [0.8, 0.05, 0.6]]])}
LIMITS = {"background_label": -1, "score_threshold": 0.1, "nms_top_k": -1, "keep_top_k": -1}
COUNTED = {"multiclass_nms3": ["Out", "Index", "NmsRoisNum"], "matrix_nms": ["Out", "Index", "RoisNum"]}


def rows(*detections):
    return np.float32([[label, score, *BOXES[box]] for label, score, box in detections]).reshape(-1, 6)


def counted(*detections):
    return [rows(*detections), np.int32([box for *_, box in detections]).reshape(-1, 1), np.int32([len(detections)])]


def crowd(*shape):
    """Boxes on a coarse grid, so that many overlap and some are equal."""
    starts = (noise(*shape, 2) * 4).round()
    return np.concatenate([starts, starts + 3 + np.abs(noise(*shape, 2, seed=1) * 3).round()], axis=-1)


@pytest.mark.parametrize(
    ("attrs", "detections"),
    [
        ({}, [(0, 0.9, 1), (0, 0.3, 2), (1, 0.8, 0), (1, 0.6, 2)]),
        ({"background_label": 1, "nms_threshold": 0.62}, [(0, 0.9, 1), (0, 0.5, 0), (0, 0.3, 2)]),
        ({"background_label": 1, "nms_threshold": 0.62, "normalized": False}, [(0, 0.9, 1), (0, 0.3, 2)]),
        ({"background_label": 1, "nms_threshold": 0.62, "nms_eta": 0.9}, [(0, 0.9, 1), (0, 0.3, 2)]),
        ({"nms_top_k": 2}, [(0, 0.9, 1), (1, 0.8, 0), (1, 0.6, 2)]),
        ({"keep_top_k": 2}, [(0, 0.9, 1), (1, 0.8, 0)]),
        ({"score_threshold": 0.9}, []),
    ],
)
def test_greedy(attrs, detections):
    outputs = COUNTED["multiclass_nms3"]
    check_op("multiclass_nms3", INPUTS, LIMITS | attrs, counted(*detections), outputs, kernel="nms")


def test_older_forms_give_a_lod():
    inputs = {"BBoxes": np.stack([BOXES] * 2), "Scores": np.float32([[[0, 0, 0]], [[0, 0, 0.5]]])}
    out, index = LoDTensor(rows((0, 0.5, 2)), [[0, 0, 1]]), LoDTensor(np.int32([[5]]), [[0, 0, 1]])
    check_op("multiclass_nms", inputs, LIMITS, out)
    check_op("multiclass_nms2", inputs, LIMITS, [out, index], ["Out", "Index"])
    check_op("multiclass_nms", inputs, LIMITS | {"score_threshold": 1}, LoDTensor(np.float32([[-1]]), [[0, 1]]))


def test_boxes_for_each_class_come_out_in_their_own_order():
    inputs = {"BBoxes": np.stack([BOXES[::-1], BOXES], axis=1), "Scores": np.float32([[0, 0.5], [0, 0.2], [0, 0.9]])}
    expected = [rows((1, 0.5, 0), (1, 0.9, 2)), np.int32([[1], [5]]), np.int32([0, 2])]
    outputs = COUNTED["multiclass_nms3"]
    check_op("multiclass_nms3", inputs | {"RoisNum": np.int32([0, 3])}, LIMITS, expected, outputs, kernel="nms")
    for wrong in ([1, 1], [4, -1]):
        assert "add up to the 3 rows" in refusal("multiclass_nms3", inputs | {"RoisNum": np.int32(wrong)}, LIMITS)
    assert "must have a LoD" in refusal("multiclass_nms3", inputs, LIMITS)


@pytest.mark.parametrize(("threshold", "count"), [(0.24, 1), (0.26, 2)])
def test_polygons(threshold, count):
    # The arrowhead is concave, and covers a quarter of the square.
    square, arrowhead = [0, 0, 4, 0, 4, 4, 0, 4], [4, 0, 0, 0, 0, 4, 1, 1]
    for polygons in ([square, arrowhead], [arrowhead, square]):
        inputs = {"BBoxes": np.float32([polygons]), "Scores": np.float32([[[0.9, 0.8]]])}
        expected = np.float32([[0, 0.9, *polygons[0]], [0, 0.8, *polygons[1]]])[:count]
        check_op("multiclass_nms", inputs, LIMITS | {"nms_threshold": threshold}, LoDTensor(expected, [[0, count]]))


@pytest.mark.parametrize(("gaussian", "lowered"), [(False, [0.2]), (True, [0.5 * np.exp(-0.72)])])
def test_matrix(gaussian, lowered):
    attrs = LIMITS | {"use_gaussian": gaussian, "post_threshold": 0.15}
    best = [(0, 0.9, 1), (1, 0.8, 0), (1, 0.6, 2), (0, 0.3, 2)]
    outputs = COUNTED["matrix_nms"]
    check_op("matrix_nms", INPUTS, attrs, counted(*best, (0, *lowered, 0)), outputs, kernel="nms")
    check_op("matrix_nms", INPUTS, attrs | {"post_threshold": 0.25}, counted(*best), outputs)


@pytest.mark.parametrize("boxes", [1, 7, 16, 17, 70])
@pytest.mark.parametrize(("nms_top_k", "keep_top_k"), [(-1, -1), (20, 9), (3, 100), (-1, 1)])
def test_kernel_with_many_ties(boxes, nms_top_k, keep_top_k):
    attrs = {"score_threshold": -0.6, "nms_top_k": nms_top_k, "keep_top_k": keep_top_k, "background_label": 1}
    shared = {"BBoxes": crowd(2, boxes), "Scores": (noise(2, 4, boxes) * 4).round() / 4}
    own = {"BBoxes": LoDTensor(crowd(boxes, 4), [[0, boxes // 3, boxes]]), "Scores": noise(boxes, 4).round()}
    adaptive = {"nms_threshold": 0.7, "nms_eta": 0.9}
    for inputs in (shared, own):
        run_op("multiclass_nms2", inputs, attrs | adaptive, ["Out", "Index"], kernel="nms")
    run_op("matrix_nms", shared, attrs | {"post_threshold": -0.3}, COUNTED["matrix_nms"], kernel="nms")


def test_nan_scores_are_not_candidates():
    inputs = INPUTS | {"Scores": np.float32([[[np.nan, 0.5, np.inf]]])}
    check_op("multiclass_nms3", inputs, LIMITS, counted((0, np.inf, 2), (0, 0.5, 1)), COUNTED["multiclass_nms3"])


def test_the_tape_ends_at_suppression_and_the_report_shows_the_trimming():
    ops = [
        op("scale", "scores", "halved", scale=0.5),
        op("multiclass_nms3", {"BBoxes": "boxes", "Scores": "halved"}, {"Out": "found", "NmsRoisNum": "n"}, **LIMITS),
        op("scale", "found", "doubled", scale=2.0),
    ]
    feeds = {"boxes": INPUTS["BBoxes"], "scores": INPUTS["Scores"]}
    model = build(ops, feeds, fetch=["doubled", "n"])
    for factor, count in [(1, 4), (0.3, 2), (0, 0)]:
        got = outputs_of(model, feeds | {"scores": feeds["scores"] * np.float32(factor)})
        assert (got["doubled"].shape, got["n"].tolist()) == ((count, 6), [count])
    report = model.profile(feeds, runs=1)
    assert report.c_calls == 2
    assert [(step.type, step.kernel) for step in report.steps if not step.in_c] == [("multiclass_nms3", "trim")]


def test_suppression_of_constants_is_computed_while_planning():
    ops = [
        op("multiclass_nms3", {"BBoxes": "BBoxes", "Scores": "Scores"}, "found", **LIMITS | {"keep_top_k": 5}),
        op("elementwise_add", {"X": "found", "Y": "x"}, "y"),
    ]
    feeds = {"x": np.zeros(6, np.float32)}
    expected = rows((0, 0.9, 1), (0, 0.3, 2), (1, 0.8, 0), (1, 0.6, 2))
    assert_close(outputs_of(build(ops, feeds, INPUTS), feeds)["y"], LoDTensor(expected, [[0, 4]]))


def test_refusals():
    assert "must have shape [1, 2, 3]" in refusal("matrix_nms", INPUTS | {"Scores": noise(1, 2, 4)}, LIMITS)
    assert "must have size 4" in refusal("multiclass_nms", INPUTS | {"BBoxes": noise(1, 3, 5)}, LIMITS)


def test_export_refuses_outputs_that_python_would_trim(tmp_path):
    nms = op("multiclass_nms3", {"BBoxes": "BBoxes", "Scores": "Scores"}, "found", **LIMITS)
    program = Program([spec_of(name, value) for name, value in INPUTS.items()], [("found", "found")], [nms], {})
    with pytest.raises(UnsupportedOpError, match="depends on the data"):
        export(prepare(program, optimize=True), Config().target("arm64_neon"), {}, tmp_path)
