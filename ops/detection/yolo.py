"""The boxes and scores of a YOLOv3 head."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, real_word
from lite.planner.builder import WORK_PER_ELEMENT

from ..epilogue import sigmoid
from .boxes import corners, expect_coordinates


@register("yolo_box")
class YoloBox(Op):
    """For each anchor, X's channels hold x, y, width, height, confidence and then the classes.

    With `iou_aware`, one channel for each anchor comes before them all. Boxes under `conf_thresh` are all zeros.
    """

    x = fields.input("X")
    image_sizes = fields.input("ImgSize")
    boxes = fields.output("Boxes")
    scores = fields.output("Scores")
    anchors = fields.integers()
    class_num = fields.integer(low=1)
    conf_thresh = fields.real(0.01)
    downsample_ratio = fields.integer(32, low=1)
    clip_bbox = fields.flag(True)
    scale_x_y = fields.real(1.0)
    iou_aware = fields.flag(False)
    iou_aware_factor = fields.real(0.5)

    def check_shape(self) -> None:
        if not self.anchors or len(self.anchors) % 2:
            raise self.model_error(f"attribute anchors must hold widths and heights, but is {list(self.anchors)}")
        expect_coordinates(self, self.x)
        self.expect_rank(self.x, 4)
        batch, _, *sizes = self.x.shape
        self.expect_shape(self.x, (batch, len(self.anchors) // 2 * (5 + self.class_num + self.iou_aware), *sizes))
        self.expect_dtype(self.image_sizes, *dtypes.INDICES)
        self.expect_shape(self.image_sizes, (batch, 2))

    def infer_shape_impl(self) -> None:
        batch, _, height, width = self.x.shape
        count = len(self.anchors) // 2 * height * width
        self.boxes.describe((batch, count, 4), self.x.dtype)
        self.scores.describe((batch, count, self.class_num), self.x.dtype)

    def anchor_fractions(self) -> Array:
        """The width and height of each anchor, as fractions of the network's input."""
        input_size = np.array(self.x.shape[:1:-1], np.float64) * self.downsample_ratio
        return np.asarray(np.reshape(self.anchors, (-1, 2)) / input_size, self.x.dtype)

    def reference(self) -> None:
        x, anchors = self.x.array, self.anchor_fractions()
        batch, _, height, width = x.shape
        heads = x[:, len(anchors) * self.iou_aware :].reshape(batch, len(anchors), 5 + self.class_num, height, width)
        heads = np.moveaxis(heads, 2, -1)
        confidence = sigmoid(heads[..., 4:5])
        if self.iou_aware:
            overlap = sigmoid(x[:, : len(anchors), :, :, None])
            confidence = confidence ** (1 - self.iou_aware_factor) * overlap**self.iou_aware_factor
        image = self.image_sizes.array[:, None, None, None, ::-1].astype(x.dtype)
        cells = np.moveaxis(np.indices((height, width))[::-1], 0, -1)
        centres = (cells + (sigmoid(heads[..., :2]) - 0.5) * self.scale_x_y + 0.5) / (width, height)
        boxes = corners(centres * image, np.exp(heads[..., 2:4]) * anchors[:, None, None] * image)
        if self.clip_bbox:
            boxes = np.concatenate([np.fmax(boxes[..., :2], 0), np.fmin(boxes[..., 2:], image - 1)], axis=-1)
        is_dropped = confidence < np.float32(self.conf_thresh)
        self.boxes.store(np.where(is_dropped, 0, boxes).reshape(self.boxes.shape))
        self.scores.store(np.where(is_dropped, 0, confidence * sigmoid(heads[..., 5:])).reshape(self.scores.shape))


@native_kernel("yolo", YoloBox, layout="channels last")
def decode(op: YoloBox, tape: TapeBuilder) -> None:
    x, anchors = tape.channels_last(op.x), op.anchor_fractions()
    batch, _, height, width = x.shape
    tape.call(
        "yolo_box",
        (x, tape.dense(op.image_sizes), tape.constant(anchors), tape.output(op.boxes), tape.output(op.scores)),
        (
            *(batch, height, width, x.strides[0], *x.strides[2:], op.image_sizes.dtype.itemsize),
            *(len(anchors), op.class_num, op.clip_bbox, op.iou_aware),
            *map(real_word, (op.conf_thresh, op.scale_x_y, op.iou_aware_factor)),
        ),
        work=op.x.size * WORK_PER_ELEMENT,
    )
