"""Vector norms, and the logarithm of a sum of exponentials."""

import math

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..elementwise.native import emit_elementwise, emit_temporary
from ..epilogue import NO_ACTIVATION_WORDS, Activation
from ..reduce import OverAxes, emit_reduce, reduced_shape

_SQUARE, _ROOT = Activation("square").words(), Activation("sqrt").words()


class FloatReduction(OverAxes):
    def reduce(self, x: Array, axes: tuple[int, ...]) -> Array:
        """Takes float64. It may keep the reduced axes or drop them."""
        raise NotImplementedError

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)

    def infer_shape_impl(self) -> None:
        self.out.describe(reduced_shape(self.x.shape, self.axes(), self.keep_dim, self.min_rank), self.x.dtype)

    def reference(self) -> None:
        self.out.store(np.reshape(self.reduce(self.x.array.astype(np.float64), self.axes()), self.out.shape))


@register("logsumexp")
class LogSumExp(FloatReduction):
    dim = fields.integers((0,), name="axis")
    keep_dim = fields.flag(False, name="keepdim")

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Array:
        peak = x.max(axes, keepdims=True, initial=-np.inf)
        peak = np.where(np.isfinite(peak), peak, 0)
        result: Array = np.log(np.exp(x - peak).sum(axes, keepdims=True)) + peak
        return result


@register("frobenius_norm")
class VectorNorm(FloatReduction):
    """Of any order. Only p_norm has an attribute for that."""

    order = 2.0
    ignored_attrs = ("in_dtype",)
    fixed_attrs = {"out_dtype": -1}

    def reduce(self, x: Array, axes: tuple[int, ...]) -> Array:
        if math.isinf(self.order):
            return np.asarray(np.abs(x).max(axes, initial=0) if self.order > 0 else np.abs(x).min(axes, initial=np.inf))
        return np.asarray((np.abs(x) ** self.order).sum(axes) ** (1 / self.order) if self.order else (x != 0).sum(axes))


@register("p_norm")
class PNorm(VectorNorm):
    """Of order 0, it counts the values that are not 0."""

    dim = fields.integers((-1,), name="axis")
    keep_dim = fields.flag(False, name="keepdim")
    reduce_all = fields.flag(False, name="asvector")
    order = fields.real(2.0, name="porder")
    ignored_attrs = ("epsilon",)  # only the gradient uses it


def _sums_of_squares(tape: TapeBuilder, source: View, axes: tuple[int, ...]) -> View:
    return emit_reduce(tape, emit_temporary(tape, "copy", source, None, _SQUARE), axes, "sum")


@native_kernel("reduce", VectorNorm, rules_out=lambda op: None if op.order == 2 else "its order is not 2")
def euclidean_norm(op: VectorNorm, tape: TapeBuilder) -> str | None:
    sums = _sums_of_squares(tape, tape.view(op.x), op.axes())
    emit_elementwise(tape, op.out, "copy", sums.split_as(op.out.shape), None, _ROOT)
    return None


@register("norm")
class Normalize(Op):
    """X / Norm, where Norm is sqrt(the sum of squares along the axis + epsilon)."""

    x = fields.input("X")
    out = fields.output("Out")
    norm = fields.optional_output("Norm")
    axis = fields.integer(1)
    epsilon = fields.real(1e-10)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)

    def infer_shape_impl(self) -> None:
        self.axes = (self.axis_of(self.axis, self.x.rank),)
        self.norm_shape = reduced_shape(self.x.shape, self.axes, keep=True)
        self.out.describe(self.x.shape, self.x.dtype)
        if self.norm is not None:
            self.norm.describe(self.norm_shape, self.x.dtype)

    def reference(self) -> None:
        norm = np.sqrt(np.square(self.x.array, dtype=np.float64).sum(self.axis, keepdims=True) + self.epsilon)
        self.out.store(self.x.array / norm)
        if self.norm is not None:
            self.norm.store(norm)


@native_kernel("reduce", Normalize)
def normalize(op: Normalize, tape: TapeBuilder) -> str | None:
    source = tape.view(op.x)
    sums = _sums_of_squares(tape, source, op.axes).split_as(op.norm_shape)
    norm = emit_temporary(tape, "add", sums, tape.constant(np.full(1, op.epsilon, np.float32)), _ROOT)
    emit_elementwise(tape, op.out, "div", source, norm, NO_ACTIVATION_WORDS)
    if op.norm is not None:
        tape.alias(op.norm, norm)
    return None
