"""Max and average pooling."""

from math import prod

import numpy as np

from lite.core import Array, OpDesc, Scope, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, Window
from lite.planner.builder import WORK_PER_ELEMENT

from .reduce import emit_reduce
from .spatial import MAX_WINDOW, Pads, Windowed, same_pads


@register("pool2d")
class Pool2d(Windowed):
    """With `adaptive`, `ksize` is the output's size."""

    x = fields.input("X")
    out = fields.output("Out")
    pooling_type = fields.text(None, ("max", "avg"))
    ksize = fields.integers(low=-1, high=MAX_WINDOW)
    global_pooling = fields.flag(False)
    adaptive = fields.flag(False)
    exclusive = fields.flag(True)
    ceil_mode = fields.flag(False)
    adaptive_max_slides = fields.flag(False)
    """Paddle's own max pooling takes only the output's size from `adaptive`, and still slides a window of `ksize`."""
    counts_overhang = fields.flag(False)
    """Without `exclusive`, Paddle 1 divides by the whole window even where that reaches past the padding."""

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.strides = self.per_axis(self.strides, "strides")
        self.ksize = (1,) * self.spatial_rank if self.global_pooling else self.per_axis(self.ksize, "ksize")
        self.has_fixed_size = self.adaptive or self.global_pooling
        slides = self.adaptive_max_slides and self.pooling_type == "max"
        self.adaptive = self.global_pooling or (self.adaptive and not slides)
        self.pads: Pads = ((0, 0),) * self.spatial_rank if self.has_fixed_size else self.explicit_pads()
        if min(self.ksize) < 1:
            raise self.model_error(f"attribute ksize is {list(self.ksize)}, but must be positive")

    @property
    def is_global(self) -> bool:
        return self.adaptive and max(self.ksize) == 1

    def check_shape(self) -> None:
        self.expect_rank(self.x, self.spatial_rank + 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)

    def infer_shape_impl(self) -> None:
        batch, channels, *sizes = self.shape_from_format(self.x.shape)
        counts = list(self.ksize)
        if not self.has_fixed_size:
            if self.padding_algorithm == "SAME":
                self.pads = same_pads(sizes, self.ksize, self.strides)
            # Paddle's division truncates, so a window may overhang a small input by less than one stride.
            counts = [
                int((size + sum(pad) - taps + (stride - 1) * self.ceil_mode) / stride) + 1
                for size, taps, stride, pad in zip(sizes, self.ksize, self.strides, self.pads)
            ]
        if min(*counts, *sizes) < 1:
            raise self.error(f"{self.label(self.x)} is too small for a window of {list(self.ksize)}")
        self.out.describe(self.shape_to_format((batch, channels, *counts)), self.x.dtype, self.x.lod)

    def windows(self, axis: int, size: int, count: int) -> tuple[Array, Array, Array]:
        """For each output along an axis: where its window begins and ends, and its part of an average's divisor."""
        index = np.arange(count)
        if self.adaptive:
            begins, ends = index * size // count, -(-(index + 1) * size // count)
            return begins, ends, ends - begins
        pad = self.pads[axis][0]  # Paddle takes the leading padding for both ends here
        starts = index * self.strides[axis] - pad
        stops = np.minimum(starts + self.ksize[axis], size + pad)
        begins, ends = np.maximum(starts, 0), np.minimum(stops, size)
        if self.exclusive:
            return begins, ends, ends - begins
        return begins, ends, np.full(count, self.ksize[axis]) if self.counts_overhang else stops - starts

    def divides_by_overhang(self) -> bool:
        """Whether `counts_overhang` changes any output."""
        if not self.counts_overhang or self.exclusive or self.adaptive or self.pooling_type == "max":
            return False
        sizes, counts = (self.shape_from_format(tensor.shape)[2:] for tensor in (self.x, self.out))
        axes = zip(sizes, counts, self.ksize, self.strides, self.pads)
        return any((count - 1) * stride + taps > size + 2 * pad[0] for size, count, taps, stride, pad in axes)

    def reference(self) -> None:
        result = self.array_from_format(self.x.array)
        is_max, divisor = self.pooling_type == "max", np.ones(())
        for axis, count in enumerate(self.shape_from_format(self.out.shape)[2:]):
            windows = self.windows(axis, result.shape[axis + 2], count)
            self.expect_room(*result.shape[: axis + 2], count, *result.shape[axis + 3 :])
            lines = np.moveaxis(result, axis + 2, 0)
            parts = [lines[begin : max(begin, end)] for begin, end in zip(*windows[:2])]
            lowest = np.finfo(result.dtype).min if result.dtype.kind == "f" else 0
            pooled = [part.max(0, initial=lowest) if is_max else part.sum(0, np.float64) for part in parts]
            result, divisor = np.stack(pooled, axis + 2), np.multiply.outer(divisor, windows[2])
        self.out.store(self.array_to_format(result if is_max else result / divisor))


def _rules_out(op: Pool2d) -> str | None:
    if len(op.outputs) > 1:
        return "its mask is read"
    return None if op.spatial_rank == 2 else "it is not two-dimensional"


@native_kernel("global", Pool2d, rules_out=_rules_out)
def pool_globally(op: Pool2d, tape: TapeBuilder) -> str | None:
    source = op.any_image(tape, op.x)
    covers_all = not op.has_fixed_size and op.ksize == source.shape[2:] and not any(map(any, op.pads))
    if not op.is_global and not covers_all:
        return "its window is not the whole image"
    result = emit_reduce(tape, source, (2, 3), "mean" if op.pooling_type == "avg" else "max")
    tape.alias(op.out, result.split_as(op.out.shape))
    return None


@native_kernel("windows", Pool2d, layout="channels last", rules_out=_rules_out)
def pool_windows(op: Pool2d, tape: TapeBuilder) -> str | None:
    if op.divides_by_overhang():
        return "its average counts pixels past the padding"
    source, out = op.input_image(tape, op.x), op.output_image(tape)
    tape.stage(
        "pool2d",
        (out, source, None),
        Window(0) if op.adaptive else Window(op.ksize[0], op.strides[0], op.pads[0][0]),
        (op.ksize[1], op.strides[1], op.pads[1][0], op.pooling_type == "max", op.adaptive, op.exclusive),
        work=(prod(source.shape) + prod(out.shape)) * WORK_PER_ELEMENT,
        scratch=8 * source.shape[2],
        channel_slices=-(-out.shape[1] // 16),
    )
    return None
