"""The regions that a region proposal network suggests."""

from collections.abc import Sequence
from math import log

import numpy as np

from lite.core import Array, Tensor, Value, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, real_word

from .batches import Selection
from .boxes import centres_and_sizes, clipped, decoded, expect_coordinates
from .suppression import at_most, best_first, greedy, workspace_bytes

_MOST_GROWTH = log(1000 / 16)


@register("generate_proposals")
class GenerateProposals(Selection):
    """Decodes the best anchors, clips them, drops the small ones, and suppresses overlaps.

    Scores is [images, anchors, height, width], and Anchors is [height, width, anchors, 4].
    ImInfo has each image's height, width and scale. An image that is left with nothing gets one box of zeros.
    """

    scores = fields.input("Scores")
    deltas = fields.input("BboxDeltas")
    image_info = fields.input("ImInfo")
    anchors = fields.input("Anchors")
    variances = fields.input("Variances")
    rois = fields.output("RpnRois")
    probabilities = fields.optional_output("RpnRoiProbs")
    counts = fields.optional_output("RpnRoisNum")
    ends = fields.optional_output("RpnRoisLod")
    most_candidates = fields.integer(6000, name="pre_nms_topN")
    most_rois = fields.integer(1000, name="post_nms_topN")
    nms_thresh = fields.real(0.5)
    min_size = fields.real(0.1)
    eta = fields.real(1.0)
    pixel_offset = True
    is_scaled = True
    """Whether `min_size` is measured in the image as it was before resizing."""

    def row_outputs(self) -> Sequence[Tensor | None]:
        return self.rois, self.probabilities

    def gives_lod(self) -> bool:
        return self.is_scaled or super().gives_lod()

    def check_shape(self) -> None:
        expect_coordinates(self, self.scores, self.deltas, self.image_info, self.anchors, self.variances)
        self.expect_rank(self.scores, 4)
        images, anchors, height, width = self.scores.shape
        self.expect_shape(self.deltas, (images, 4 * anchors, height, width))
        if self.image_info.shape != (images, 3):
            self.expect_shape(self.image_info, (images, 2 + self.is_scaled))
        for tensor in (self.anchors, self.variances):
            self.expect_size(tensor, 4 * anchors * height * width)

    def limits(self) -> tuple[int, int]:
        """The most candidates and the most regions of an image. Without suppression, Paddle keeps all candidates."""
        candidates = at_most(self.anchors.size // 4, self.most_candidates or -1)
        return candidates, at_most(candidates, self.most_rois or -1) if self.nms_thresh > 0 else candidates

    def infer_shape_impl(self) -> None:
        images, dtype = self.scores.shape[0], self.scores.dtype
        self.describe_room(images, images * self.limits()[1], (4, dtype), (1, dtype))
        if self.ends is not None:
            self.ends.describe((images,), dtypes.INT64)

    def trim(self, values: dict[str, Value], tally: Array) -> None:
        super().trim(values, tally)
        if self.ends is not None:
            values[self.ends.name] = np.cumsum(tally, dtype=np.int64)

    def is_large_enough(self, boxes: Array, info: Array) -> Array:
        centres, sizes = centres_and_sizes(boxes, self.pixel_offset)
        if self.is_scaled:
            sizes = (boxes[:, 2:] - boxes[:, :2]) / info[2] + 1
        is_inside = (centres <= info[1::-1]) | (not self.pixel_offset)
        return np.asarray(((sizes >= np.float32(max(self.min_size, 1))) & is_inside).all(axis=1))

    def propose(self, scores: Array, deltas: Array, info: Array) -> tuple[Array, Array]:
        scores, deltas = scores.transpose(1, 2, 0).ravel(), deltas.transpose(1, 2, 0).reshape(-1, 4)
        most_candidates, most_rois = self.limits()
        best = best_first(scores, most_candidates)
        anchors, variances = (tensor.array.reshape(-1, 4)[best] for tensor in (self.anchors, self.variances))
        boxes = decoded(anchors, deltas[best] * variances, self.pixel_offset, _MOST_GROWTH)
        boxes = clipped(boxes, info, self.pixel_offset)
        kept = np.flatnonzero(self.is_large_enough(boxes, info))
        if not len(kept):
            return np.zeros((1, 4)), np.zeros((1, 1))
        if self.nms_thresh > 0:
            kept = kept[greedy(boxes[kept], self.nms_thresh, self.eta, self.pixel_offset, most_rois)]
        return boxes[kept], scores[best[kept], None]

    def reference(self) -> None:
        self.store_images(list(map(self.propose, self.scores.array, self.deltas.array, self.image_info.array)))


@register("generate_proposals_v2")
class GenerateProposalsV2(GenerateProposals):
    """ImShape has only each image's height and width."""

    image_info = fields.input("ImShape")
    pixel_offset = fields.flag(True)
    is_scaled = False


@native_kernel("proposals", GenerateProposals, rules_out=lambda op: None if op.ends is None else "it gives RpnRoisLod")
def propose(op: GenerateProposals, tape: TapeBuilder) -> None:
    by_cell = [tape.dense(tape.view(tensor).permuted((0, 2, 3, 1))) for tensor in (op.scores, op.deltas)]
    anchors, (most_candidates, most_rois) = op.anchors.size // 4, op.limits()
    tape.call(
        "proposals",
        (*by_cell, *map(tape.dense, (op.image_info, op.anchors, op.variances)), *op.room(tape)),
        (
            *(*op.image_info.shape, anchors, most_candidates, most_rois, op.pixel_offset, op.is_scaled),
            *map(real_word, (_MOST_GROWTH, max(op.min_size, 1), op.nms_thresh, op.eta)),
        ),
        scratch=workspace_bytes(anchors, most_rois),
    )
