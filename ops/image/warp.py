"""Sampling an image or a volume at a grid of points. A point is (x, y) or (x, y, z), from -1 to 1 across the input."""

from itertools import product
from math import prod

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder
from lite.planner.builder import WORK_PER_ELEMENT

from ..arguments import integers_from

# In the order of the enum in kernels_c/kernels/grid_sample.c.
_PADDING_MODES = ("zeros", "border", "reflection")
# Past this, float32 cannot tell neighbouring pixels apart.
_MAX_NATIVE_SIZE = 1 << 22


@register("affine_grid")
class AffineGrid(Op):
    """The points to which each matrix of Theta sends the pixels of an output of [N, C, H, W] or [N, C, D, H, W]."""

    theta = fields.input("Theta")
    shape_tensor = fields.optional_input("OutputShape", decides_shape=True)
    out = fields.output("Output")
    output_shape = fields.integers(())
    align_corners = fields.flag(True)

    def check_shape(self) -> None:
        self.expect_dtype(self.theta, *dtypes.FLOATS)
        if self.theta.shape[1:] not in ((2, 3), (3, 4)):
            raise self.error(f"{self.label(self.theta)} must have shape [N, 2, 3] or [N, 3, 4]")

    def infer_shape_impl(self) -> None:
        batch, rank, _ = self.theta.shape
        shape = self.output_shape or integers_from(self, (), self.shape_tensor)
        if len(shape) != rank + 2:
            raise self.error(f"the output's shape must have {rank + 2} sizes, but is {list(shape)}")
        self.out.describe((batch, *shape[2:], rank), self.theta.dtype)

    def reference(self) -> None:
        sizes, theta = self.out.shape[1:-1], self.theta.array
        ends = [1 if self.align_corners else 1 - 1 / max(size, 1) for size in sizes]
        lines = np.meshgrid(*(np.linspace(-end, end, size) for end, size in zip(ends, sizes)), indexing="ij")
        points = np.stack([*reversed(lines), np.ones(sizes)], -1)
        self.out.store(np.einsum("...k,nik->n...i", points, theta))


@register("grid_sampler")
class GridSampler(Op):
    """X is [N, C, ...] and Grid is [N, ..., coordinates]. A point that is not finite lies outside."""

    x = fields.input("X")
    grid = fields.input("Grid")
    out = fields.output("Output")
    mode = fields.text("bilinear", ("bilinear", "nearest"))
    halves_to_even = fields.flag(False)
    """lite's own: the nearest of two pixels is the even one, as from Paddle 3.2, and not the one further from zero."""
    padding_mode = fields.text("zeros", _PADDING_MODES)
    align_corners = fields.flag(True)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4, 5)
        self.expect_rank(self.grid, self.x.rank)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.grid, self.x.dtype)
        self.expect_shape(self.grid, (self.x.shape[0], *self.grid.shape[1:-1], self.x.rank - 2))
        if 0 in self.x.shape[2:]:
            raise self.error(f"{self.label(self.x)} has no pixels")

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape[:2] + self.grid.shape[1:-1], self.x.dtype, self.x.lod)

    def _positions(self, coordinates: Array, size: int) -> Array:
        """In pixels, with what lies outside brought in as `padding_mode` says."""
        span, edge = (size - 1, 0.0) if self.align_corners else (size, 0.5)
        at: Array = (coordinates + 1) * (span / 2) - edge
        if self.padding_mode == "reflection":
            distance, period = np.abs(at + edge), max(2 * span, 1)
            within = distance - np.floor(distance / period) * period
            at = np.minimum(within, period - within) - edge
        if self.padding_mode != "zeros":
            at = np.clip(at, 0, size - 1)
        return np.where((at > -2) & (at < size + 1), at, -2)

    def _taps(self, coordinates: Array, size: int) -> list[tuple[Array, Array]]:
        """Along one axis, the pixels that each point reads, with their weights."""
        at = self._positions(coordinates, size)
        first = np.floor(at)
        part = at - first
        if self.mode == "nearest":
            half_goes_up = first % 2 == 1 if self.halves_to_even else at >= 0
            return [(first + np.where(half_goes_up, part >= 0.5, part > 0.5), np.ones_like(at))]
        return [(first, 1 - part), (first + 1, part)]

    def reference(self) -> None:
        # A border of zeros stands for everything outside.
        sizes = self.x.shape[2:]
        pixels = np.pad(np.moveaxis(self.x.array, 1, -1), [(0, 0), *[(1, 1)] * len(sizes), (0, 0)])
        images = np.arange(len(pixels)).reshape(-1, *[1] * len(sizes))
        result = np.zeros((*self.grid.shape[:-1], self.x.shape[1]), self.x.dtype)
        for corner in product(*(self._taps(self.grid.array[..., -1 - axis], size) for axis, size in enumerate(sizes))):
            index = [np.clip(at, -1, size).astype(np.intp) + 1 for (at, _), size in zip(corner, sizes)]
            result += pixels[(images, *index)] * np.prod([weight for _, weight in corner], 0)[..., None]
        self.out.store(np.moveaxis(result, -1, 1))


@native_kernel("grid_sample", GridSampler, layout="channels last")
def grid_sample(op: GridSampler, tape: TapeBuilder) -> str | None:
    if op.x.rank != 4 or max(op.x.shape[2:]) > _MAX_NATIVE_SIZE:
        return "it is not a two-dimensional image of a modest size"
    source, out = tape.channels_last(op.x), tape.output(op.out, (0, 2, 3, 1))
    image_stride, _, *pixel_strides = source.strides
    settings = (op.mode == "nearest", op.halves_to_even, _PADDING_MODES.index(op.padding_mode), op.align_corners)
    words = (*source.shape, image_stride, *pixel_strides, prod(out.shape[2:]), *settings)
    tape.call("grid_sample", (source, tape.dense(op.grid), out), words, work=4 * op.out.size * WORK_PER_ELEMENT)
    return None
