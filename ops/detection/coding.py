"""Between boxes and the offsets that a network predicts."""

import numpy as np

from lite.core import Array, Op, fields, native_kernel, register
from lite.planner import TapeBuilder
from lite.planner.builder import WORK_PER_ELEMENT

from .batches import image_count, image_of_each_row, rows_per_image
from .boxes import centres_and_sizes, clipped, decoded, expect_boxes, expect_coordinates, original_sizes

_EAST_STRIDE = 4


@register("box_coder")
class BoxCoder(Op):
    """Encodes each of [N, 4] targets against each of [M, 4] priors, or decodes [N, M, 4] offsets.

    In decoding, the priors are shared along `axis`.
    """

    priors = fields.input("PriorBox")
    prior_variances = fields.optional_input("PriorBoxVar")
    targets = fields.input("TargetBox")
    out = fields.output("OutputBox")
    code_type = fields.text("encode_center_size", ("encode_center_size", "decode_center_size"))
    box_normalized = fields.flag(True)
    axis = fields.integer(0, low=0, high=1)
    variance = fields.reals(())

    @property
    def encodes(self) -> bool:
        return self.code_type == "encode_center_size"

    def check_shape(self) -> None:
        expect_coordinates(self, self.priors, self.prior_variances, self.targets)
        expect_boxes(self, self.priors, 2)
        expect_boxes(self, self.targets, 2 if self.encodes else 3)
        self.expect_shape(self.prior_variances, self.priors.shape)
        if len(self.variance) not in ((0, 4) if self.prior_variances is None else (0,)):
            raise self.model_error(f"variance {list(self.variance)} must hold 4 values, or none beside PriorBoxVar")
        if not self.encodes and self.targets.shape[1 - self.axis] != self.priors.shape[0]:
            raise self.error(
                f"axis {1 - self.axis} of {self.label(self.targets)} must be as long as {self.label(self.priors)}"
            )

    def infer_shape_impl(self) -> None:
        shape = (self.targets.shape[0], *self.priors.shape) if self.encodes else self.targets.shape
        self.out.describe(shape, self.targets.dtype, self.targets.lod)

    def shared_variances(self) -> Array:
        return np.array([self.variance or (1, 1, 1, 1)], self.priors.dtype)

    def reference(self) -> None:
        priors, targets, pixel = self.priors.array, self.targets.array, int(not self.box_normalized)
        variances = self.shared_variances() if self.prior_variances is None else self.prior_variances.array
        if self.encodes:
            centres, sizes = centres_and_sizes(priors, pixel)
            low, high = targets[:, None, :2], targets[:, None, 2:]
            parts = ((low + high) / 2 - centres) / sizes, np.log(np.abs((high - low + pixel) / sizes))
            self.out.store(np.concatenate(parts, axis=-1) / variances)
        else:
            deltas = targets * np.expand_dims(variances, self.axis)
            self.out.store(decoded(np.expand_dims(priors, self.axis), deltas, pixel))


@native_kernel("decode", BoxCoder, rules_out=lambda op: "it encodes" if op.encodes else None)
def decode(op: BoxCoder, tape: TapeBuilder) -> None:
    rows, columns, _ = op.out.shape
    variances = tape.optional(op.prior_variances) or tape.constant(op.shared_variances())
    tape.call(
        "box_decode",
        (tape.dense(op.priors), variances, tape.dense(op.targets), tape.output(op.out)),
        (rows, columns, op.axis, op.prior_variances is not None, not op.box_normalized),
        work=op.out.size * 4 * WORK_PER_ELEMENT,
    )


@register("decode_bboxes")
class DecodeBboxes(Op):
    """Caffe's SSD decoding. Loc is [batch, priors * 4], and Prior is [1, 2, priors * 4]: boxes, then variances."""

    deltas = fields.input("Loc")
    priors = fields.input("Prior")
    out = fields.output("Bbox")
    batch_num = fields.integer(low=0)
    num_priors = fields.integer(low=0)
    code_type = fields.text(choices=("corner", "center_size", "corner_size"))
    variance_encoded_in_target = fields.flag(False)
    fixed_attrs = {"share_location": True}
    ignored_attrs = ("background_label_id", "num_loc_classes")  # they matter only where locations are not shared

    def check_shape(self) -> None:
        expect_coordinates(self, self.deltas, self.priors)
        self.expect_shape(self.deltas, (self.batch_num, self.num_priors * 4))
        if not (self.variance_encoded_in_target and self.priors.shape == (1, 1, self.num_priors * 4)):
            self.expect_shape(self.priors, (1, 2, self.num_priors * 4))

    def infer_shape_impl(self) -> None:
        self.out.describe(self.deltas.shape, self.deltas.dtype)

    def reference(self) -> None:
        priors = self.priors.array[0, 0].reshape(-1, 4)
        deltas = self.deltas.array.reshape(self.batch_num, self.num_priors, 4)
        if not self.variance_encoded_in_target:
            deltas = deltas * self.priors.array[0, 1].reshape(-1, 4)
        if self.code_type == "corner_size":
            deltas = deltas * np.tile(centres_and_sizes(priors, 0)[1], 2)
        boxes = decoded(priors, deltas, 0) if self.code_type == "center_size" else priors + deltas
        self.out.store(boxes.reshape(self.out.shape))


@register("box_clip")
class BoxClip(Op):
    """Clips boxes to their images as they were before resizing. ImInfo has a height, width and scale for each."""

    boxes = fields.input("Input")
    image_info = fields.input("ImInfo")
    out = fields.output("Output")

    def check_shape(self) -> None:
        expect_coordinates(self, self.boxes, self.image_info)
        self.expect_min_rank(self.boxes, 2)
        expect_boxes(self, self.boxes)
        self.expect_shape(self.image_info, (image_count(self, self.boxes, None) if self.boxes.lod else 1, 3))

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.boxes)

    def reference(self) -> None:
        sizes = original_sizes(self.image_info.array)
        if self.boxes.lod:
            sizes = sizes[image_of_each_row(rows_per_image(self, self.boxes, None))]
        self.out.store(clipped(self.boxes.array, sizes.reshape(len(sizes), *[1] * (self.boxes.rank - 2), 2), 1))


@register("polygon_box_transform")
class PolygonBoxTransform(Op):
    """EAST's geometry: turns offsets from each cell into coordinates. Even channels are x, and odd ones y."""

    x = fields.input("Input")
    out = fields.output("Output")

    def check_shape(self) -> None:
        expect_coordinates(self, self.x)
        self.expect_rank(self.x, 4)
        if self.x.shape[1] % 2:
            raise self.error(f"{self.label(self.x)} must have an even number of channels")

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype)

    def reference(self) -> None:
        cells = np.indices(self.x.shape[2:], self.x.dtype)[::-1] * _EAST_STRIDE
        self.out.store(np.tile(cells, (self.x.shape[1] // 2, 1, 1)) - self.x.array)
