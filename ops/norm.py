"""Normalisations."""

from math import prod

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, real_word
from lite.planner.builder import WORK_PER_ELEMENT

from .affine import Affine, MaybeAffine, affine
from .elementwise.native import emit_elementwise
from .epilogue import Activated
from .spatial import CHANNELS_LAST, DATA_FORMATS


class PerChannel(Activated, MaybeAffine):
    """Scales and shifts each channel."""

    x = fields.input("X")
    data_layout = fields.text("NCHW", DATA_FORMATS)

    def parameters(self) -> list[Tensor]:
        return self.inputs[1:]

    def factors(self) -> tuple[Array, Array]:
        raise NotImplementedError

    def factor_sources(self) -> list[Tensor]:
        """The inputs that `factors` reads."""
        return self.parameters()

    def channel_axis(self, rank: int) -> int:
        return rank - 1 if self.data_layout in CHANNELS_LAST else 1

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        for parameter in self.parameters():
            self.expect_size(parameter, self.x.shape[self.channel_axis(self.x.rank)])

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def factor_shape(self) -> tuple[int, ...]:
        axis = self.channel_axis(self.x.rank)
        return (self.x.shape[axis],) + (1,) * (self.x.rank - 1 - axis)

    def reference(self) -> None:
        scale, shift = (part.astype(self.x.dtype).reshape(self.factor_shape()) for part in self.factors())
        self.out.store(self.activation.apply(self.x.array * scale + shift))

    def as_affine(self, rank: int) -> Affine | None:
        sources = self.factor_sources()
        if rank < 2 or self.post_op != "none" or not all(t.is_weight and t.size == sources[0].size for t in sources):
            return None
        return affine(*self.factors(), rank, self.channel_axis(rank))


@register("affine_channel")
class AffineChannel(PerChannel):
    scale = fields.input("Scale")
    bias = fields.input("Bias")
    out = fields.output("Out")

    def factors(self) -> tuple[Array, Array]:
        return self.scale.array.ravel(), self.bias.array.ravel()


@register("batch_norm", "sync_batch_norm")
class BatchNorm(PerChannel):
    """With the stored statistics, unless `trainable_statistics` without `use_global_stats` asks for the batch's."""

    scale = fields.optional_input("Scale")
    bias = fields.optional_input("Bias")
    mean = fields.input("Mean")
    variance = fields.input("Variance")
    out = fields.output("Y")
    epsilon = fields.real(1e-5)
    trainable_statistics = fields.flag(False)
    use_global_stats = fields.flag(False)
    ignored_attrs = ("momentum",)
    ignored_inputs = ("MomentumTensor",)
    unused_outputs = ("MeanOut", "VarianceOut", "SavedMean", "SavedVariance", "ReserveSpace")

    @property
    def measures_batch(self) -> bool:
        return self.trainable_statistics and not self.use_global_stats

    def factor_sources(self) -> list[Tensor]:
        return self.inputs if self.measures_batch else self.parameters()

    def factors(self) -> tuple[Array, Array]:
        scale, bias, mean, variance = (
            np.full(1, default) if tensor is None else tensor.array.ravel().astype(np.float64)
            for tensor, default in ((self.scale, 1), (self.bias, 0), (self.mean, 0), (self.variance, 1))
        )
        if self.measures_batch and self.x.size:
            lines = np.moveaxis(self.x.array, self.channel_axis(self.x.rank), -1).reshape(-1, mean.size)
            mean, variance = lines.mean(0, np.float64), lines.var(0, np.float64)
        with np.errstate(all="ignore"):
            scale = scale / np.sqrt(variance + self.epsilon)
            return scale, bias - mean * scale


@native_kernel("scale_shift", PerChannel)
def scale_and_shift(op: PerChannel, tape: TapeBuilder) -> str | None:
    if not all(source.has_data for source in op.factor_sources()):
        return "its factors are not constants"
    scale, shift = (tape.constant(part.astype(np.float32).reshape(op.factor_shape())) for part in op.factors())
    emit_elementwise(tape, op.out, "scale_shift", tape.view(op.x), scale, op.activation_words, shift)
    return None


@register("layer_norm")
class LayerNorm(Op):
    x = fields.input("X")
    scale = fields.optional_input("Scale")
    bias = fields.optional_input("Bias")
    out = fields.output("Y")
    mean = fields.optional_output("Mean")
    variance = fields.optional_output("Variance")
    begin_norm_axis = fields.integer(1)
    epsilon = fields.real(1e-5)
    flat_statistics = fields.flag(False)
    """In old files, Mean and Variance are vectors."""

    @property
    def length(self) -> int:
        return prod(self.x.shape[self.begin_norm_axis :])

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.axis_of(self.begin_norm_axis, self.x.rank)
        for parameter in (self.scale, self.bias):
            self.expect_size(parameter, self.length)
            self.expect_dtype(parameter, self.x.dtype)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)
        shape = self.x.shape[: self.begin_norm_axis]
        for statistic in (self.mean, self.variance):
            if statistic is not None:
                statistic.describe((prod(shape),) if self.flat_statistics else shape, self.x.dtype)

    def reference(self) -> None:
        rows = self.x.array.reshape(prod(self.x.shape[: self.begin_norm_axis]), self.length).astype(np.float64)
        mean = rows.sum(1, keepdims=True) / np.float64(self.length)
        variance = np.square(rows - mean).sum(1, keepdims=True) / np.float64(self.length)
        result = (rows - mean) / np.sqrt(variance + self.epsilon)
        if self.scale is not None:
            result *= self.scale.array.ravel()
        if self.bias is not None:
            result += self.bias.array.ravel()
        for tensor, data in ((self.out, result), (self.mean, mean), (self.variance, variance)):
            if tensor is not None:
                tensor.store(data.reshape(tensor.shape))


@native_kernel("rows", LayerNorm, layout="its axes last")
def layer_norm(op: LayerNorm, tape: TapeBuilder) -> str | None:
    if len(op.outputs) > 1:
        return "its mean or variance is read"
    rows = tape.rows(tape.view(op.x), op.length)
    views = (rows, tape.output(op.out), tape.optional(op.scale), tape.optional(op.bias))
    words = (*rows.shape, rows.strides[0], real_word(op.epsilon))
    tape.call("layer_norm", views, words, work=op.x.size * WORK_PER_ELEMENT)
    return None
