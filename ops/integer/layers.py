"""Convolutions and fully connected layers that multiply codes by int8 weights, and sum exactly."""

from math import prod

import numpy as np

from lite.core import Array, Shape, blas, dtypes, fields, register

from ..conv.conv2d import Filtering
from .recode import LARGEST_CODE, Recoding

MAX_DEPTH = 1 << 16
"""The most products whose sum is sure to fit 32 bits."""


def for_each_filter(by_channel: Array, filters: Shape, groups: int) -> Array:
    """A value for each input channel, or one for all, as [filters, channels / groups]."""
    count, channels = filters[:2]
    return np.broadcast_to(by_channel, groups * channels).reshape(groups, channels).repeat(count // groups, 0)


class IntegerLayer(Recoding):
    """The result is Scale * sum((code - InputZero) * Filter). Scale has an entry for each filter."""

    x = fields.input("Input")
    weights = fields.input("Filter")
    input_zero = fields.input("InputZero")
    scale = fields.input("Scale")
    out = fields.output("Output")
    groups = 1

    def check_operands(self) -> None:
        self.expect_dtype(self.x, dtypes.UINT8)
        self.expect_dtype(self.weights, dtypes.INT8)
        self.expect_dtype(self.input_zero, dtypes.UINT8)
        self.expect_dtype(self.scale, dtypes.FLOAT32)
        count, channels, *_ = self.weights.shape
        if not count or not 0 < prod(self.weights.shape[1:]) <= MAX_DEPTH:
            raise self.error(f"{self.label(self.weights)} must have filters of 1 to {MAX_DEPTH} weights")
        self.expect_shape(self.scale, (count,))
        if self.input_zero.shape != (1,):
            self.expect_shape(self.input_zero, (channels * self.groups,))

    def source_grid(self) -> tuple[Array, Array]:
        return self.scale.array.astype(np.float64), np.zeros(1)

    def largest_source(self) -> float:
        return prod(self.weights.shape[1:]) * LARGEST_CODE * 128.0

    def zeros(self) -> Array:
        """The code for zero in each channel."""
        return np.broadcast_to(self.input_zero.array, self.weights.shape[1] * self.groups)

    def _by_channel(self, weights: Array, codes: Array) -> Array:
        """Each filter's sum, if all the pixels that it meets are `codes`."""
        count, channels = weights.shape[:2]
        by_group = np.broadcast_to(codes, self.groups * channels).reshape(self.groups, channels).astype(np.int32)
        taps = weights.reshape(self.groups, count // self.groups, channels, -1)
        return np.asarray(np.einsum("gfct,gc->gf", taps, by_group), np.int64).ravel()

    def sums_of_zeros(self, code_offset: int = 0) -> Array:
        """What a kernel that does not subtract InputZero sums for an input of zeros."""
        return self._by_channel(self.weights.array, self.zeros().astype(np.int64) - code_offset)

    def largest_sum(self) -> int:
        """The largest magnitude that any input can give a sum."""
        weights, zeros = self.weights.array, self.sums_of_zeros()
        ends = (self._by_channel(side(weights, 0), np.full(1, LARGEST_CODE)) for side in (np.minimum, np.maximum))
        return max(int(np.abs(end - zeros).max()) for end in ends)


@register("lite_int8_conv2d")
class IntegerConv2d(IntegerLayer, Filtering):
    groups = fields.integer(1, low=1)

    def check_operands(self) -> None:
        self.expect_rank(self.x, 4)
        self.expect_rank(self.weights, 4)
        super().check_operands()

    def reference(self) -> None:
        # float64 holds these sums exactly, and has BLAS.
        centred = self.array_from_format(self.x.array).astype(np.float64) - self.zeros()[:, None, None]
        self.store_recoded(self.convolve(centred, self.weights.array.astype(np.float64)))


@register("lite_int8_fc")
class IntegerFullyConnected(IntegerLayer):
    """Filter is [filters, depth]. The first `row_axes` axes of Input number its rows; -1 means all but the last."""

    row_axes = fields.integer(-1, low=-1)
    channel_axis = -1

    def check_shape(self) -> None:
        self.expect_rank(self.weights, 2)
        self.expect_min_rank(self.x, max(self.row_axes, 0) + 1)
        self.check_operands()
        if prod(self.x.shape[self.row_axes :]) != self.weights.shape[1]:
            raise self.error(f"{self.label(self.x)} must have rows of {self.weights.shape[1]}")

    def infer_shape_impl(self) -> None:
        self.describe_result((*self.x.shape[: self.row_axes], self.weights.shape[0]), self.x)

    def image_shape(self, shape: Shape) -> Shape:
        rows = prod(self.result_shape[:-1])
        return (1, rows, 1, prod(shape) // rows)

    def reference(self) -> None:
        centred = self.x.array.reshape(-1, self.weights.shape[1]).astype(np.float64) - self.zeros()
        self.store_recoded(blas.matmul(centred, self.weights.array.T.astype(np.float64)).reshape(self.result_shape))
