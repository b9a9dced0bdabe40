"""Changing the element type."""

from lite.core import Op, fields, native_kernel, register
from lite.planner import TapeBuilder

from .typed import CAST_TYPES, emit_typed


@register("cast")
class Cast(Op):
    x = fields.input("X")
    out = fields.output("Out")
    out_dtype = fields.dtype()
    ignored_attrs = ("in_dtype",)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.out_dtype, self.x.lod)

    def reference(self) -> None:
        self.out.store(self.x.array)


@native_kernel("view", Cast, dtypes=())
def cast_to_the_same(op: Cast, tape: TapeBuilder) -> str | None:
    if op.x.dtype != op.out_dtype:
        return "the dtype changes"
    tape.alias(op.out, tape.view(op.x))
    return None


@native_kernel("cast", Cast, dtypes=CAST_TYPES)
def cast(op: Cast, tape: TapeBuilder) -> str | None:
    if op.out_dtype not in CAST_TYPES:
        return f"it does not give {op.out_dtype}"
    emit_typed(tape, "cast", op.out, [tape.view(op.x)], CAST_TYPES.index(op.x.dtype), CAST_TYPES.index(op.out_dtype))
    return None
