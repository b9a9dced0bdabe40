"""Sliding windows along sequences, and over images to make sequences."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lite.core import Array, Op, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..epilogue import NO_ACTIVATION_WORDS
from ..linear.native import emit_linear
from ..spatial import zero_padded
from .batch import bounds_by_row, even_offsets, offsets_of
from .rows import ZERO_ROW, emit_gather, take_rows


@register("sequence_conv")
class SequenceConv(Op):
    """Row t of Out is rows t + contextStart on of its sequence, joined, times Filter.

    Beyond a sequence lie zeros, or with `paddingTrainable` the rows of PaddingData: those before it, then those after.
    """

    x = fields.input("X")
    weights = fields.input("Filter")
    padding = fields.optional_input("PaddingData")
    out = fields.output("Out")
    length = fields.integer(name="contextLength", low=1)
    start = fields.integer(0, name="contextStart", low=-(2**31), high=2**31)
    has_padding = fields.flag(False, name="paddingTrainable")
    fixed_attrs = {"contextStride": 1}

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_rank(self.weights, 2)
        self.expect_lod(self.x)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_shape(self.weights, (self.length * self.x.shape[1], self.weights.shape[1]))
        self.sources = [self.x]
        if self.has_padding:
            if self.padding is None:
                raise self.model_error("paddingTrainable is set, but input PaddingData is missing")
            beyond = max(-self.start, 0) + max(self.start + self.length - 1, 0)
            self.expect_shape(self.padding, (beyond, self.x.shape[1]))
            self.sources.append(self.padding)
        for tensor in (self.weights, *self.sources):
            self.expect_dtype(tensor, self.x.dtype)

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.weights.shape[1]), self.x.dtype, self.x.lod)

    def window_rows(self) -> Array:
        count = self.x.shape[0]
        self.expect_room(count, self.length, self.x.shape[1])
        begins, ends = (bounds[:, None] for bounds in bounds_by_row(self.x.lod[-1]))
        rows = np.arange(count)[:, None] + np.arange(self.start, self.start + self.length)
        outside: Array | int = ZERO_ROW
        if self.has_padding:
            outside = count + max(-self.start, 0) + rows - np.where(rows < begins, begins, ends)
        return np.where((rows >= begins) & (rows < ends), rows, outside)

    def reference(self) -> None:
        windows = take_rows([tensor.array for tensor in self.sources], self.window_rows())
        self.out.store(blas.matmul(windows.reshape(self.x.shape[0], self.weights.shape[0]), self.weights.array))


@native_kernel("gemm", SequenceConv)
def sequence_conv(op: SequenceConv, tape: TapeBuilder) -> str | None:
    depth = op.weights.shape[0]
    windows = tape.new((op.x.shape[0], depth))
    emit_gather(tape, [tape.view(tensor) for tensor in op.sources], op.window_rows(), windows)
    emit_linear(tape, tape.output(op.out), windows, op.weights, depth, False, (None, None, NO_ACTIVATION_WORDS))
    return None


@register("row_conv")
class RowConv(Op):
    """A depthwise convolution that looks ahead in time. X has a LoD, or is [batch, steps, width]."""

    x = fields.input("X")
    weights = fields.input("Filter")
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_rank(self.weights, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.weights, self.x.dtype)
        self.expect_rank(self.x, 2 if self.x.lod else 3)
        self.expect_shape(self.weights, (self.weights.shape[0], self.x.shape[-1]))
        self.offsets = self.expect_lod(self.x) if self.x.lod else even_offsets(*self.x.shape[:2])

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        x = self.x.array.reshape(self.offsets[-1], self.x.shape[-1])
        self.expect_room(len(x), *self.weights.shape)
        windows = take_rows([x], _rows_ahead(self.offsets, self.weights.shape[0]))
        self.out.store(np.einsum("rtc,tc->rc", windows, self.weights.array).reshape(self.out.shape))


def _rows_ahead(offsets: tuple[int, ...], length: int) -> Array:
    """For each row, the `length` rows from it on, with ZERO_ROW past the end of its sequence."""
    rows = np.arange(offsets[-1])[:, None] + np.arange(length)
    return np.where(rows < bounds_by_row(offsets)[1][:, None], rows, ZERO_ROW)


@register("sequence_enumerate")
class SequenceEnumerate(Op):
    """Row t of Out is the `win_size` ids from t on, with `pad_value` past the end of the sequence."""

    x = fields.input("X")
    out = fields.output("Out")
    win_size = fields.integer(low=1)
    pad_value = fields.integer(0, low=-(2**31), high=2**31 - 1)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.INDICES)
        self.expect_size(self.x, self.expect_lod(self.x)[-1])

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.win_size), self.x.dtype, self.x.lod)

    def reference(self) -> None:
        rows = _rows_ahead(self.x.lod[-1], self.win_size)
        self.out.store(np.where(rows == ZERO_ROW, self.pad_value, self.x.array.take(rows, mode="clip")))


def patches(padded: Array, window: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """The windows of a [C, H, W] image as rows, each in the order channel, y, x."""
    windows = sliding_window_view(padded, window, (1, 2))[:, :: strides[0], :: strides[1]]
    rows: Array = windows.transpose(1, 2, 0, 3, 4).reshape(windows.shape[1] * windows.shape[2], -1)
    return rows


@register("im2sequence")
class Im2Sequence(Op):
    """Each image becomes a sequence of its windows. `paddings` are top, left, bottom, right.

    In a batch of several, Y gives each image's real height and width, before they were divided by `out_stride`.
    """

    x = fields.input("X")
    real_sizes = fields.optional_input("Y", decides_shape=True)
    out = fields.output("Out")
    kernels = fields.integers(low=1)
    strides = fields.integers((1, 1), low=1)
    paddings = fields.integers((0, 0, 0, 0), low=0, high=2**15)
    out_stride = fields.integers((1, 1), low=1)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        for name, count in (("kernels", 2), ("strides", 2), ("paddings", 4), ("out_stride", 2)):
            if len(getattr(self, name)) != count:
                raise self.model_error(f"attribute {name} must hold {count} values, not {list(getattr(self, name))}")
        self.expect_shape(self.real_sizes, (self.x.shape[0], 2))

    def grids(self) -> Array:
        """The rows and columns of windows in each image."""
        sizes = np.tile(self.x.shape[2:], (self.x.shape[0], 1))
        if self.real_sizes is not None and len(sizes) > 1:
            real = np.ceil(np.trunc(self.real_sizes.array) / self.out_stride)
            if not ((real >= 0) & (real <= sizes)).all():
                raise self.data_error(f"the sizes in Y, over out_stride, must lie within {self.label(self.x)}")
            sizes = real.astype(np.int64)
        room = sizes + self.paddings[:2] + self.paddings[2:] - self.kernels
        if (room < 0).any():
            raise self.error(f"a window of {list(self.kernels)} does not fit in an image of {self.label(self.x)}")
        grids: Array = room // self.strides + 1
        return grids

    def infer_shape_impl(self) -> None:
        offsets = offsets_of(self.grids().prod(1))
        self.out.describe((offsets[-1], self.x.shape[1] * self.kernels[0] * self.kernels[1]), self.x.dtype, (offsets,))

    def reference(self) -> None:
        top, left, bottom, right = self.paddings
        images = zero_padded(self, self.x.array, ((top, bottom), (left, right)))
        extents = (self.grids() - 1) * self.strides + self.kernels
        parts = [patches(image[:, :h, :w], self.kernels, self.strides) for image, (h, w) in zip(images, extents)]
        self.out.store(np.concatenate([np.empty((0, self.out.shape[1]), self.x.dtype), *parts]))


def _is_irregular(op: Im2Sequence) -> str | None:
    return "it pads, or its images differ in size" if any(op.paddings) or op.real_sizes is not None else None


@native_kernel("copy", Im2Sequence, dtypes=(), rules_out=_is_irregular)
def im2sequence(op: Im2Sequence, tape: TapeBuilder) -> str | None:
    image = tape.view(op.x)
    by_image, by_channel, by_row, by_column = image.strides
    shape = (image.shape[0], *op.grids()[0].tolist(), image.shape[1], *op.kernels)
    strides = (by_image, by_row * op.strides[0], by_column * op.strides[1], by_channel, by_row, by_column)
    tape.copy(image.strided(shape, strides), tape.output(op.out).split_as(shape))
    return None
