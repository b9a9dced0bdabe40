"""Matching two feature maps, for optical flow."""

import numpy as np

from lite.core import Op, fields, register

from ..spatial import zero_padded
from .boxes import expect_coordinates


@register("correlation")
class Correlation(Op):
    """FlowNet's cost volume: the mean product of a patch of Input1 and a displaced patch of Input2.

    Patches are `stride1` apart, and each displacement, `stride2` apart, gives one channel.
    """

    first = fields.input("Input1")
    second = fields.input("Input2")
    out = fields.output("Output")
    pad_size = fields.integer(low=0)
    kernel_size = fields.integer(low=1)
    max_displacement = fields.integer(low=0)
    stride1 = fields.integer(low=1)
    stride2 = fields.integer(low=1)
    fixed_attrs = {"corr_type_multiply": 1}

    def check_shape(self) -> None:
        expect_coordinates(self, self.first, self.second)
        self.expect_rank(self.first, 4)
        self.expect_shape(self.second, self.first.shape)

    def infer_shape_impl(self) -> None:
        border = (self.kernel_size - 1) // 2 + self.max_displacement - self.pad_size
        sizes = [-((2 * border - size) // self.stride1) for size in self.first.shape[2:]]
        if min(sizes) < 1:
            raise self.error(f"{self.label(self.first)} must be over {2 * border} pixels high and wide")
        shifts = self.max_displacement // self.stride2 * 2 + 1
        self.out.describe((self.first.shape[0], shifts**2, *sizes), self.first.dtype)

    def reference(self) -> None:
        pads = [(self.pad_size, self.pad_size)] * 2
        first, second = (zero_padded(self, image.array, pads) for image in (self.first, self.second))
        reach, patch = self.max_displacement, (self.kernel_size - 1) // 2 * 2 + 1
        height, width = (size - 2 * reach for size in first.shape[2:])
        first = first[:, :, reach : reach + height, reach : reach + width]
        self.expect_room(*self.out.shape[:2], height, width)
        starts = range(reach % self.stride2, 2 * reach + 1, self.stride2)
        moved = (second[:, :, top : top + height, left : left + width] for top in starts for left in starts)
        products = np.stack([np.einsum("nchw,nchw->nhw", first, other) for other in moved], axis=1)
        patches = np.lib.stride_tricks.sliding_window_view(products, (patch, patch), axis=(2, 3))
        sums = patches[:, :, :: self.stride1, :: self.stride1].sum(axis=(4, 5))
        self.out.store(sums / (self.kernel_size**2 * first.shape[1]))
