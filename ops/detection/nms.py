"""Suppression within each class, and then the best detections of each image."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lite.core import Array, LoDTensor, Tensor, Value, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View, real_word

from .batches import Selection, counts_operand, image_count, rows_per_image
from .boxes import expect_boxes, expect_coordinates
from .suppression import at_most, best_first, decays, greedy, workspace_bytes

# As in kernels_c/kernels/nms.c.
GREEDY, LINEAR, GAUSSIAN = range(3)
BY_SCORE, BY_CLASS_AND_SCORE, BY_CLASS_AND_BOX = range(3)
_POLYGON_SIZES = (8, 16, 24, 32)


class Nms(Selection):
    """Gives rows of class, score and box. BBoxes is [images, boxes, 4] and Scores is [images, classes, boxes]."""

    boxes = fields.input("BBoxes")
    scores = fields.input("Scores")
    out = fields.output("Out")
    index = fields.optional_output("Index")
    background_label = fields.integer(0)
    score_threshold = fields.real()
    nms_top_k = fields.integer()
    keep_top_k = fields.integer()
    normalized = fields.flag(True)
    boxes_per_image: Tensor | None = None

    def survivors(self, boxes: Array, scores: Array) -> tuple[Array, Array]:
        """The positions and final scores of those that stay, of one class's candidates, given best first."""
        raise NotImplementedError

    def rule(self) -> tuple[int, float, float]:
        """For the C kernel: the method, its threshold, and its eta or sigma."""
        raise NotImplementedError

    def order(self) -> int:
        """Of an image's rows."""
        return BY_SCORE

    def row_outputs(self) -> Sequence[Tensor | None]:
        return self.out, self.index

    def check_shape(self) -> None:
        expect_coordinates(self, self.boxes, self.scores)
        self.expect_rank(self.boxes, 3)
        self.check_layout()

    def check_layout(self) -> None:
        expect_boxes(self, self.boxes)
        self.check_shared_boxes()

    def check_shared_boxes(self) -> None:
        self.expect_rank(self.scores, 3)
        self.expect_shape(self.scores, (self.boxes.shape[0], self.scores.shape[1], self.boxes.shape[1]))

    def sizes(self) -> tuple[int, int, int]:
        """The images, the classes, and the most boxes that an image can have."""
        if self.scores.rank == 2:
            return image_count(self, self.boxes, self.boxes_per_image), self.scores.shape[1], self.scores.shape[0]
        images, classes, boxes = self.scores.shape
        return images, classes, boxes

    def infer_shape_impl(self) -> None:
        images, classes, boxes = self.sizes()
        most = min(images * at_most(classes * at_most(boxes, self.nms_top_k), self.keep_top_k), self.scores.size)
        self.describe_room(images, most, (self.boxes.shape[2] + 2, self.boxes.dtype), (1, dtypes.INT32))

    def images(self) -> Iterator[tuple[Array, ...]]:
        """Each image's boxes, scores and values for Index, all by class and then by box."""
        boxes, scores = self.boxes.array, self.scores.array
        if scores.ndim == 2:
            ends = np.cumsum(rows_per_image(self, self.boxes, self.boxes_per_image), dtype=np.intp)
            wholes = boxes, scores, np.arange(scores.size).reshape(scores.shape)
            for start, end in zip([0, *ends], ends):
                yield tuple(whole[start:end].swapaxes(0, 1) for whole in wholes)
            return
        images, classes, count = scores.shape
        for parts in zip(boxes, scores, np.arange(images * count).reshape(images, count)):
            shared_boxes, numbers = (np.broadcast_to(part, (classes, *part.shape)) for part in parts[::2])
            yield shared_boxes, parts[1], numbers

    def detect(self, boxes: Array, scores: Array, numbers: Array) -> tuple[Array, Array]:
        """One image's rows of Out and of Index."""
        found = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, scores.dtype))]
        for label in range(len(scores)):
            candidates = best_first(scores[label], self.nms_top_k, self.score_threshold)
            if label != self.background_label and len(candidates):
                kept, final = self.survivors(boxes[label, candidates], scores[label, candidates])
                found.append((np.full(len(kept), label), candidates[kept], final))
        labels, positions, finals = map(np.concatenate, zip(*found))
        rows = np.lexsort((positions, labels, -finals))[: at_most(len(finals), self.keep_top_k)]
        if self.order() == BY_CLASS_AND_SCORE:
            rows = np.sort(rows)
        elif self.order() == BY_CLASS_AND_BOX:
            rows = rows[np.lexsort((positions[rows], labels[rows]))]
        chosen = labels[rows], positions[rows]
        return np.column_stack([labels[rows], finals[rows], boxes[chosen]]), numbers[chosen][:, None]

    def reference(self) -> None:
        self.store_images([self.detect(*image) for image in self.images()])


