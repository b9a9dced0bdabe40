"""Ops that look at a window of pixels or of channels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lite.core import Array, Op, OpDesc, Scope, Shape, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..pool import Pool2d
from ..reduce import emit_reduce
from ..spatial import MAX_WINDOW, ImageOp, zero_padded


@register("max_pool2d_with_index")
class MaxPoolWithIndex(Pool2d):
    """Mask holds where each window's first maximum lies in its flattened image, or -1 if the window is all padding."""

    mask = fields.optional_output("Mask")
    pooling_type = "max"
    fixed_attrs = {"fractional": False}

    def infer_shape_impl(self) -> None:
        super().infer_shape_impl()
        if self.mask is not None:
            self.mask.describe(self.out.shape, dtypes.INT32)

    def reference(self) -> None:
        values = self.array_from_format(self.x.array)
        positions = np.broadcast_to(np.arange(np.prod(values.shape[2:])).reshape(values.shape[2:]), values.shape)
        counts = self.shape_from_format(self.out.shape)
        for axis in reversed(range(2, values.ndim)):  # the innermost first, so that ties go to the earliest position
            values, positions = self._pool_along(axis, counts[axis], values, positions)
        self.out.store(self.array_to_format(values))
        if self.mask is not None:
            self.mask.store(self.array_to_format(positions))

    def _pool_along(self, axis: int, count: int, values: Array, positions: Array) -> tuple[Array, Array]:
        begins, ends, _ = self.windows(axis - 2, values.shape[axis], count)
        shape = (*values.shape[:axis], count, *values.shape[axis + 1 :])
        self.expect_room(*shape)
        best, found = np.full(shape, np.finfo(values.dtype).min), np.full(shape, -1)
        for tap in range((ends - begins).max()):
            is_inside = (begins + tap < ends).reshape(-1, *[1] * (values.ndim - 1 - axis))
            taken = values.take(begins + tap, axis, mode="clip")
            wins = is_inside & (taken > best)
            best = np.where(wins, taken, best)
            found = np.where(wins, positions.take(begins + tap, axis, mode="clip"), found)
        return best, found


@register("max_pool3d_with_index")
class MaxPool3dWithIndex(MaxPoolWithIndex):
    spatial_rank = 3


@register("unfold")
class Unfold(Op):
    """Y is [N, C * kernel height * kernel width, windows]. `paddings` is top, left, bottom, right."""

    x = fields.input("X")
    out = fields.output("Y")
    kernel_sizes = fields.integers(low=1, high=MAX_WINDOW)
    strides = fields.integers((1, 1), low=1, high=MAX_WINDOW)
    paddings = fields.integers((0, 0, 0, 0), low=0, high=MAX_WINDOW)
    dilations = fields.integers((1, 1), low=1, high=MAX_WINDOW)

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        for name, count in (("kernel_sizes", 2), ("strides", 2), ("paddings", 4), ("dilations", 2)):
            if len(getattr(self, name)) != count:
                raise self.model_error(f"attribute {name} must hold {count} values, but is {list(getattr(self, name))}")
        self.pads = (self.paddings[::2], self.paddings[1::2])
        self.extents = tuple([(taps - 1) * apart + 1 for taps, apart in zip(self.kernel_sizes, self.dilations)])

    def window_counts(self) -> Shape:
        axes = zip(self.x.shape[2:], self.pads, self.extents, self.strides)
        return tuple([(size + sum(pad) - extent) // stride + 1 for size, pad, extent, stride in axes])

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        if min(self.window_counts()) < 1:
            raise self.error(f"{self.label(self.x)} is too small for a window that spans {list(self.extents)}")

    def infer_shape_impl(self) -> None:
        (batch, channels, _, _), (rows, columns) = self.x.shape, self.window_counts()
        self.out.describe((batch, channels * self.kernel_sizes[0] * self.kernel_sizes[1], rows * columns), self.x.dtype)

    def reference(self) -> None:
        padded = zero_padded(self, self.x.array, self.pads)
        windows = sliding_window_view(padded, self.extents, (2, 3))
        steps = (slice(None, None, step) for step in (1, 1, *self.strides, *self.dilations))
        self.out.store(windows[tuple(steps)].transpose(0, 1, 4, 5, 2, 3).copy().reshape(self.out.shape))


@native_kernel("copy", Unfold, dtypes=(), rules_out=lambda op: "it pads" if any(op.paddings) else None)
def unfold(op: Unfold, tape: TapeBuilder) -> str | None:
    source = tape.view(op.x)
    steps = [step * stride for step, stride in zip((*op.dilations, *op.strides), source.strides[2:] * 2)]
    windows = source.strided((*source.shape[:2], *op.kernel_sizes, *op.window_counts()), (*source.strides[:2], *steps))
    tape.copy(windows, tape.output(op.out).split_as(windows.shape))
    return None


@register("maxout")
class Maxout(Op):
    """The maximum of each run of `groups` channels."""

    x = fields.input("X")
    out = fields.output("Out")
    groups = fields.integer(low=1)
    axis = fields.integer(1)

    def split_shape(self) -> tuple[Shape, int]:
        """X's shape with the runs on an axis of their own, and that axis."""
        shape, axis = self.x.shape, self.axis_of(self.axis, self.x.rank)
        if shape[axis] % self.groups:
            raise self.error(f"axis {axis} of {self.label(self.x)} must be a multiple of {self.groups} (groups)")
        return (*shape[:axis], shape[axis] // self.groups, self.groups, *shape[axis + 1 :]), axis + 1

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)

    def infer_shape_impl(self) -> None:
        shape, axis = self.split_shape()
        self.out.describe(shape[:axis] + shape[axis + 1 :], self.x.dtype)

    def reference(self) -> None:
        shape, axis = self.split_shape()
        self.out.store(self.x.array.reshape(shape).max(axis))


@native_kernel("reduce", Maxout)
def maxout(op: Maxout, tape: TapeBuilder) -> str | None:
    shape, axis = op.split_shape()
    tape.alias(op.out, emit_reduce(tape, tape.view(op.x).split_as(shape), (axis,), "max"))
    return None


@register("lrn")
class LocalResponseNorm(ImageOp):
    """X / (k + alpha * the sum of squares over `n` channels) ^ beta. Unlike Caffe's, alpha is not divided by `n`."""

    x = fields.input("X")
    out = fields.output("Out")
    base = fields.optional_output("MidOut")
    n = fields.integer(5, low=1, high=MAX_WINDOW)
    k = fields.real(2.0)
    alpha = fields.real(1e-4)
    beta = fields.real(0.75)
    fixed_attrs = {"norm_region": "AcrossChannels"}

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        if self.n % 2 == 0:
            raise self.model_error(f"attribute n is {self.n}, but must be odd")

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)
        if self.base is not None:
            self.base.describe(self.x.shape, self.x.dtype)

    def reference(self) -> None:
        squares = np.square(self.array_from_format(self.x.array))
        sums = squares.copy()
        for distance in range(1, min(self.n // 2 + 1, squares.shape[1])):
            sums[:, distance:] += squares[:, :-distance]
            sums[:, :-distance] += squares[:, distance:]
        base = self.array_to_format(self.k + self.alpha * sums)
        self.out.store(self.x.array * base**-self.beta)
        if self.base is not None:
            self.base.store(base)
