"""Functions of one tensor. Each is a row of a table: its attributes with their defaults, and its definition."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import constant_from, number_from
from ..epilogue import RELU, Activated, Activation
from .native import emit_elementwise

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def _inverse(number: float) -> float:
    return 1 / number if number else math.inf


# Those that C has, alone and in epilogues.
_ACTIVATIONS: dict[str, tuple[dict[str, float], Callable[..., Activation]]] = {
    "relu": ({}, lambda: RELU),
    "relu6": ({"threshold": 6}, lambda threshold: Activation("clamp", low=0, high=threshold)),
    "brelu": ({"t_min": 0, "t_max": 24}, lambda low, high: Activation("clamp", low=low, high=high)),
    "leaky_relu": ({"alpha": 0.02}, lambda alpha: Activation("leaky", alpha)),
    "hard_sigmoid": ({"slope": 0.2, "offset": 0.5}, lambda slope, offset: Activation("ramp", slope, offset, 0, 1)),
    "hard_swish": (
        {"threshold": 6, "scale": 6, "offset": 3},
        lambda threshold, scale, offset: Activation("gate", 1, offset, min(threshold, 0), threshold, _inverse(scale)),
    ),
    "swish": ({"beta": 1}, lambda beta: Activation("swish", beta)),
    "silu": ({}, lambda: Activation("swish")),
    "gelu": ({"approximate": False}, lambda approximate: Activation("gelu_tanh" if approximate else "gelu")),
    "sigmoid": ({}, lambda: Activation("sigmoid")),
    "tanh": ({}, lambda: Activation("tanh")),
    "erf": ({}, lambda: Activation("erf")),
    "exp": ({}, lambda: Activation("exp")),
    "sqrt": ({}, lambda: Activation("sqrt")),
    "abs": ({}, lambda: Activation("abs")),
    "square": ({}, lambda: Activation("square")),
    "relu_clipped": ({"Relu_clipped_coef": 6}, lambda high: Activation("clamp", low=0, high=high)),
    "elu": ({"alpha": 1}, lambda alpha: Activation("elu", offset=alpha)),
    "celu": ({"alpha": 1}, lambda alpha: Activation("elu", _inverse(alpha), alpha)),
    "selu": (
        {"scale": 1.0507009873554805, "alpha": 1.6732632423543772},
        lambda scale, alpha: Activation("elu", offset=alpha, scale=scale),
    ),
    "softplus": (
        {"beta": 1, "threshold": 20},
        lambda beta, threshold: Activation("softplus", beta, high=threshold, scale=_inverse(beta)),
    ),
    "mish": ({"threshold": 20}, lambda threshold: Activation("mish", high=threshold)),
    "log": ({}, lambda: Activation("log")),
    "rsqrt": ({}, lambda: Activation("rsqrt")),
    "reciprocal": ({}, lambda: Activation("reciprocal")),
}


def _round(x: Array, decimals: float, halves_to_even: float) -> Any:
    """Halves go away from zero before Paddle 3.1, and to the even neighbour since."""
    if x.dtype.kind != "f":
        return x
    factor = x.dtype.type(10) ** x.dtype.type(decimals)
    scaled, whole = x * factor, np.trunc(x * factor)
    return (np.rint(scaled) if halves_to_even else whole + np.sign(scaled) * (np.abs(scaled - whole) >= 0.5)) / factor


def _logit(x: Array, eps: float) -> Any:
    inside = np.clip(x, eps, 1 - eps) if eps else x
    return np.log(inside / (1 - inside))


def _log_sigmoid(x: Array) -> Any:
    """In Paddle's form, which gives NaN at minus infinity."""
    peak = np.maximum(-x, 0)
    return -peak - np.log(np.exp(-peak) + np.exp(-x - peak))


def _unless_whole(function: Callable[[Array], Any]) -> Callable[[Array], Any]:
    return lambda x: function(x) if x.dtype.kind == "f" else x


# Those that only NumPy has.
_FUNCTIONS: dict[str, tuple[dict[str, float], Callable[..., Any]]] = {
    **{name: ({}, getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "expm1", "log1p", "negative")},
    **{f"a{name}": ({}, getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: ({}, _unless_whole(getattr(np, name))) for name in ("floor", "ceil", "trunc")},
    # Models take the floor of these, so they must be exact at powers of the base, as a scaled `log` is not.
    "log2": ({}, np.log2),
    "log10": ({}, lambda x: np.log10(x.astype(np.float64))),
    "round": ({"decimals": 0, "halves_to_even": False}, _round),
    "sign": ({}, np.sign),
    "logit": ({"eps": 1e-6}, _logit),
    "logsigmoid": ({}, _log_sigmoid),
    "softsign": ({}, lambda x: x / (1 + np.abs(x))),
    "soft_relu": ({"threshold": 40}, lambda x, threshold: np.log1p(np.exp(np.clip(x, -threshold, threshold)))),
    "stanh": ({"scale_a": 0.67, "scale_b": 1.7159}, lambda x, a, b: b * np.tanh(a * x)),
    "tanh_shrink": ({}, lambda x: x - np.tanh(x)),
    "hard_shrink": ({"threshold": 0.5}, lambda x, threshold: x * (np.abs(x) > threshold)),
    "softshrink": ({"lambda": 0.5}, lambda x, margin: x - np.clip(x, -margin, margin)),
    "thresholded_relu": ({"threshold": 1, "value": 0}, lambda x, threshold, value: np.where(x <= threshold, value, x)),
}

_ALSO_ON_INTEGERS = frozenset({"abs", "square", "relu", "negative", "sign", "floor", "ceil", "trunc", "round"})
_INTEGERS_TO_FLOAT32 = frozenset({"exp", "expm1", "log", "log1p", "log2", "log10"})


class Unary(Op):
    """An op whose output has the shape, dtype and LoD of X."""

    x = fields.input("X")
    out = fields.output("Out")
    parameter_names: ClassVar[tuple[str, ...]] = ()

    def parameters(self) -> list[float]:
        return [getattr(self, f"parameter_{name}") for name in self.parameter_names]

    def check_shape(self) -> None:
        if self.x.dtype.kind != "f":
            takes_integers = self.type in _ALSO_ON_INTEGERS or self.type in _INTEGERS_TO_FLOAT32
            self.expect_dtype(self.x, *(dtypes.NUMBERS if takes_integers else dtypes.FLOATS))

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)
        if self.type in _INTEGERS_TO_FLOAT32 and self.x.dtype.kind != "f":
            self.out.dtype = dtypes.FLOAT32

    def argument(self) -> Array:
        return self.x.array.astype(self.out.dtype, copy=False)


