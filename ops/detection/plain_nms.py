"""The op behind paddle.vision.ops.nms, which sorts the boxes before it."""

import numpy as np

from lite.core import Op, dtypes, fields, register

from .boxes import expect_boxes
from .suppression import greedy


@register("nms")
class PlainNms(Op):
    """The positions of the boxes, given best first, that overlap no earlier kept one by more than the threshold."""

    boxes = fields.input("Boxes")
    out = fields.output("KeepBoxesIdxs")
    iou_threshold = fields.real(1.0)
    has_dynamic_shape = True

    def check_shape(self) -> None:
        expect_boxes(self, self.boxes, 2)
        self.expect_dtype(self.boxes, *dtypes.FLOATS)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.boxes.shape[:1], dtypes.INT64)

    def reference(self) -> None:
        self.out.assign(greedy(self.boxes.array, self.iou_threshold, eta=1, pixel=0).astype(np.int64))
