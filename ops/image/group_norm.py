"""Normalisations by the statistics of each image."""

from math import prod

import numpy as np

from lite.core import Array, Shape, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View, real_word
from lite.planner.builder import WORK_PER_ELEMENT

from ..epilogue import Activated
from ..spatial import DATA_FORMATS, ImageOp


class ImageNorm(ImageOp, Activated):
    """Gives each group of channels of each image mean 0 and variance 1, then scales and shifts each channel."""

    x = fields.input("X")
    scale = fields.optional_input("Scale")
    bias = fields.optional_input("Bias")
    out = fields.output("Y")
    epsilon = fields.real(1e-5)
    mean: Tensor | None
    spread: Tensor | None

    @property
    def channels(self) -> int:
        return self.shape_from_format(self.x.shape)[1]

    def group_count(self) -> int:
        raise NotImplementedError

    def statistics_shape(self) -> Shape:
        raise NotImplementedError

    def spread_of(self, variance: Array) -> Array:
        """The form in which the op gives out the variance."""
        return variance

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        if not self.channels or self.channels % self.group_count():
            raise self.error(f"the channels of {self.label(self.x)} do not make {self.group_count()} groups")
        for parameter in (self.scale, self.bias):
            self.expect_size(parameter, self.channels)
            self.expect_dtype(parameter, self.x.dtype)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)
        for statistic in filter(None, (self.mean, self.spread)):
            statistic.describe(self.statistics_shape(), self.x.dtype)

    def reference(self) -> None:
        x = self.array_from_format(self.x.array)
        length = prod(x.shape[1:]) // self.group_count()
        groups = x.reshape(len(x), self.group_count(), length).astype(np.float64)
        mean = groups.sum(2, keepdims=True) / np.float64(length)
        variance = np.square(groups - mean).sum(2, keepdims=True) / np.float64(length)
        result = ((groups - mean) / np.sqrt(variance + self.epsilon)).reshape(x.shape)
        per_channel = (-1,) + (1,) * (x.ndim - 2)
        if self.scale is not None:
            result *= self.scale.array.reshape(per_channel)
        if self.bias is not None:
            result += self.bias.array.reshape(per_channel)
        self.out.store(self.activation.apply(self.array_to_format(result)))
        for tensor, data in ((self.mean, mean), (self.spread, self.spread_of(variance))):
            if tensor is not None:
                tensor.store(data.reshape(tensor.shape))


@register("group_norm")
class GroupNorm(ImageNorm):
    mean = fields.optional_output("Mean")
    spread = fields.optional_output("Variance")
    data_format = fields.text("NCHW", DATA_FORMATS, name="data_layout")
    groups = fields.integer(low=1)
    ignored_attrs = ("channels",)

    def group_count(self) -> int:
        return self.groups

    def statistics_shape(self) -> Shape:
        return self.x.shape[0], self.groups


@register("instance_norm")
class InstanceNorm(ImageNorm):
    mean = fields.optional_output("SavedMean")
    spread = fields.optional_output("SavedVariance")

    def group_count(self) -> int:
        return self.channels

    def statistics_shape(self) -> Shape:
        return (self.x.shape[0] * self.channels,)

    def spread_of(self, variance: Array) -> Array:
        """Despite its name, SavedVariance is the inverse of the standard deviation."""
        inverse: Array = 1 / np.sqrt(variance + self.epsilon)
        return inverse


def _as_pixels(view: View) -> View | None:
    """[N, ..., C] as [N, pixels, C], if its channels are dense and its pixels evenly spaced."""
    pixels = view.reshaped((view.shape[0], prod(view.shape[1:-1]), view.shape[-1]))
    return pixels if pixels and pixels.is_dense_along(2) else None


@native_kernel("groups", ImageNorm, layout="channels last")
def normalise_groups(op: ImageNorm, tape: TapeBuilder) -> str | None:
    if len(op.outputs) > 1:
        return "its mean or variance is read"
    axes = tuple(range(op.x.rank))
    order = axes if op.is_channels_last else (0, *axes[2:], 1)
    arranged = tape.view(op.x).permuted(order)
    source = _as_pixels(arranged) or _as_pixels(tape.copied(arranged))
    out = _as_pixels(tape.output(op.out, order).permuted(order))
    assert source is not None and out is not None
    sizes = (*source.shape, op.channels // op.group_count())
    tape.call(
        "group_norm",
        (source, out, tape.optional(op.scale), tape.optional(op.bias)),
        (*sizes, *source.strides[:2], *out.strides[:2], real_word(op.epsilon), *op.activation_words),
        work=2 * op.x.size * WORK_PER_ELEMENT,
        scratch=8 * op.channels,
    )
    return None