_POSITIVE = Activation("positive")


class ActivationOp(Unary, Activated):
    """An op that is only an activation, so that rewrites can move it into the op before it."""

    relu_keeps_nan = fields.flag(False)
    """As in Paddle 1. Later, relu turns NaN into 0. One that a rewrite has moved into another op always keeps it."""

    def own_activation(self) -> Activation | None:
        """None when the op's inputs or attributes make it something that C does not have."""
        return _ACTIVATIONS[self.type][1](*self.parameters())

    def choose_activation(self, fused: Activation) -> Activation:
        """`post_op` replaces its own activation: rewrites use that to add a scale and a shift."""
        own = self.own_activation()
        self.is_activation = own is not None
        return fused if self.post_op != "none" or own is None else own

    def lone_activation(self) -> Activation:
        """What it applies when it runs as an op of its own."""
        return (
            _POSITIVE
            if self.type == "relu" and self.activation == RELU and not self.relu_keeps_nan
            else self.activation
        )

    def reference(self) -> None:
        x = self.argument()
        is_whole_relu = x.dtype.kind != "f" and self.type == "relu"  # RELU's float bound would round large integers
        self.out.store((_POSITIVE if is_whole_relu else self.lone_activation()).apply(x))


class Function(Unary):
    def reference(self) -> None:
        self.out.store(_FUNCTIONS[self.type][1](self.argument(), *self.parameters()))


def _register_rows(base: type[Unary], table: Mapping[str, tuple[dict[str, float], Any]]) -> None:
    for op_type, (defaults, _) in table.items():
        declared = {f"parameter_{name}": fields.real(default, name=name) for name, default in defaults.items()}
        register(op_type)(
            type(op_type, (base,), {**declared, "parameter_names": tuple(defaults)}) if defaults else base
        )


_register_rows(ActivationOp, _ACTIVATIONS)
_register_rows(Function, _FUNCTIONS)


@register("clip")
class Clip(ActivationOp):
    low_tensor = fields.optional_input("Min")
    high_tensor = fields.optional_input("Max")
    low = fields.real(-_FLOAT32_MAX, name="min")
    high = fields.real(_FLOAT32_MAX, name="max")

    def own_activation(self) -> Activation | None:
        low, high = constant_from(self.low, self.low_tensor), constant_from(self.high, self.high_tensor)
        return None if low is None or high is None or not low <= high else Activation("clamp", low=low, high=high)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.expect_size(self.low_tensor, 1)
        self.expect_size(self.high_tensor, 1)

    def reference(self) -> None:
        x = self.x.array
        if self.is_activation and x.dtype.kind == "f":
            self.out.store(self.activation.apply(x))
            return
        low = number_from(self.low, self.low_tensor)
        high = number_from(self.high, self.high_tensor)
        if not low <= high:
            raise self.data_error(f"min is {low}, but must not be above max, which is {high}")
        if x.dtype.kind != "f":
            limits = np.iinfo(x.dtype)
            low, high = (int(min(max(bound, limits.min), limits.max)) for bound in (low, high))
        self.out.store(np.clip(x, low, high))


@register("pow")
class Pow(ActivationOp):
    factor_tensor = fields.optional_input("FactorTensor")
    factor = fields.real(1.0)

    def own_activation(self) -> Activation | None:
        return Activation("square") if constant_from(self.factor, self.factor_tensor) == 2 else None

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.expect_size(self.factor_tensor, 1)

    def reference(self) -> None:
        x: Array = self.x.array
        factor = number_from(self.factor, self.factor_tensor)
        if self.is_activation:
            self.out.store(self.activation.apply(x))
        else:
            self.out.store(x ** (int(factor) if x.dtype.kind != "f" and factor >= 0 else float(factor)))


@native_kernel("elementwise", ActivationOp)
def activate(op: ActivationOp, tape: TapeBuilder) -> str | None:
    if not op.is_activation:
        return "C has no such function"
    emit_elementwise(tape, op.out, "copy", tape.view(op.x), None, op.lone_activation().words())
    return None
