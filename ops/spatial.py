"""What convolutions and pooling have in common: data formats, and Paddle's ways to give padding."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from lite.core import Array, Op, OpDesc, Scope, Shape, Tensor, fields
from lite.planner import TapeBuilder, View

CHANNELS_FIRST = ("NCHW", "NCDHW", "NCL", "NCW", "NC", "AnyLayout")
CHANNELS_LAST = ("NHWC", "NDHWC", "NLC", "NWC")
DATA_FORMATS = (*CHANNELS_FIRST, *CHANNELS_LAST)
# Sizes and steps stay under this, so that their products fit the 32 bits that ARMv7 computes with.
MAX_WINDOW = 1 << 15

Pads = tuple[tuple[int, int], ...]
"""For each spatial axis, the padding before and after it."""


class ImageOp(Op):
    """An op on [N, C, ...] or [N, ..., C]. Its logic is written for the first; these methods translate."""

    data_format = fields.text("NCHW", DATA_FORMATS)
    out: Tensor

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.is_channels_last = self.data_format in CHANNELS_LAST

    def shape_from_format(self, shape: Shape) -> Shape:
        return (shape[0], shape[-1], *shape[1:-1]) if self.is_channels_last else shape

    def shape_to_format(self, shape: Shape) -> Shape:
        return (shape[0], *shape[2:], shape[1]) if self.is_channels_last else shape

    def array_from_format(self, array: Array) -> Array:
        return array.transpose(self.shape_from_format(tuple(range(array.ndim))))

    def array_to_format(self, array: Array) -> Array:
        return array.transpose(self.shape_to_format(tuple(range(array.ndim))))

    def any_image(self, tape: TapeBuilder, tensor: Tensor) -> View:
        view = tape.view(tensor)
        return view.permuted((0, 3, 1, 2)) if self.is_channels_last else view

    def input_image(self, tape: TapeBuilder, tensor: Tensor) -> View:
        return tape.channels_last(tensor, (0, 3, 1, 2) if self.is_channels_last else None)

    def output_image(self, tape: TapeBuilder) -> View:
        if self.is_channels_last:
            return tape.output(self.out).permuted((0, 3, 1, 2))
        return tape.output_image(self.out)


class Windowed(ImageOp):
    """An op that slides a window."""

    spatial_rank: ClassVar[int] = 2
    strides = fields.integers((1,), low=1, high=MAX_WINDOW)
    paddings = fields.integers((0,), low=0, high=MAX_WINDOW)
    padding_algorithm = fields.text("EXPLICIT", ("EXPLICIT", "SAME", "VALID"))

    def per_axis(self, values: tuple[int, ...], name: str) -> tuple[int, ...]:
        """An attribute that holds one value, or one for each spatial axis."""
        if len(values) not in (1, self.spatial_rank):
            raise self.model_error(f"attribute {name} must hold {self.spatial_rank} values, but is {list(values)}")
        return values * (self.spatial_rank // len(values))

    def explicit_pads(self) -> Pads:
        if self.padding_algorithm != "EXPLICIT":
            return ((0, 0),) * self.spatial_rank
        if len(self.paddings) == 2 * self.spatial_rank:
            return tuple(zip(self.paddings[::2], self.paddings[1::2]))
        return tuple((pad, pad) for pad in self.per_axis(self.paddings, "paddings"))


def zero_padded(op: Op, array: Array, pads: Sequence[Sequence[int]]) -> Array:
    """For the references: `array` with zeros before and after each of its last axes."""
    widths = [(0, 0)] * (array.ndim - len(pads)) + [(before, after) for before, after in pads]
    op.expect_room(*(size + sum(pad) for size, pad in zip(array.shape, widths)))
    return np.pad(array, widths)


def same_pads(sizes: Sequence[int], kernel: Sequence[int], strides: Sequence[int]) -> Pads:
    """The padding that makes each output size the input's divided by the stride, rounded up."""
    totals = [max((-(-size // step) - 1) * step + taps - size, 0) for size, taps, step in zip(sizes, kernel, strides)]
    return tuple([(total // 2, total - total // 2) for total in totals])
