"""Comparisons, tests of floats, logical and bitwise ops, and choosing by a condition."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..epilogue import broadcast_shapes
from .binary import Broadcasting
from .typed import CAST_TYPES, emit_typed

# Paddle takes floats that are closer than this to be equal: until 3.0, and since.
_EQUAL_WITHIN, _NARROWLY_EQUAL_WITHIN = 1e-8, 1e-15


def _equal(x: Array, y: Array, within: float) -> Any:
    return (x == y) | (np.abs(x - y).astype(np.float64) < within) if x.dtype.kind == "f" else x == y


_COMPARISONS: dict[str, Callable[[Array, Array], Any]] = {
    "less_than": np.less,
    "less_equal": np.less_equal,
    "greater_than": np.greater,
    "greater_equal": np.greater_equal,
}
_CONNECTIVES = [f"{family}_{name}" for family in ("logical", "bitwise") for name in ("and", "or", "xor")]
_TESTS = ("logical_not", "isfinite_v2", "isinf_v2", "isnan_v2")
# In the order of the enum in kernels_c/kernels/typed.c.
_RELATIONS = ("less_than", "less_equal", "equal", "not_equal", "and", "or", "xor", "narrow_equal", "narrow_not_equal")


@register("equal", "not_equal", *_COMPARISONS)
class Compare(Broadcasting):
    narrow = fields.flag(False)
    """lite's own, for equal and not_equal: the tolerance is that of Paddle 3.1 and later."""

    def infer_shape_impl(self) -> None:
        super().infer_shape_impl()
        self.out.dtype = dtypes.BOOL

    def reference(self) -> None:
        x, y = self.aligned_arrays()
        if self.type in _COMPARISONS:
            self.out.store(_COMPARISONS[self.type](x, y))
        else:
            is_equal = _equal(x, y, _NARROWLY_EQUAL_WITHIN if self.narrow else _EQUAL_WITHIN)
            self.out.store(is_equal ^ (self.type == "not_equal"))


@native_kernel("relate", Compare, dtypes=(dtypes.FLOAT32, *dtypes.INDICES))
def compare(op: Compare, tape: TapeBuilder) -> str | None:
    operands = op.aligned_views(tape)[:: -1 if op.type.startswith("greater") else 1]
    is_narrow = op.narrow and op.type not in _COMPARISONS
    relation = _RELATIONS.index("narrow_" * is_narrow + op.type.replace("greater", "less"))
    emit_typed(tape, "relate", op.out, operands, CAST_TYPES.index(op.x.dtype), relation)
    return None


@register(*_CONNECTIVES)
class Connective(Broadcasting):
    def check_shape(self) -> None:
        if self.type.startswith("bitwise"):
            super().check_shape()
            self.expect_dtype(self.x, dtypes.BOOL, *dtypes.INTEGERS)

    def infer_shape_impl(self) -> None:
        super().infer_shape_impl()
        if self.type.startswith("logical"):
            self.out.dtype = dtypes.BOOL

    def reference(self) -> None:
        self.out.store(getattr(np, self.type)(*self.aligned_arrays()))


@native_kernel("relate", Connective, dtypes=(dtypes.BOOL,))
def connect(op: Connective, tape: TapeBuilder) -> str | None:
    if op.y.dtype != dtypes.BOOL:
        return f"it does not take {op.y.dtype}"
    emit_typed(tape, "relate", op.out, op.aligned_views(tape), 0, _RELATIONS.index(op.type.partition("_")[2]))
    return None


@register(*_TESTS)
class Predicate(Op):
    x = fields.input("X")
    out = fields.output("Out")

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, dtypes.BOOL, self.x.lod)

    def reference(self) -> None:
        self.out.store(getattr(np, self.type.removesuffix("_v2"))(self.x.array))


@native_kernel(
    "relate",
    Predicate,
    dtypes=(dtypes.BOOL,),
    rules_out=lambda op: None if op.type == "logical_not" else "C has no such test",
)
def negate(op: Predicate, tape: TapeBuilder) -> str | None:
    emit_typed(tape, "relate", op.out, [tape.view(op.x), tape.constant(np.ones(1, bool))], 0, _RELATIONS.index("xor"))
    return None


@register("isfinite", "isinf", "isnan")
class WholePredicate(Predicate):
    """Paddle 1's forms, which ask whether all of X is finite, or any of it infinite or NaN."""

    def infer_shape_impl(self) -> None:
        self.out.describe((1,), dtypes.BOOL)

    def reference(self) -> None:
        answers = getattr(np, self.type)(self.x.array)
        self.out.store([answers.all() if self.type == "isfinite" else answers.any()])


@register("bitwise_not")
class BitwiseNot(Op):
    x = fields.input("X")
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, dtypes.BOOL, *dtypes.INTEGERS)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        self.out.store(~self.x.array)


@register("where")
class Where(Op):
    x = fields.input("X")
    y = fields.input("Y")
    condition = fields.input("Condition")
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_dtype(self.condition, dtypes.BOOL)
        self.expect_dtype(self.y, self.x.dtype)

    def infer_shape_impl(self) -> None:
        shape = broadcast_shapes(self, self.condition.shape, broadcast_shapes(self, self.x.shape, self.y.shape))
        self.out.describe(shape, self.x.dtype, self.x.lod)

    def reference(self) -> None:
        self.out.store(np.where(self.condition.array, self.x.array, self.y.array))


@native_kernel("choose", Where, dtypes=(dtypes.FLOAT32, dtypes.FLOAT64, *dtypes.INDICES))
def choose(op: Where, tape: TapeBuilder) -> str | None:
    emit_typed(tape, "choose", op.out, [tape.view(tensor) for tensor in op.inputs])
    return None
