"""Arithmetic on two tensors, with Paddle's broadcasting."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lite.core import Array, Op, Shape, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..affine import Affine, MaybeAffine, affine
from ..epilogue import IDENTITY, NO_ACTIVATION_WORDS, RELU, Activated, Activation, broadcast_shapes
from .native import OPERATIONS, emit_elementwise, emit_temporary


def _divide(x: Array, y: Array) -> Any:
    """Integer division truncates."""
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


def _power(x: Array, y: Array) -> Any:
    if x.dtype.kind == "f":
        return x**y
    return np.where(y < 0, np.power(x.astype(np.float64), y).astype(x.dtype), x ** np.maximum(y, 0))


_ARITHMETIC: dict[str, Callable[[Array, Array], Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": _divide,
    "max": np.maximum,
    "min": np.minimum,
    "pow": _power,
    "mod": np.mod,
    "floordiv": np.floor_divide,
    "fmax": np.fmax,
    "fmin": np.fmin,
    "heaviside": lambda x, y: np.where(x == 0, y, x > 0),
}
_TRUNCATING: dict[str, Callable[[Array, Array], Any]] = {"floordiv": _divide, "mod": np.fmod}


class Broadcasting(Op):
    """The operand of lower rank lines up with the other from `axis` on, or at its end when that is -1."""

    x = fields.input("X")
    y = fields.input("Y")
    out = fields.output("Out")
    axis = fields.integer(-1)

    def aligned_shape(self, shape: Shape, rank: int) -> Shape:
        """An operand's shape, with the ones appended that make NumPy's broadcasting equal Paddle's at `rank`."""
        if self.axis == -1 or len(shape) >= rank or not shape:
            return shape
        start = self.axis if self.axis >= 0 else self.axis + rank - len(shape) + 1
        while start + len(shape) > rank and shape[-1:] == (1,):  # trailing ones may hang over
            shape = shape[:-1]
        if not 0 <= start <= rank - len(shape):
            raise self.error(f"axis {self.axis} does not line up {self.label(self.x)} and {self.label(self.y)}")
        return shape + (1,) * (rank - start - len(shape))

    def aligned_shapes(self) -> tuple[Shape, Shape]:
        x, y = self.x.shape, self.y.shape
        return self.aligned_shape(x, len(y)), self.aligned_shape(y, len(x))

    def aligned_arrays(self) -> tuple[Array, Array]:
        x, y = self.aligned_shapes()
        return self.x.array.reshape(x), self.y.array.reshape(y)

    def aligned_views(self, tape: TapeBuilder) -> tuple[View, View]:
        x, y = self.aligned_shapes()
        return tape.view(self.x).split_as(x), tape.view(self.y).split_as(y)

    def check_shape(self) -> None:
        self.expect_dtype(self.y, self.x.dtype)

    def infer_shape_impl(self) -> None:
        self.out.describe(broadcast_shapes(self, *self.aligned_shapes()), self.x.dtype, self.x.lod)


@register(*(f"elementwise_{name}" for name in _ARITHMETIC))
class Arithmetic(Broadcasting, Activated, MaybeAffine):
    truncates = fields.flag(False)
    """In old files, floordiv and mod of integers round the quotient towards zero, as C does."""

    @property
    def operation(self) -> str:
        return self.type.removeprefix("elementwise_")

    def check_shape(self) -> None:
        super().check_shape()
        if self.operation not in ("add", "mul", "max", "min"):
            self.expect_dtype(self.x, *dtypes.NUMBERS)

    def reference(self) -> None:
        x, y = self.aligned_arrays()
        if self.operation in ("div", "mod", "floordiv") and y.dtype.kind != "f" and not y.all():
            raise self.data_error(f"integer division by zero: {self.label(self.y)} holds a 0")
        table = _ARITHMETIC | _TRUNCATING if self.truncates and x.dtype.kind != "f" else _ARITHMETIC
        self.out.store(self.activation.apply(table[self.operation](x, y)))

    def affine_source(self) -> Tensor:
        return self.y if self.x.is_weight else self.x

    def as_affine(self, rank: int) -> Affine | None:
        constant = self.x if self.x.is_weight else self.y
        if not constant.is_weight or constant.dtype != dtypes.FLOAT32 or self.activation != IDENTITY:
            return None
        if self.axis < -1 or (constant.rank < rank < self.axis + constant.rank):
            return None
        c = constant.array.reshape(self.aligned_shape(constant.shape, rank))
        if self.operation == "add":
            return affine(1, c, rank)
        if self.operation == "sub":
            return affine(1, -c, rank) if constant is self.y else affine(-1, c, rank)
        if self.operation == "div" and constant is self.y and c.all():
            return affine(1 / c.astype(np.float64), 0, rank)
        return affine(c, 0, rank) if self.operation == "mul" else None


