"""RetinaNet's detections, from the heads of all its levels."""

from collections.abc import Sequence

import numpy as np

from lite.core import Array, Tensor, fields, native_kernel, register
from lite.planner import TapeBuilder, real_word

from .batches import Selection
from .boxes import clipped, decoded, expect_coordinates, original_sizes
from .nms import BY_SCORE, GREEDY, NmsSettings, emit_nms
from .suppression import at_most, best_first, greedy, workspace_bytes


@register("retinanet_detection_output")
class RetinanetDetectionOutput(Selection):
    """Decodes the best `nms_top_k` pairs of anchor and class in each level, and then suppresses within each class.

    A level's Scores is [images, anchors, classes]. Out has rows of class (from 1), score and box, best first.
    """

    deltas = fields.input_list("BBoxes")
    scores = fields.input_list("Scores")
    anchors = fields.input_list("Anchors")
    image_info = fields.input("ImInfo")
    out = fields.output("Out")
    score_threshold = fields.real()
    nms_top_k = fields.integer()
    keep_top_k = fields.integer()
    nms_threshold = fields.real(0.3)
    nms_eta = fields.real(1.0)
    counts = None

    def row_outputs(self) -> Sequence[Tensor | None]:
        return self.out, None

    def check_shape(self) -> None:
        if not len(self.deltas) == len(self.scores) == len(self.anchors):
            raise self.model_error("BBoxes, Scores and Anchors must have one variable for each level")
        expect_coordinates(self, *self.inputs)
        for deltas, scores, anchors in zip(self.deltas, self.scores, self.anchors):
            self.expect_rank(scores, 3)
            images, _, classes = self.scores[0].shape
            self.expect_shape(scores, (images, scores.shape[1], classes))
            self.expect_shape(deltas, (*scores.shape[:2], 4))
            self.expect_shape(anchors, (scores.shape[1], 4))
        self.expect_shape(self.image_info, (self.scores[0].shape[0], 3))

    def level_limits(self) -> list[int]:
        return [at_most(scores.shape[1] * scores.shape[2], self.nms_top_k) for scores in self.scores]

    def level_thresholds(self) -> list[float]:
        """The coarsest level has none, so that large objects always give some candidates."""
        return [*[self.score_threshold] * (len(self.scores) - 1), 0.0]

    def infer_shape_impl(self) -> None:
        images = self.image_info.shape[0]
        most = at_most(sum(self.level_limits()), self.keep_top_k)
        self.describe_room(images, images * most, (6, self.image_info.dtype))

    def candidates(self, image: int) -> Array:
        """Rows like those of Out, before suppression."""
        rows, info = [], self.image_info.array[image]
        for deltas, scores, anchors, threshold in zip(self.deltas, self.scores, self.anchors, self.level_thresholds()):
            best = best_first(scores.array[image].ravel(), self.nms_top_k, threshold)
            anchor, label = np.divmod(best, scores.shape[2])
            boxes = decoded(anchors.array[anchor], deltas.array[image, anchor], 1) / info[2]
            columns = label + 1, scores.array[image, anchor, label], clipped(boxes, original_sizes(info), 1)
            rows.append(np.column_stack(columns).astype(info.dtype))
        return np.concatenate(rows)

    def detect(self, image: int) -> tuple[Array]:
        rows = self.candidates(image)
        rows = rows[best_first(rows[:, 1])]
        found = [rows[:0]]
        for label in np.unique(rows[:, 0]):
            own = rows[rows[:, 0] == label]
            found.append(own[greedy(own[:, 2:], self.nms_threshold, self.nms_eta, 1, self.keep_top_k)])
        rows = np.concatenate(found)
        return (rows[best_first(rows[:, 1], self.keep_top_k)],)

    def reference(self) -> None:
        self.store_images([self.detect(image) for image in range(self.image_info.shape[0])])


@native_kernel("nms", RetinanetDetectionOutput, rules_out=lambda op: "nms_top_k is unset" if op.nms_top_k < 0 else None)
def detect(op: RetinanetDetectionOutput, tape: TapeBuilder) -> None:
    """Lays the candidates out as multiclass_nms takes them, behind a background class that has none."""
    (images, _, classes), limits = op.scores[0].shape, op.level_limits()
    boxes, table, first = tape.new((images, sum(limits), 4)), tape.new((images, classes + 1, sum(limits))), 0
    for *level, limit, threshold in zip(op.deltas, op.scores, op.anchors, limits, op.level_thresholds()):
        anchors = level[2].shape[0]
        tape.call(
            "retinanet_level",
            (*map(tape.dense, (*level, op.image_info)), boxes, table),
            (images, anchors, classes, first, limit, sum(limits), real_word(threshold)),
            scratch=workspace_bytes(anchors * classes, 0),
        )
        first += limit
    settings = NmsSettings(-1, op.keep_top_k, 0, 1, BY_SCORE, -np.inf, GREEDY, op.nms_threshold, op.nms_eta)
    emit_nms(tape, (boxes, table, None), op.room(tape), settings)
