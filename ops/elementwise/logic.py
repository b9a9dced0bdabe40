"""Comparisons, tests of floats, logical and bitwise ops, and choosing by a condition."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lite.core import Array, Op, dtypes, fields, register

from ..epilogue import broadcast_shapes
from .binary import Broadcasting

EQUAL_WITHIN = 1e-8
"""Paddle takes floats that are closer than this to be equal."""


def _equal(x: Array, y: Array) -> Any:
    return (x == y) | (np.abs(x - y).astype(np.float64) < EQUAL_WITHIN) if x.dtype.kind == "f" else x == y


_COMPARISONS: dict[str, Callable[[Array, Array], Any]] = {
    "equal": _equal,
    "not_equal": lambda x, y: ~_equal(x, y),
    "less_than": np.less,
    "less_equal": np.less_equal,
    "greater_than": np.greater,
    "greater_equal": np.greater_equal,
}
_CONNECTIVES = [f"{family}_{name}" for family in ("logical", "bitwise") for name in ("and", "or", "xor")]
_TESTS = ("logical_not", "isfinite_v2", "isinf_v2", "isnan_v2")


@register(*_COMPARISONS)
class Compare(Broadcasting):
    def check_shape(self) -> None:
        """Any dtypes will do: Y is converted to that of X."""

    def infer_shape_impl(self) -> None:
        super().infer_shape_impl()
        self.out.dtype = dtypes.BOOL

    def reference(self) -> None:
        x, y = self.aligned_arrays()
        self.out.store(_COMPARISONS[self.type](x, y.astype(x.dtype, copy=False)))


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


@register(*_TESTS)
class Predicate(Op):
    x = fields.input("X")
    out = fields.output("Out")

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, dtypes.BOOL, self.x.lod)

    def reference(self) -> None:
        self.out.store(getattr(np, self.type.removesuffix("_v2"))(self.x.array))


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
