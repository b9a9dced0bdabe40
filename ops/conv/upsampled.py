"""The second half of a convolution of an upsampled map. ops/rewrites/upsampled.py puts it after a 1x1 convolution."""

import numpy as np

from lite.core import dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, Window
from lite.planner.builder import WORK_PER_ELEMENT

from ..epilogue import Activated


@register("lite_tap_sum")
class TapSum(Activated):
    """X has a channel for each (tap row, tap column, filter). Upsampled 2**`shift` times, each tap's channels are moved
    by the tap's distance from the centre, and the taps are summed, with Addend."""

    x = fields.input("X")
    addend = fields.optional_input("Addend")
    out = fields.output("Out")
    kernel_size = fields.integer(low=1, high=5)
    shift = fields.integer(low=0, high=8)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.addend, self.x.dtype)
        if self.kernel_size % 2 == 0 or self.x.shape[1] % self.kernel_size**2:
            raise self.error(f"kernel_size {self.kernel_size} must be odd, and its square divide the channels of X")

    def infer_shape_impl(self) -> None:
        batch, channels, height, width = self.x.shape
        shape = (batch, channels // self.kernel_size**2, height << self.shift, width << self.shift)
        if self.addend is not None and self.addend.shape != shape:
            raise self.error(f"{self.x!r}, upsampled {1 << self.shift} times, must be as large as {self.addend!r}")
        self.out.describe(shape, self.x.dtype)

    def reference(self) -> None:
        (_, filters, height, width), half = self.out.shape, self.kernel_size // 2
        total = np.zeros(self.out.shape, self.out.dtype) if self.addend is None else self.addend.array.copy()
        for tap, (y, x) in enumerate(np.ndindex(self.kernel_size, self.kernel_size)):
            products = self.x.array[:, tap * filters : (tap + 1) * filters]
            upsampled = products.repeat(1 << self.shift, 2).repeat(1 << self.shift, 3)
            total += np.pad(upsampled, ((0, 0), (0, 0), (half, half), (half, half)))[
                :, :, y : y + height, x : x + width
            ]
        self.out.store(self.activation.apply(total))


@native_kernel("tap_sum", TapSum, layout="channels last")
def tap_sum(op: TapSum, tape: TapeBuilder) -> str | None:
    source, addend = tape.channels_last(op.x), tape.channels_last(op.addend) if op.addend else None
    _, channels, _, width = source.shape
    tape.stage(
        "tap_sum",
        (tape.output_image(op.out), source, addend),
        Window(0),
        (op.kernel_size, op.shift, *op.activation_words),
        work=op.out.size * WORK_PER_ELEMENT,
        scratch=4 * (width + 1) * channels // op.kernel_size,
    )
    return None
