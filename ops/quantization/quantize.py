"""Ops that round values to codes, and those that also turn the codes back into values."""

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..integer.recode import TIES_AWAY, TIES_TO_EVEN, round_ties_away
from .grid import Linear, Scaled, along, constant_scale, emit_quantize, largest_code_of


def _factor(scale: Array, largest: int) -> Array:
    """What values are multiplied by. Paddle keeps a scale of 0 from dividing by zero."""
    one, nudge = scale.dtype.type(1), scale.dtype.type(1e-6)
    factor: Array = scale.dtype.type(largest) * (one / np.where(scale <= 1e-30, scale + nudge, scale))
    return factor


def code_factor(scale: float, largest: int) -> float:
    return float(_factor(np.array(scale, np.float32), largest))


def to_codes(x: Array, scale: Array, largest: int, round_type: int) -> Array:
    """Ties to even reach one code further below zero than ties away from zero do."""
    if round_type == TIES_TO_EVEN:
        return np.asarray(np.clip(np.rint(_factor(scale, largest) * x), -largest - 1, largest))
    return round_ties_away(_factor(scale, largest) * np.clip(x, -scale, scale))


class Quantize(Scaled):
    """code = round(x * largest / scale), held to the range of the codes."""

    scale: Tensor | None = None
    """Without it, the scale is the largest magnitude in X."""
    out_scale: Tensor | None = None
    round_type: int
    only_observer = False

    def largest_code(self) -> int:
        raise NotImplementedError

    @property
    def restores(self) -> bool:
        """Whether the output is code * scale / largest, and not the code."""
        return "dequantize" in self.type

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.largest_code()
        if self.scale is not None and not self.only_observer:
            self.check_scale(self.scale)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)
        if self.out_scale is not None:
            self.out_scale.describe((self.scale_count(),), self.x.dtype)

    def reference(self) -> None:
        if self.only_observer:
            self.out.store(self.x.array)
            return
        x = self.x.array.astype(np.promote_types(self.x.dtype, np.float32), copy=False)
        axis, largest = self.channel_axis(), self.largest_code()
        if self.scale is None:
            scales = np.abs(x).max(tuple(other for other in range(x.ndim) if other != axis), initial=0)
        else:
            scales = self.scale.array.astype(x.dtype)
        scale = along(np.asarray(scales), axis, x.ndim)
        codes = to_codes(x, scale, largest, self.round_type)
        self.out.store(codes * scale / x.dtype.type(largest) if self.restores else codes)
        if self.out_scale is not None:
            self.out_scale.store(scale.reshape(-1))


@register("fake_quantize_abs_max", "fake_quantize_dequantize_abs_max")
class FakeQuantize(Quantize):
    out_scale = fields.optional_output("OutScale")
    bit_length = fields.integer(8, low=1, high=16)
    round_type = fields.integer(TIES_AWAY, low=0, high=1)

    def largest_code(self) -> int:
        return largest_code_of(self.bit_length)


@register(
    "fake_quantize_range_abs_max",
    "fake_quantize_moving_average_abs_max",
    "fake_quantize_dequantize_moving_average_abs_max",
)
class FakeQuantizeByStoredScale(FakeQuantize):
    """They differ only in how training finds the scale."""

    scale = fields.input("InScale")
    ignored_attrs = ("moving_rate", "window_size")
    ignored_inputs = ("InAccum", "InState", "Iter")
    unused_outputs = ("OutAccum", "OutScales", "OutState")


@register("fake_channel_wise_quantize_abs_max", "fake_channel_wise_quantize_dequantize_abs_max")
class FakeQuantizeByChannel(FakeQuantize):
    scale = fields.optional_input("InScale")
    """lite's own slot, for the scales that Paddle would find in a stored OutScale."""
    quant_axis = fields.integer(0, low=0, high=1)

    def channel_axis(self) -> int:
        return self.axis_of(self.quant_axis, self.x.rank)

    def check_shape(self) -> None:
        super().check_shape()
        self.channel_axis()


@register("quantize_linear")
class QuantizeLinear(Linear, Quantize):
    scale = fields.input("Scale")


@native_kernel("quantize", Quantize)
def quantize(op: Quantize, tape: TapeBuilder) -> str | None:
    if op.only_observer:
        tape.alias(op.out, tape.view(op.x))
        return None
    scale, largest = constant_scale(op.scale), op.largest_code()
    if scale is None or not 1e-30 < scale < 1e30:
        return "its scale is not one positive constant"
    factor = code_factor(scale, largest)
    lowest = -largest - (op.round_type == TIES_TO_EVEN)
    emit_quantize(tape, op, (factor, lowest, largest, op.round_type), (scale, largest) if op.restores else None)
    if op.out_scale is not None:
        tape.alias(op.out_scale, tape.constant(np.array([scale], np.float32)))
    return None


@register("moving_average_abs_max_scale")
class Observer(Op):
    """Training measures X with it. At inference it passes X on."""

    x = fields.input("X")
    out = fields.optional_output("Out")
    ignored_attrs = ("moving_rate",)
    ignored_inputs = ("InAccum", "InState")
    unused_outputs = ("OutAccum", "OutScale", "OutState")

    def infer_shape_impl(self) -> None:
        if self.out is not None:
            self.out.describe_like(self.x)

    def reference(self) -> None:
        if self.out is not None:
            self.out.store(self.x.array)

    def identity_of(self) -> Tensor | None:
        return None if self.out is None else self.x


@native_kernel("view", Observer, dtypes=())
def observe(op: Observer, tape: TapeBuilder) -> str | None:
    if op.out is not None:
        tape.alias(op.out, tape.view(op.x))
    return None
