"""Functions of one tensor. Each is a row of a table: its attributes with their defaults, and its definition."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..epilogue import RELU, Activated, Activation
from .native import emit_elementwise

_FLOAT32_MAX = float(np.finfo(np.float32).max)

# Those that C has, alone and in epilogues.
_ACTIVATIONS: dict[str, tuple[dict[str, float], Callable[..., Activation]]] = {
    "relu": ({}, lambda: RELU),
    "relu6": ({"threshold": 6}, lambda threshold: Activation("clamp", low=0, high=threshold)),
    "brelu": ({"t_min": 0, "t_max": 24}, lambda low, high: Activation("clamp", low=low, high=high)),
    "leaky_relu": ({"alpha": 0.02}, lambda alpha: Activation("leaky", alpha)),
    "hard_sigmoid": ({"slope": 0.2, "offset": 0.5}, lambda slope, offset: Activation("ramp", slope, offset, 0, 1)),
    "hard_swish": (
        {"threshold": 6, "scale": 6, "offset": 3},
        lambda threshold, scale, offset: Activation("gate", 1, offset, 0, threshold, 1 / scale if scale else math.inf),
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
}

# Those that only NumPy has.
_FUNCTIONS: dict[str, tuple[dict[str, float], Callable[..., Any]]] = {
    "log1p": ({}, np.log1p),
    "sin": ({}, np.sin),
    "softsign": ({}, lambda x: x / (1 + np.abs(x))),
}

_ALSO_ON_INTEGERS = frozenset({"abs", "square", "relu"})


class Unary(Op):
    """An op whose output has the shape, dtype and LoD of X."""

    x = fields.input("X")
    out = fields.output("Out")
    parameter_names: ClassVar[tuple[str, ...]] = ()

    def parameters(self) -> list[float]:
        return [getattr(self, f"parameter_{name}") for name in self.parameter_names]

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *(dtypes.NUMBERS if self.type in _ALSO_ON_INTEGERS else dtypes.FLOATS))

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)


class ActivationOp(Unary, Activated):
    """An op that is only an activation, so that rewrites can move it into the op before it."""

    def own_activation(self) -> Activation | None:
        """None when the op's inputs or attributes make it something that C does not have."""
        return _ACTIVATIONS[self.type][1](*self.parameters())

    def choose_activation(self, fused: Activation) -> Activation:
        """`post_op` replaces its own activation: rewrites use that to add a scale and a shift."""
        own = self.own_activation()
        self.is_activation = own is not None
        return fused if self.post_op != "none" or own is None else own

    def reference(self) -> None:
        x = self.x.array
        # The bounds of relu are floats, which would round large integers.
        self.out.store(np.maximum(x, 0) if x.dtype.kind != "f" and self.type == "relu" else self.activation.apply(x))


class Function(Unary):
    def reference(self) -> None:
        self.out.store(_FUNCTIONS[self.type][1](self.x.array, *self.parameters()))


def _register_rows(base: type[Unary], table: Mapping[str, tuple[dict[str, float], Any]]) -> None:
    for op_type, (defaults, _) in table.items():
        declared = {f"parameter_{name}": fields.real(default, name=name) for name, default in defaults.items()}
        register(op_type)(
            type(op_type, (base,), {**declared, "parameter_names": tuple(defaults)}) if defaults else base
        )


_register_rows(ActivationOp, _ACTIVATIONS)
_register_rows(Function, _FUNCTIONS)


def _constant(tensor: Tensor | None, attribute: float) -> float | None:
    """A number that a tensor may override, if it is known at load."""
    if tensor is None:
        return attribute
    return float(tensor.array.item()) if tensor.is_weight and tensor.size == 1 else None


@register("clip")
class Clip(ActivationOp):
    low_tensor = fields.optional_input("Min")
    high_tensor = fields.optional_input("Max")
    low = fields.real(-_FLOAT32_MAX, name="min")
    high = fields.real(_FLOAT32_MAX, name="max")

    def own_activation(self) -> Activation | None:
        low, high = _constant(self.low_tensor, self.low), _constant(self.high_tensor, self.high)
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
        low = self.low if self.low_tensor is None else self.low_tensor.array.item()
        high = self.high if self.high_tensor is None else self.high_tensor.array.item()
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
        return Activation("square") if _constant(self.factor_tensor, self.factor) == 2 else None

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.expect_size(self.factor_tensor, 1)

    def reference(self) -> None:
        x: Array = self.x.array
        factor = self.factor if self.factor_tensor is None else self.factor_tensor.array.item()
        if self.is_activation:
            self.out.store(self.activation.apply(x))
        else:
            self.out.store(x ** (int(factor) if x.dtype.kind != "f" and factor >= 0 else float(factor)))


@native_kernel("elementwise", ActivationOp)
def activate(op: ActivationOp, tape: TapeBuilder) -> str | None:
    if not op.is_activation:
        return "C has no such function"
    emit_elementwise(tape, op.out, "copy", tape.view(op.x), None, op.activation_words)
    return None
