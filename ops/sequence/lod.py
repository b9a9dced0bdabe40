"""Giving a tensor another LoD, and masks from lengths."""

from math import prod

import numpy as np

from lite.core import LoD, Op, dtypes, fields, native_kernel, register
from lite.core.values import lod_fault
from lite.planner import TapeBuilder

from ..arguments import integer_from, integers_from


@register("lod_reset")
class LodReset(Op):
    """The new LoD is Y's, or else Y's values as offsets, or else `target_lod`."""

    x = fields.input("X")
    y = fields.optional_input("Y")
    out = fields.output("Out")
    target_lod = fields.integers(())
    append = fields.flag(False)

    def awaits_data(self) -> bool:
        return self.y is not None and not self.y.lod and not self.y.has_data

    def _new_lod(self) -> LoD:
        if self.y is not None and self.y.lod:
            lod = self.y.lod
        else:
            lod = (*(self.x.lod if self.append else ()), integers_from(self, self.target_lod, self.y))
        if fault := lod_fault(lod[-1:], self.x.shape):
            raise self.data_error(f"the new LoD does not fit {self.label(self.x)}: {fault}")
        return lod

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype, self._new_lod())

    def reference(self) -> None:
        self.out.lod = self._new_lod()  # Y's values may have changed under the same shapes
        self.out.store(self.x.array)


@register("sequence_reshape")
class SequenceReshape(Op):
    """Cuts the values of each sequence into rows of `new_dim`."""

    x = fields.input("X")
    out = fields.output("Out")
    new_dim = fields.integer(low=1)

    def check_shape(self) -> None:
        self.expect_lod(self.x)

    def infer_shape_impl(self) -> None:
        offsets, left_over = np.divmod(np.array(self.x.lod[-1]) * prod(self.x.shape[1:]), self.new_dim)
        if left_over.any():
            index = np.flatnonzero(left_over)[0] - 1
            raise self.error(f"sequence {index} of {self.label(self.x)} does not fill whole rows of {self.new_dim}")
        lod = (*self.x.lod[:-1], tuple(offsets.tolist()))
        self.out.describe((lod[-1][-1], self.new_dim), self.x.dtype, lod)

    def reference(self) -> None:
        self.out.store(self.x.array.reshape(self.out.shape))


def _relabel(op: LodReset | SequenceReshape, tape: TapeBuilder) -> str | None:
    view = tape.view(op.x)
    tape.alias(op.out, view.reshaped(op.out.shape) or tape.copied(view).split_as(op.out.shape))
    return None


native_kernel("view", LodReset, dtypes=())(_relabel)
native_kernel("view", SequenceReshape, dtypes=())(_relabel)


@register("sequence_mask")
class SequenceMask(Op):
    """Y[..., j] = j < X[...]. With a negative `maxlen`, it is as wide as the largest length."""

    x = fields.input("X", decides_shape=True)
    width = fields.optional_input("MaxLenTensor", decides_shape=True)
    out = fields.output("Y")
    maxlen = fields.integer(-1)
    out_dtype = fields.dtype("int64")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)

    def infer_shape_impl(self) -> None:
        width = integer_from(self, self.maxlen, self.width)
        if width < 0:
            longest = self.x.array.max(initial=0)
            if not np.isfinite(longest):
                raise self.data_error(f"the lengths in {self.label(self.x)} must be finite, but one is {longest}")
            width = int(longest)
        self.out.describe((*self.x.shape, width), self.out_dtype)

    def reference(self) -> None:
        self.out.store(np.arange(self.out.shape[-1]) < self.x.array[..., None])
