"""What an op can do to its result before storing it, and the traits through which rewrites hand it that work."""

from __future__ import annotations

import math
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from lite.core import Array, Op, OpDesc, Scope, Shape, Tensor, fields
from lite.planner import real_word

INF = math.inf


def sigmoid(x: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-x))
    return result


def erf(x: Array) -> Array:
    return np.fromiter(map(math.erf, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


def _ramp(x: Array, f: Activation) -> Array:
    result: Array = np.minimum(np.maximum(f.slope * x + f.offset, f.low), f.high)
    return result


def _softplus(x: Array, threshold: float) -> Array:
    return np.where(x > threshold, x, np.logaddexp(x, 0))


# In the order of the enum in kernels_c/kernels/activation.h.
_FUNCTIONS: dict[str, Callable[[Array, Activation], Any]] = {
    "none": lambda x, f: x,
    "floor": lambda x, f: np.maximum(x, f.low),
    "clamp": lambda x, f: np.minimum(np.maximum(x, f.low), f.high),
    "gate": lambda x, f: x * _ramp(x, f),
    "ramp": _ramp,
    "leaky": lambda x, f: np.where(x < 0, f.slope * x, x),
    "sigmoid": lambda x, f: sigmoid(x),
    "swish": lambda x, f: x * sigmoid(f.slope * x),
    "tanh": lambda x, f: np.tanh(x),
    "gelu": lambda x, f: 0.5 * x * (1 + erf(x * math.sqrt(0.5))),
    "gelu_tanh": lambda x, f: 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))),
    "erf": lambda x, f: erf(x),
    "exp": lambda x, f: np.exp(x),
    "sqrt": lambda x, f: np.sqrt(x),
    "abs": lambda x, f: np.abs(x),
    "square": lambda x, f: x * x,
    "elu": lambda x, f: np.where(x > 0, x, f.offset * np.expm1(f.slope * x)),
    "softplus": lambda x, f: _softplus(f.slope * x, f.high),
    "mish": lambda x, f: x * np.tanh(_softplus(x, f.high)),
    "log": lambda x, f: np.log(x),
    "rsqrt": lambda x, f: 1 / np.sqrt(x),
    "reciprocal": lambda x, f: 1 / x,
    "positive": lambda x, f: np.where(x > 0, x, 0),
}
_NUMBERS = {kind: number for number, kind in enumerate(_FUNCTIONS)}


class Activation(NamedTuple):
    """scale * f(x) + shift, where `kind` names f, and the four fields after it are f's parameters."""

    kind: str = "none"
    slope: float = 1.0
    offset: float = 0.0
    low: float = -INF
    high: float = INF
    scale: float = 1.0
    shift: float = 0.0

    def apply(self, x: Array) -> Array:
        y: Array = _FUNCTIONS[self.kind](x, self)
        return y if (self.scale, self.shift) == (1, 0) else y * self.scale + self.shift

    def followed_by(self, scale: float, shift: float) -> Activation:
        return self._replace(scale=self.scale * scale, shift=self.shift * scale + shift)

    @property
    def leaves_zeros(self) -> bool:
        """Whether it turns every negative number into 0."""
        return self.kind in ("floor", "clamp") and self.low == 0 and self.shift == 0

    def as_attrs(self) -> dict[str, Any]:
        return {"post_op": self.kind, "post_args": list(self[1:])}

    def words(self) -> tuple[int, ...]:
        """A `lite_activation`. The kinds that C applies in registers have no scale or shift of their own."""
        kind, slope, offset, low, high, scale, shift = self
        if kind == "gate":
            slope, offset, (low, high) = slope * scale, offset * scale, sorted((low * scale, high * scale))
        elif kind in ("none", "floor", "clamp") and (scale, shift) != (1, 0):
            kind = "ramp"
        return (_NUMBERS[kind], *map(real_word, (slope, offset, low, high, scale, shift)))


IDENTITY = Activation()
RELU = Activation("floor", low=0.0)
NO_ACTIVATION_WORDS = IDENTITY.words()


class Activated(Op):
    """An op that can apply an activation to its one output. The attributes are lite's own, set by rewrites."""

    post_op = fields.text("none", _FUNCTIONS)
    post_args = fields.reals(IDENTITY[1:])
    out: Tensor

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        if len(self.post_args) != len(IDENTITY) - 1:
            raise self.model_error(f"attribute post_args must hold {', '.join(IDENTITY._fields[1:])}")
        self.activation = self.choose_activation(Activation(self.post_op, *self.post_args))
        self.activation_words = NO_ACTIVATION_WORDS if self.activation == IDENTITY else self.activation.words()

    def choose_activation(self, fused: Activation) -> Activation:
        """For ops that have an activation of their own, or an attribute of Paddle's for one."""
        return fused


class Weighted(Activated):
    """A linear op with weights, whose output is activation(result + Bias + ResidualData), broadcast as NumPy does."""

    bias = fields.optional_input("Bias")
    residual = fields.optional_input("ResidualData")
    weights: Tensor
    result_shape: Shape
    """The output's shape before the residual is added. `describe_result` sets it."""
    channel_axis: int
    """The axis of the result that Bias runs along."""
    writes_values = True
    """False for an op that rounds its output to codes, after which nothing more can be folded into it."""

    def channel_count(self) -> int | None:
        """The length of that axis, if the weights are a constant that `scaled_weights` can take."""
        raise NotImplementedError

    def scaled_weights(self, scale: Array) -> Array:
        """Weights that would multiply each channel of the result by its entry in `scale`."""
        raise NotImplementedError

    def describe_result(self, shape: Shape, like: Tensor, shares_lod: bool = True) -> None:
        self.result_shape = shape
        bias, residual = self.bias, self.residual
        if bias is not None and (bias.dtype != like.dtype or not shape or prod(bias.shape) != shape[self.channel_axis]):
            raise self.error(f"{self.label(bias)} must hold one {like.dtype} for each channel of {list(shape)}")
        if residual is not None:
            self.expect_dtype(residual, like.dtype)
            if residual.shape != shape:
                shape = broadcast_shapes(self, shape, residual.shape)
        self.out.describe(shape, like.dtype, like.lod if shares_lod else ())

    def store_result(self, result: Array, gate: Tensor | None = None) -> None:
        result = result.reshape(self.result_shape)
        if self.bias is not None:
            trailing = result.ndim - 1 - self.channel_axis % result.ndim
            result = result + self.bias.array.reshape(-1, *[1] * trailing)
        if gate is not None:
            result = result * gate.array
        if self.residual is not None:
            result = result + self.residual.array
        self.out.store(self.activation.apply(result))


def broadcast_shapes(op: Op, first: Shape, second: Shape) -> Shape:
    """NumPy's broadcasting, with an error that names the op."""
    if first == second:
        return first
    a, b = (1,) * (len(second) - len(first)) + first, (1,) * (len(first) - len(second)) + second
    for m, n in zip(a, b):
        if m != n and m != 1 and n != 1:
            raise op.error(f"shapes {list(first)} and {list(second)} do not broadcast, with inputs {op.inputs}")
    return tuple([n if m == 1 else m for m, n in zip(a, b)])
