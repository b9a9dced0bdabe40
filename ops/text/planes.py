"""Ops on a batch of images of different sizes, as MatchPyramid makes from pairs of texts.

Such a batch is one column of values. Its LoD cuts it into [channels, height, width] blocks, whose heights and widths
are the lengths of the sequences of two other tensors.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from lite.core import Array, Op, Tensor, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View
from lite.planner.builder import WORK_PER_ELEMENT

from ..epilogue import NO_ACTIVATION_WORDS
from ..gemm import blocking, round_up
from ..linear.native import emit_linear
from ..sequence.batch import expect_same_batch, offsets_of
from ..sequence.windows import patches
from ..spatial import zero_padded

_MAX_INT = 2**30  # C adds these to sizes in 32 bits on small machines


def _store_blocks(out: Tensor, blocks: list[Array]) -> None:
    out.store(np.concatenate([np.empty(0, out.dtype), *(block.ravel() for block in blocks)]).reshape(out.shape))


def _describe_blocks(out: Tensor, sizes: Array, like: Tensor) -> None:
    offsets = offsets_of(sizes)
    out.describe((offsets[-1], 1), like.dtype, (offsets,))


def _plane_table(tape: TapeBuilder, *offsets: Sequence[int] | Array) -> View:
    """A `plane` of kernels_c/kernels/planes.c for each image, and one for the end."""
    return tape.constant(np.array(offsets, np.int64).T)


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
        projected, y = blas.tensordot(self.x.array, self.weights.array, 1), self.y.array
        pairs = zip(pairwise(self.x.lod[0]), pairwise(self.y.lod[0]))
        _store_blocks(
            self.out,
            [blas.matmul(projected[slice(*rows)].swapaxes(0, 1), y[slice(*columns)].T) for rows, columns in pairs],
        )
        if self.projected is not None:
            self.projected.store(projected.reshape(-1, 1))


@native_kernel("gemm", MatchMatrixTensor)
def match_matrix_tensor(op: MatchMatrixTensor, tape: TapeBuilder) -> str | None:
    depth, widest, offsets = op.y.shape[1], int(np.diff(op.y.lod[0]).max()), op.out.lod[0]
    projected = tape.new((op.x.shape[0], op.channels, depth)) if op.projected is None else tape.output(op.projected)
    emit_linear(tape, projected, tape.view(op.x), op.weights, op.x.shape[1], False, (None, None, NO_ACTIVATION_WORDS))
    planes = _plane_table(tape, offsets, offsets, op.x.lod[0], op.y.lod[0])
    tape.call(
        "match_matrix",
        (projected, tape.dense(op.y), planes, tape.output(op.out)),
        (len(offsets) - 1, op.channels, depth, *blocking(tape, depth, widest)),
        work=op.out.size * depth,
        multiply_adds=op.out.size * depth,
        scratch=4 * depth * round_up(widest, tape.instruction_set.lanes),
    )
    return None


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

    def plane_table(self, tape: TapeBuilder, out_offsets: Sequence[int] | Array) -> View:
        return _plane_table(tape, self.x.lod[0], out_offsets, self.rows.lod[0], self.columns.lod[0])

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
    row_stride = fields.integer(1, name="StrideH", low=1, high=_MAX_INT)
    column_stride = fields.integer(1, name="StrideW", low=1, high=_MAX_INT)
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
        self.expect_room(self.out.size // self.out_channels, self.weights.shape[1])
        margins = [(size // 2, (size - 1) // 2) for size in window]
        padded = (zero_padded(self, image, margins) for image in self.images(self.in_channels) if image.size)
        _store_blocks(
            self.out, [blas.matmul(self.weights.array, patches(image, window, strides).T) for image in padded]
        )


@native_kernel("gemm", VarConv2d)
def var_conv_2d(op: VarConv2d, tape: TapeBuilder) -> str | None:
    depth, pixels = op.weights.shape[1], op.out.size // op.out_channels
    blocks, window = blocking(tape, depth, pixels), (op.window_height, op.window_width, op.row_stride, op.column_stride)
    tape.call(
        "var_conv",
        (tape.dense(op.x), tape.dense(op.weights), op.plane_table(tape, op.out.lod[0]), tape.output(op.out)),
        (len(op.heights), op.in_channels, op.out_channels, *window, *blocks),
        work=pixels * depth * (op.out_channels + WORK_PER_ELEMENT),
        multiply_adds=op.out.size * depth,
        scratch=4 * depth * blocks.panel,
    )
    return None


@register("sequence_topk_avg_pooling")
class SequenceTopkAvgPooling(OnPlanes):
    """For each row of an image, each channel and each k in `topks`: the sum of its k largest values, over k."""

    channels = fields.integer(name="channel_num", low=1)
    topks = fields.integers(low=1, high=_MAX_INT)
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


@native_kernel("largest", SequenceTopkAvgPooling)
def sequence_topk_avg_pooling(op: SequenceTopkAvgPooling, tape: TapeBuilder) -> str | None:
    most = min(max(op.topks), int(op.widths.max()))
    tape.call(
        "topk_average",
        (tape.dense(op.x), op.plane_table(tape, np.array(op.rows.lod[0]) * op.out.shape[1]), tape.output(op.out)),
        (len(op.heights), op.channels, most, len(op.topks), *op.topks),
        work=op.x.size * most * WORK_PER_ELEMENT,
        scratch=4 * (most + 2),
    )
    return None
