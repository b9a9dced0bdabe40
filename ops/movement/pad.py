"""Padding, and masking a triangle."""

from typing import Any

import numpy as np

from lite.core import Array, Op, fields, native_kernel, register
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

    def pairs(self, paddings: tuple[int, ...], count: int) -> Pads:
        if len(paddings) != 2 * count:
            raise self.error(f"paddings must hold {2 * count} values for {self.label(self.x)}, but is {list(paddings)}")
        return tuple(zip(paddings[::2], paddings[1::2]))

    def infer_shape_impl(self) -> None:
        self.pads = self.amounts()
        for size, pad in zip(self.x.shape, self.pads):
            if min(pad) < 0:
                raise self.error(f"padding must not be negative, but is {self.pads}")
            if self.mode != "constant" and max(pad) and (size == 0 or (self.mode == "reflect" and max(pad) >= size)):
                raise self.error(f"{self.label(self.x)} is too small to {self.mode} by {self.pads}")
        shape = tuple([size + sum(pad) for size, pad in zip(self.x.shape, self.pads)])
        self.out.describe(shape, self.x.dtype, self.x.lod if shape[:1] == self.x.shape[:1] else ())

    def filling(self) -> Array:
        with np.errstate(all="ignore"):
            return np.array([self.value]).astype(self.x.dtype)

    def reference(self) -> None:
        if not self.pads:
            self.out.store(self.x.array)
        elif self.mode == "constant":
            self.out.store(np.pad(self.x.array, self.pads, constant_values=self.filling()))
        else:
            self.out.store(np.pad(self.x.array, self.pads, _NUMPY_MODES[self.mode]))


@native_kernel("copies", Padding, dtypes=())
def pad_by_copies(op: Padding, tape: TapeBuilder) -> str | None:
    """Copies the input into the middle, then fills the borders axis by axis from a constant or from the output."""
    if op.mode == "circular" and any(max(pad) > size for size, pad in zip(op.x.shape, op.pads)):
        return "it wraps round more than once"
    source = tape.view(op.x)
    regions = [tape.output(op.out, source.axis_order())]
    for axis, (size, (before, _)) in enumerate(zip(source.shape, op.pads)):
        regions.append(regions[-1].sliced(axis, before, size))
    tape.copy(source, regions.pop())
    value = tape.constant(op.filling())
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


@register("pad")
class Pad(Padding):
    """`paddings` holds the amounts before and after each axis, from the first axis to the last."""

    paddings = fields.integers()
    value = fields.real(0.0, name="pad_value")
    mode = "constant"

    def amounts(self) -> Pads:
        return self.pairs(self.paddings, self.x.rank)


class ImagePadding(Padding, ImageOp):
    paddings_tensor = fields.optional_input("Paddings", decides_shape=True)
    paddings = fields.integers(())

    def spatial_pairs(self, count: int) -> Pads:
        self.expect_rank(self.x, count + 2)
        return self.pairs(integers_from(self, self.paddings, self.paddings_tensor), count)

    def on_all_axes(self, spatial: Pads) -> Pads:
        return ((0, 0), *spatial, (0, 0)) if self.is_channels_last else ((0, 0), (0, 0), *spatial)


@register("pad2d")
class Pad2d(ImagePadding):
    """`paddings` is top, bottom, left, right."""

    paddings = fields.integers((0, 0, 0, 0))
    mode = fields.text("constant", ("constant", "reflect", "edge"))
    value = fields.real(0.0, name="pad_value")

    def amounts(self) -> Pads:
        return self.on_all_axes(self.spatial_pairs(2))


@register("pad3d")
class Pad3d(ImagePadding):
    """`paddings` runs from the last spatial axis to the first: left, right, top, bottom, front, back."""

    mode = fields.text("constant", ("constant", "reflect", "replicate", "circular"))
    value = fields.real(0.0)

    def amounts(self) -> Pads:
        return self.on_all_axes(self.spatial_pairs(3)[::-1])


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
