"""Ops that scale and shift by single numbers, or only copy."""

import numpy as np

from lite.core import Op, OpDesc, Scope, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..affine import Affine, MaybeAffine, affine
from ..arguments import constant_from, number_from, unless_dense
from ..epilogue import IDENTITY
from .native import emit_elementwise


class ScalarAffine(MaybeAffine):
    x = fields.input("X")
    out = fields.output("Out")

    def factors(self) -> tuple[float, float] | None:
        """The scale and the shift, if they are known at load."""
        raise NotImplementedError

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def identity_of(self) -> Tensor | None:
        return self.x if self.factors() == (1, 0) else None

    def as_affine(self, rank: int) -> Affine | None:
        factors = self.factors()
        return factors and affine(*factors, rank)


@register("scale")
class Scale(ScalarAffine):
    scale_tensor = fields.optional_input("ScaleTensor")
    scale = fields.real(1.0)
    bias = fields.real(0.0)
    bias_after_scale = fields.flag(True)

    def factors(self) -> tuple[float, float] | None:
        scale = constant_from(self.scale, self.scale_tensor)
        if scale is None:
            return None
        return scale, self.bias if self.bias_after_scale else self.bias * scale

    def check_shape(self) -> None:
        self.expect_size(self.scale_tensor, 1)

    def reference(self) -> None:
        x = self.x.array
        given = number_from(self.scale, self.scale_tensor)
        scale, bias = np.array([given, self.bias]).astype(x.dtype)  # on integers, Paddle truncates both first
        self.out.store(x * scale + bias if self.bias_after_scale else (x + bias) * scale)


@register("increment")
class Increment(ScalarAffine):
    step = fields.real(1.0)

    def factors(self) -> tuple[float, float]:
        return 1, self.step

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.expect_size(self.x, 1)

    def reference(self) -> None:
        self.out.store(self.x.array + np.array(self.step).astype(self.x.dtype))


@register("dropout")
class Dropout(ScalarAffine):
    """At inference it drops nothing, and at most makes up for what training dropped."""

    dropout_prob = fields.real(0.5)
    dropout_implementation = fields.text("downgrade_in_infer", ("downgrade_in_infer", "upscale_in_train"))
    ignored_attrs = ("fix_seed", "seed")
    ignored_inputs = ("Seed",)
    unused_outputs = ("Mask",)

    def factors(self) -> tuple[float, float]:
        return 1 - self.dropout_prob if self.dropout_implementation == "downgrade_in_infer" else 1, 0

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)

    def reference(self) -> None:
        self.out.store(self.x.array * self.factors()[0])


@native_kernel("elementwise", ScalarAffine, dtypes=())
def scale_and_shift(op: ScalarAffine, tape: TapeBuilder) -> str | None:
    factors = op.factors()
    if factors == (1, 0):
        tape.alias(op.out, tape.view(op.x))
    elif factors is None or op.x.dtype != dtypes.FLOAT32:
        return "it is not a constant scale of float32"
    else:
        emit_elementwise(tape, op.out, "copy", tape.view(op.x), None, IDENTITY.followed_by(*factors).words())
    return None


@register("assign", "share_data")
class Assign(Op):
    x = fields.input("X", kind=None)
    out = fields.output("Out", kind=None)

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.out.kind = self.x.kind

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        self.out.assign(self.x.value())

    def identity_of(self) -> Tensor | None:
        return self.x


@native_kernel("view", Assign, dtypes=(), rules_out=unless_dense)
def assign(op: Assign, tape: TapeBuilder) -> str | None:
    tape.alias(op.out, tape.view(op.x))
    return None
