"""Ops that reorder axes, perhaps after splitting them."""

from typing import NamedTuple

from lite.core import Op, Shape, Tensor, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..spatial import ImageOp
from .reshape import reshaped


class Rearrangement(NamedTuple):
    """The input is split into `parts`, these are put in `order`, and neighbours are merged into `shape`."""

    parts: Shape
    order: tuple[int, ...]
    shape: Shape


class Rearranging(Op):
    x = fields.input("X")
    out = fields.output("Out")

    def rearrangement(self) -> Rearrangement:
        raise NotImplementedError

    def infer_shape_impl(self) -> None:
        self.moves = self.rearrangement()
        self.out.describe(self.moves.shape, self.x.dtype)

    def reference(self) -> None:
        parts, order, shape = self.moves
        self.out.store(self.x.array.reshape(parts).transpose(order).reshape(shape))


@native_kernel("view", Rearranging, dtypes=())
def rearrange(op: Rearranging, tape: TapeBuilder) -> str | None:
    parts, order, shape = op.moves
    tape.alias(op.out, reshaped(tape, tape.view(op.x).split_as(parts).permuted(order), shape))
    return None


@register("transpose", "transpose2")
class Transpose(Rearranging):
    axis = fields.integers()
    ignored_attrs = ("data_format",)
    unused_outputs = ("XShape",)

    @property
    def order(self) -> tuple[int, ...]:
        return tuple([axis + len(self.axis) if axis < 0 else axis for axis in self.axis])

    def rearrangement(self) -> Rearrangement:
        shape, order = self.x.shape, self.order
        if sorted(order) != list(range(len(shape))):
            raise self.error(f"axis {list(self.axis)} is not an order of the axes of {self.label(self.x)}")
        return Rearrangement(shape, order, tuple([shape[axis] for axis in order]))


@register("pixel_shuffle")
class PixelShuffle(Rearranging, ImageOp):
    """Spreads each pixel's channels over a square of pixels."""

    out: Tensor
    upscale_factor = fields.integer(1, low=1)
    channels_inner = fields.flag(False)
    """lite's own: the input's channels are ordered (row, column, channel), not (channel, row, column)."""

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        if self.shape_from_format(self.x.shape)[1] % self.upscale_factor**2:
            raise self.error(f"the channels of {self.label(self.x)} must be a multiple of {self.upscale_factor}**2")

    def rearrangement(self) -> Rearrangement:
        batch, channels, height, width = self.shape_from_format(self.x.shape)
        factor = self.upscale_factor
        sizes = {"n": batch, "c": channels // factor**2, "h": height, "w": width, "y": factor, "x": factor}
        split = "yxc" if self.channels_inner else "cyx"
        before, after = (f"nhw{split}", "nhywxc") if self.is_channels_last else (f"n{split}hw", "nchywx")
        shape = self.shape_to_format((batch, sizes["c"], height * factor, width * factor))
        return Rearrangement(tuple(sizes[axis] for axis in before), tuple(map(before.index, after)), shape)