@register(*(f"fusion_elementwise_{name}_activation" for name in ("add", "sub", "mul", "div", "max", "min", "pow")))
class ActivatedArithmetic(Arithmetic):
    """Paddle-Lite's fusion of arithmetic with the activation after it."""

    act_type = fields.text(None, ("relu", "tanh", "sigmoid", "abs"))

    @property
    def operation(self) -> str:
        return self.type.split("_")[2]

    def choose_activation(self, fused: Activation) -> Activation:
        """`post_op` replaces `act_type`: rewrites use that to add a scale and a shift."""
        return fused if fused != IDENTITY else RELU if self.act_type == "relu" else Activation(self.act_type)

    def check_shape(self) -> None:
        super().check_shape()
        if self.act_type not in ("relu", "abs"):
            self.expect_dtype(self.x, *dtypes.FLOATS)


@native_kernel("elementwise", Arithmetic)
def arithmetic(op: Arithmetic, tape: TapeBuilder) -> str | None:
    if op.operation not in OPERATIONS:
        return f"it has no {op.operation}"
    emit_elementwise(tape, op.out, op.operation, *op.aligned_views(tape), op.activation_words)
    return None


@register("atan2")
class Atan2(Broadcasting):
    x = fields.input("X1")
    y = fields.input("X2")

    def infer_shape_impl(self) -> None:
        super().infer_shape_impl()
        if self.x.dtype.kind != "f":
            self.out.dtype = dtypes.FLOAT64

    def reference(self) -> None:
        self.out.store(np.arctan2(*self.aligned_arrays(), dtype=self.out.dtype))


@register("sum")
class Sum(Op):
    """Adds tensors of one shape. Empty ones are left out, as Paddle leaves them."""

    terms = fields.input_list("X")
    out = fields.output("Out")

    def filled_terms(self) -> list[Tensor]:
        return [term for term in self.terms if term.size] or self.terms[:1]

    def check_shape(self) -> None:
        first, *others = self.filled_terms()
        self.expect_dtype(first, *dtypes.NUMBERS)
        for term in others:
            self.expect_dtype(term, first.dtype)
            self.expect_shape(term, first.shape)

    def infer_shape_impl(self) -> None:
        first = self.filled_terms()[0]
        self.out.describe(first.shape, first.dtype, self.terms[0].lod)

    def reference(self) -> None:
        first, *others = (term.array for term in self.filled_terms())
        self.out.store(sum(others, first))


@native_kernel("elementwise", Sum)
def add_in_turn(op: Sum, tape: TapeBuilder) -> str | None:
    if len(op.filled_terms()) < len(op.terms):
        return "a term is empty"
    total, *others = map(tape.view, op.terms)
    for term in others:
        total = emit_temporary(tape, "add", total, term)
    tape.alias(op.out, total)
    return None


@register("prelu")
class PRelu(Op):
    x = fields.input("X")
    alpha = fields.input("Alpha")
    out = fields.output("Out")
    mode = fields.text("all", ("all", "channel", "element"))
    data_format = fields.text("NCHW", ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"))

    def alpha_shape(self) -> Shape:
        shape = self.x.shape
        if self.mode == "channel":
            return (shape[1],) + (1,) * (len(shape) - 2) if self.data_format.startswith("NC") else shape[-1:]
        return shape[1:] if self.mode == "element" else ()

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.alpha, self.x.dtype)
        self.expect_min_rank(self.x, {"all": 0, "element": 1, "channel": 2}[self.mode])
        self.expect_size(self.alpha, int(np.prod(self.alpha_shape())))

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        x = self.x.array
        self.out.store(np.where(x > 0, x, x * self.alpha.array.reshape(self.alpha_shape())))


@native_kernel("elementwise", PRelu)
def prelu(op: PRelu, tape: TapeBuilder) -> str | None:
    alpha = tape.dense(op.alpha).split_as(op.alpha_shape())
    emit_elementwise(tape, op.out, "prelu", tape.view(op.x), alpha, NO_ACTIVATION_WORDS)
    return None
