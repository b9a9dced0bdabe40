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

    @staticmethod
    def by_letters(sizes: dict[str, int], before: str, after: str, shape: Shape) -> "Rearrangement":
        """Names each part by a letter."""
        return Rearrangement(tuple([sizes[axis] for axis in before]), tuple(map(before.index, after)), shape)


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
        return Rearrangement.by_letters(sizes, before, after, shape)


@register("pixel_unshuffle")
class PixelUnshuffle(Rearranging, ImageOp):
    """Gathers each square of pixels into the channels of one."""

    out: Tensor
    downscale_factor = fields.integer(1, low=1)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        if any(size % self.downscale_factor for size in self.shape_from_format(self.x.shape)[2:]):
            raise self.error(f"the height and width of {self.label(self.x)} must divide by {self.downscale_factor}")

    def rearrangement(self) -> Rearrangement:
        batch, channels, height, width = self.shape_from_format(self.x.shape)
        factor = self.downscale_factor
        sizes = {"n": batch, "c": channels, "h": height // factor, "w": width // factor, "y": factor, "x": factor}
        before, after = ("nhywxc", "nhwcyx") if self.is_channels_last else ("nchywx", "ncyxhw")
        shape = self.shape_to_format((batch, channels * factor**2, sizes["h"], sizes["w"]))
        return Rearrangement.by_letters(sizes, before, after, shape)


@register("channel_shuffle")
class ChannelShuffle(Rearranging, ImageOp):
    """Deals the channels of the groups out in turn."""

    out: Tensor
    groups = fields.integer(1, low=1)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        if self.shape_from_format(self.x.shape)[1] % self.groups:
            raise self.error(f"the channels of {self.label(self.x)} must be a multiple of {self.groups}")

    def rearrangement(self) -> Rearrangement:
        batch, channels, height, width = self.shape_from_format(self.x.shape)
        sizes = {"n": batch, "g": self.groups, "c": channels // self.groups, "h": height, "w": width}
        before, after = ("nhwgc", "nhwcg") if self.is_channels_last else ("ngchw", "ncghw")
        return Rearrangement.by_letters(sizes, before, after, self.x.shape)


@register("shuffle_channel")
class ShuffleChannel(ChannelShuffle):
    groups = fields.integer(1, name="group", low=1)
