"""Ops on a batch of images of different sizes, as MatchPyramid makes from pairs of texts.

Such a batch is one column of values. Its LoD cuts it into [channels, height, width] blocks, whose heights and widths
are the lengths of the sequences of two other tensors.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, register

from ..sequence.batch import expect_same_batch, offsets_of
from ..sequence.windows import patches


def _store_blocks(out: Tensor, blocks: list[Array]) -> None:
    out.store(np.concatenate([np.empty(0, out.dtype), *(block.ravel() for block in blocks)]).reshape(out.shape))


def _describe_blocks(out: Tensor, sizes: Array, like: Tensor) -> None:
    offsets = offsets_of(sizes)
    out.describe((offsets[-1], 1), like.dtype, (offsets,))


@register("match_matrix_tensor")
class MatchMatrixTensor(Op):
    """Channel t of a pair's image is its X times W[:, t] times its Y transposed."""

    x = fields.input("X")
    y = fields.input("Y")
    weights = fields.input("W")
    out = fields.output("Out")
    projected = fields.optional_output("Tmp")
    channels = fields.integer(1, name="dim_t", low=1)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        expect_same_batch(self, [self.x, self.y], 0)
        for tensor in (self.x, self.y):
            self.expect_rank(tensor, 2)
        for tensor in (self.y, self.weights):
            self.expect_dtype(tensor, self.x.dtype)
        self.expect_shape(self.weights, (self.x.shape[1], self.channels, self.y.shape[1]))

    def infer_shape_impl(self) -> None:
        _describe_blocks(self.out, self.channels * np.diff(self.x.lod[0]) * np.diff(self.y.lod[0]), self.x)
        if self.projected is not None:
            self.projected.describe((self.x.shape[0] * self.channels * self.y.shape[1], 1), self.x.dtype)

    def reference(self) -> None:
        projected, y = np.tensordot(self.x.array, self.weights.array, 1), self.y.array
        pairs = zip(pairwise(self.x.lod[0]), pairwise(self.y.lod[0]))
        _store_blocks(
            self.out, [projected[slice(*rows)].swapaxes(0, 1) @ y[slice(*columns)].T for rows, columns in pairs]
        )
        if self.projected is not None:
            self.projected.store(projected.reshape(-1, 1))


class OnPlanes(Op):
    x = fields.input("X")
    rows = fields.input("ROW", shape_only=True)
    columns = fields.input("COLUMN", shape_only=True)
    out = fields.output("Out")

    def check_planes(self, channels: int) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        expect_same_batch(self, [self.x, self.rows, self.columns], 0)
        self.expect_size(self.x, self.x.shape[0])
        sizes, self.heights, self.widths = (np.diff(tensor.lod[0]) for tensor in (self.x, self.rows, self.columns))
        for index in np.flatnonzero(sizes != channels * self.heights * self.widths):
            wanted = f"{channels} channels of {self.heights[index]}x{self.widths[index]}"
            raise self.error(f"sequence {index} of {self.label(self.x)} must hold {wanted}, not {sizes[index]} values")

    def images(self, channels: int) -> Iterator[Array]:
        for (begin, end), height, width in zip(pairwise(self.x.lod[0]), self.heights, self.widths):
            yield self.x.array[begin:end].reshape(channels, height, width)


@register("var_conv_2d")
class VarConv2d(OnPlanes):
    """A convolution of each image, with its window centred on every stride-th pixel."""

    weights = fields.input("W")
    in_channels = fields.integer(1, name="InputChannel", low=1)
    out_channels = fields.integer(1, name="OutputChannel", low=1)
    window_height = fields.integer(1, name="KernelH", low=1)
    window_width = fields.integer(1, name="KernelW", low=1)
    row_stride = fields.integer(1, name="StrideH", low=1)
    column_stride = fields.integer(1, name="StrideW", low=1)
    unused_outputs = ("Col",)

    def check_shape(self) -> None:
        self.check_planes(self.in_channels)
        self.expect_dtype(self.weights, self.x.dtype)
        self.expect_shape(self.weights, (self.out_channels, self.in_channels * self.window_height * self.window_width))

    def infer_shape_impl(self) -> None:
        heights, widths = -(-self.heights // self.row_stride), -(-self.widths // self.column_stride)
        _describe_blocks(self.out, self.out_channels * heights * widths, self.x)

    def reference(self) -> None:
        window, strides = (self.window_height, self.window_width), (self.row_stride, self.column_stride)
        margins = [(0, 0), *((size // 2, (size - 1) // 2) for size in window)]
        padded = (np.pad(image, margins) for image in self.images(self.in_channels) if image.size)
        _store_blocks(self.out, [self.weights.array @ patches(image, window, strides).T for image in padded])


@register("sequence_topk_avg_pooling")
class SequenceTopkAvgPooling(OnPlanes):
    """For each row of an image, each channel and each k in `topks`: the sum of its k largest values, over k."""

    channels = fields.integer(name="channel_num", low=1)
    topks = fields.integers(low=1)
    unused_outputs = ("pos",)

    def check_shape(self) -> None:
        self.check_planes(self.channels)

    def infer_shape_impl(self) -> None:
        self.out.describe((self.rows.shape[0], self.channels * len(self.topks)), self.x.dtype, self.rows.lod[:1])

    def reference(self) -> None:
        topks, blocks = np.array(self.topks, np.int64), []
        for image in self.images(self.channels):
            descending = -np.sort(-image.swapaxes(0, 1))
            sums = np.pad(descending, ((0, 0), (0, 0), (1, 0))).cumsum(2)
            blocks.append(sums[:, :, np.minimum(topks, image.shape[2])] / topks)
        _store_blocks(self.out, blocks)
