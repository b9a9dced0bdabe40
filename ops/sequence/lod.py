"""Giving a tensor another LoD."""

from lite.core import Op, fields, register
from lite.core.values import lod_fault

from ..arguments import integers_from


@register("lod_reset")
class LodReset(Op):
    """The new LoD is Y's, or else Y's values as offsets, or else `target_lod`."""

    x = fields.input("X")
    y = fields.optional_input("Y")
    out = fields.output("Out")
    target_lod = fields.integers(())
    append = fields.flag(False)
    has_dynamic_shape = True

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype)

    def reference(self) -> None:
        if self.y is not None and self.y.lod:
            lod = self.y.lod
        else:
            lod = (*(self.x.lod if self.append else ()), integers_from(self, self.target_lod, self.y))
        if fault := lod_fault(lod[-1:], self.x.shape):
            raise self.data_error(f"the new LoD does not fit {self.label(self.x)}: {fault}")
        self.out.describe(self.x.shape, self.x.dtype, lod)
        self.out.store(self.x.array)
