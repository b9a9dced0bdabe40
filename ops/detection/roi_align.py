"""Pooling regions of a feature map to one size."""

import numpy as np

from lite.core import Array, Op, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, real_word
from lite.planner.builder import WORK_PER_ELEMENT

from .batches import counts_operand, image_count, image_of_each_row, rows_per_image
from .boxes import expect_boxes, expect_coordinates

# Along one side of a bin. It bounds the time that a wild region can take.
_MOST_SAMPLES = 1 << 16


@register("roi_align")
class RoiAlign(Op):
    """Each bin is the mean of a grid of bilinear samples: `sampling_ratio` along a side, or else one for each pixel."""

    x = fields.input("X")
    rois = fields.input("ROIs")
    counts = fields.optional_input("RoisNum")
    offsets = fields.optional_input("RoisLod")
    out = fields.output("Out")
    spatial_scale = fields.real(1.0)
    pooled_height = fields.integer(1, low=1)
    pooled_width = fields.integer(1, low=1)
    sampling_ratio = fields.integer(-1, high=_MOST_SAMPLES)
    aligned = fields.flag(False)

    def check_shape(self) -> None:
        expect_coordinates(self, self.x, self.rois)
        self.expect_rank(self.x, 4)
        expect_boxes(self, self.rois, 2)
        if 0 in self.x.shape[2:]:
            raise self.error(f"{self.label(self.x)} must have at least one pixel")
        self.expect_dtype(self.offsets, *dtypes.INDICES)
        if self.rois.shape[0]:
            images = image_count(self, self.rois, self.counts) if self.offsets is None else self.offsets.size - 1
            if images != self.x.shape[0]:
                raise self.error(f"{self.label(self.rois)} is for {images} images, unlike {self.label(self.x)}")

    def infer_shape_impl(self) -> None:
        shape = (self.rois.shape[0], self.x.shape[1], self.pooled_height, self.pooled_width)
        self.out.describe(shape, self.x.dtype)

    def size_message(self) -> str:
        return f"the regions in {self.label(self.rois)} must be finite, with bins under {_MOST_SAMPLES} pixels long"

    def owners(self) -> Array:
        """The image of each region."""
        if self.offsets is None:
            return image_of_each_row(rows_per_image(self, self.rois, self.counts))
        offsets = self.offsets.array.ravel().tolist()
        if offsets != sorted(offsets) or (offsets[0], offsets[-1]) != (0, self.rois.shape[0]):
            raise self.data_error(f"{self.label(self.offsets)} must rise from 0 to {self.rois.shape[0]}: {offsets}")
        return image_of_each_row(np.diff(offsets).tolist())

    def shares(self, ends: Array, bins: int, pixels: int) -> Array:
        """Along one axis: how much of each pixel goes into each bin, as [bins, pixels]."""
        length = ends[1] - ends[0]
        step = (length if self.aligned else np.maximum(length, ends.dtype.type(1))) / ends.dtype.type(bins)
        if not abs(step) < _MOST_SAMPLES:
            raise self.data_error(self.size_message())
        samples = self.sampling_ratio if self.sampling_ratio > 0 else max(int(np.ceil(step)), 0)
        self.expect_room(bins, max(samples, pixels))
        within = (np.arange(samples, dtype=ends.dtype) + 0.5) / samples
        points = ends[0] + step * (np.arange(bins, dtype=ends.dtype)[:, None] + within)
        weight = ((points >= -1) & (points <= pixels)).astype(ends.dtype) / samples
        fraction, below = np.modf(np.clip(points, 0, pixels - 1))
        shares, rows = np.zeros((bins, pixels + 1), ends.dtype), np.arange(bins)[:, None]
        np.add.at(shares, (rows, below.astype(np.intp)), weight * (1 - fraction))
        np.add.at(shares, (rows, below.astype(np.intp) + 1), weight * fraction)
        return shares[:, :-1]

    def reference(self) -> None:
        x, result = self.x.array, np.zeros(self.out.shape, self.out.dtype)
        rois = self.rois.array * np.float32(self.spatial_scale) - (0.5 if self.aligned else 0)
        for pooled, roi, image in zip(result, rois, self.owners() if len(rois) else ()):
            down = self.shares(roi[1::2], self.pooled_height, x.shape[2])
            across = self.shares(roi[::2], self.pooled_width, x.shape[3])
            self.expect_room(x.shape[1], self.pooled_height, x.shape[3])
            rows, columns = np.flatnonzero(down.any(axis=0)), np.flatnonzero(across.any(axis=0))
            pooled[...] = blas.matmul(
                blas.matmul(down[:, rows], x[image][:, rows[:, None], columns]), across[:, columns].T
            )
        self.out.store(result)


@native_kernel(
    "separable", RoiAlign, layout="channels last", rules_out=lambda op: None if op.offsets is None else "it has RoisLod"
)
def align(op: RoiAlign, tape: TapeBuilder) -> None:
    x, out = tape.channels_last(op.x), tape.output_image(op.out)
    counts, failure = counts_operand(op, tape, op.rois, op.counts)
    tape.call(
        "roi_align",
        (x, tape.dense(op.rois), counts, out),
        (
            *(*x.shape, *x.strides, *out.shape, *out.strides, counts.itemsize),
            *(op.sampling_ratio, _MOST_SAMPLES, op.aligned, real_word(op.spatial_scale)),
        ),
        work=op.out.size * 2 * WORK_PER_ELEMENT,
        scratch=4 * (op.pooled_height * (x.shape[2] + 2) + op.pooled_width * (x.shape[3] + 2)),
        failure="; and ".join(filter(None, (op.size_message(), failure))),
    )
