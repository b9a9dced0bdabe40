"""Padding, and masking a triangle."""

from typing import Any

import numpy as np

from lite.core import Op, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integers_from
from ..spatial import ImageOp, Pads

_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "edge": "edge", "circular": "wrap"}


class Padding(Op):
    x = fields.input("X")
    out = fields.output("Out")
    mode: str
    value: float

    def amounts(self) -> Pads:
        """For every axis, the padding before and after it."""
        raise NotImplementedError

    def infer_shape_impl(self) -> None:
        self.pads = self.amounts()
        for size, pad in zip(self.x.shape, self.pads):
            if min(pad) < 0:
                raise self.error(f"padding must not be negative, but is {self.pads}")
            if self.mode != "constant" and max(pad) and (size == 0 or (self.mode == "reflect" and max(pad) >= size)):
                raise self.error(f"{self.label(self.x)} is too small to {self.mode} by {self.pads}")
        shape = tuple([size + sum(pad) for size, pad in zip(self.x.shape, self.pads)])
        self.out.describe(shape, self.x.dtype, self.x.lod if shape[:1] == self.x.shape[:1] else ())

    def reference(self) -> None:
        if self.mode == "constant":
            self.out.store(np.pad(self.x.array, self.pads, constant_values=self.value))
        else:
            self.out.store(np.pad(self.x.array, self.pads, _NUMPY_MODES[self.mode]))


@native_kernel("copies", Padding)
def pad_by_copies(op: Padding, tape: TapeBuilder) -> str | None:
    """Copies the input into the middle, then fills the borders axis by axis from a constant or from the output."""
    if op.mode == "circular" and any(max(pad) > size for size, pad in zip(op.x.shape, op.pads)):
        return "it wraps round more than once"
    source = tape.view(op.x)
    regions = [tape.output(op.out, source.axis_order())]
    for axis, (size, (before, _)) in enumerate(zip(source.shape, op.pads)):
        regions.append(regions[-1].sliced(axis, before, size))
    tape.copy(source, regions.pop())
    value = tape.constant(np.array([op.value]).astype(np.float32))
    for axis, region in reversed(list(enumerate(regions))):
        (before, after), end = op.pads[axis], op.pads[axis][0] + source.shape[axis]
        # For each border: where it starts, its length, and by mode the index and step that it is copied from.
        for start, count, sources in (
            (0, before, {"reflect": (2 * before, -1), "circular": (end - before, 1), "edge": (before, 0)}),
            (end, after, {"reflect": (end - 2, -1), "circular": (before, 1), "edge": (end - 1, 0)}),
        ):
            if count:
                border = region.sliced(axis, start, count)
                first, step = sources.get(op.mode, sources["edge"])
                filling = value if op.mode == "constant" else region.sliced(axis, first, count, step)
                tape.copy(filling.broadcast(border.shape), border)
    return None


@register("pad3d")
class Pad3d(Padding, ImageOp):
    """`paddings` runs from the last spatial axis to the first: left, right, top, bottom, front, back."""

    paddings_tensor = fields.optional_input("Paddings", decides_shape=True)
    paddings = fields.integers(())
    mode = fields.text("constant", ("constant", "reflect", "replicate", "circular"))
    value = fields.real(0.0)

    def amounts(self) -> Pads:
        self.expect_rank(self.x, 5)
        given = integers_from(self, self.paddings, self.paddings_tensor)
        if len(given) != 6:
            raise self.error(f"paddings must hold 6 values, but is {list(given)}")
        spatial = tuple(zip(given[::2], given[1::2]))[::-1]
        return ((0, 0), *spatial, (0, 0)) if self.is_channels_last else ((0, 0), (0, 0), *spatial)


@register("tril_triu")
class Triangle(Op):
    x = fields.input("X")
    out = fields.output("Out")
    diagonal = fields.integer(0, low=-(2**31), high=2**31)
    lower = fields.flag(True)

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 2)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        self.out.store((np.tril if self.lower else np.triu)(self.x.array, self.diagonal))