@register("multiclass_nms", "multiclass_nms2", "multiclass_nms3")
class MulticlassNms(Nms):
    """Greedy suppression. The boxes may also be polygons of 4, 8, 12 or 16 corners.

    Or each class has boxes of its own: BBoxes is [boxes, classes, 4] and Scores is [boxes, classes].
    """

    boxes_per_image = fields.optional_input("RoisNum")
    counts = fields.optional_output("NmsRoisNum")
    nms_threshold = fields.real(0.3)
    nms_eta = fields.real(1.0)

    def check_layout(self) -> None:
        if self.scores.rank == 2:
            self.expect_shape(self.boxes, (*self.scores.shape, 4))
        elif self.boxes.shape[2] in _POLYGON_SIZES:
            self.check_shared_boxes()
        else:
            super().check_layout()

    def survivors(self, boxes: Array, scores: Array) -> tuple[Array, Array]:
        kept = greedy(boxes, self.nms_threshold, self.nms_eta, not self.normalized, self.keep_top_k)
        return kept, scores[kept]

    def rule(self) -> tuple[int, float, float]:
        return GREEDY, self.nms_threshold, self.nms_eta

    def order(self) -> int:
        return BY_CLASS_AND_BOX if self.scores.rank == 2 else BY_CLASS_AND_SCORE

    def trim(self, values: dict[str, Value], tally: Array) -> None:
        super().trim(values, tally)
        if self.type == "multiclass_nms" and not tally.any():  # its way to say that it found nothing
            values[self.out.name] = LoDTensor(np.full((1, 1), -1, np.asarray(values[self.out.name]).dtype), [[0, 1]])


@register("matrix_nms")
class MatrixNms(Nms):
    """Lowers each score by how much better boxes overlap its box, and keeps those above `post_threshold`."""

    counts = fields.optional_output("RoisNum")
    post_threshold = fields.real(0.0)
    use_gaussian = fields.flag(False)
    gaussian_sigma = fields.real(2.0)

    def survivors(self, boxes: Array, scores: Array) -> tuple[Array, Array]:
        self.expect_room(len(boxes), len(boxes), 2)
        lowered = scores * decays(boxes, not self.normalized, self.gaussian_sigma if self.use_gaussian else None)
        kept = np.flatnonzero(lowered > np.float32(self.post_threshold))
        return kept, lowered[kept]

    def rule(self) -> tuple[int, float, float]:
        method = GAUSSIAN if self.use_gaussian else LINEAR
        return method, self.post_threshold, self.gaussian_sigma


class NmsSettings(NamedTuple):
    nms_top_k: int
    keep_top_k: int
    background: int
    pixel: int
    order: int
    score_threshold: float
    method: int
    threshold: float
    eta_or_sigma: float


def emit_nms(
    tape: TapeBuilder,
    inputs: tuple[View, View, View | None],
    outputs: tuple[View | None, ...],
    settings: NmsSettings,
    failure: str = "",
) -> None:
    """The inputs are the boxes, scores and counts that nms.c describes. The outputs are from `Selection.room`."""
    (_, scores, counts), (out, _, tally) = inputs, outputs
    assert out is not None and tally is not None
    classes, boxes = scores.shape[-2:]
    per_class = at_most(boxes, settings.nms_top_k)
    per_image = at_most(classes * per_class, settings.keep_top_k)
    tape.call(
        "nms",
        (*inputs, *outputs),
        (
            *(tally.shape[0], classes, boxes, counts.itemsize if counts else 0, per_class, per_image, out.shape[0]),
            *(settings.background, settings.pixel, settings.order, real_word(settings.score_threshold)),
            *(settings.method, real_word(settings.threshold), real_word(settings.eta_or_sigma)),
        ),
        scratch=workspace_bytes(boxes + 2 * (per_image + per_class), per_class),
        failure=failure,
    )


@native_kernel("nms", Nms)
def suppress(op: Nms, tape: TapeBuilder) -> str | None:
    if op.boxes.shape[2] != 4:
        return "the boxes are polygons"
    scores, counts, failure = tape.view(op.scores), None, ""
    if op.scores.rank == 2:
        scores = scores.permuted((1, 0))
        counts, failure = counts_operand(op, tape, op.boxes, op.boxes_per_image)
    limits = op.nms_top_k, op.keep_top_k, op.background_label
    settings = NmsSettings(*limits, not op.normalized, op.order(), op.score_threshold, *op.rule())
    emit_nms(tape, (tape.dense(op.boxes), tape.dense(scores), counts), op.room(tape), settings, failure)
    return None
