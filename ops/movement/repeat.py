"""Repeating a tensor along its axes: tiling and broadcasting."""

import numpy as np

from lite.core import Op, Shape, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integers_from


class Repeating(Op):
    x = fields.input("X")
    out = fields.output("Out")

    def repeats(self) -> Shape:
        """How often X is repeated along each axis of the output, which may have more axes in front."""
        raise NotImplementedError

    def sizes_at_rank(self, rank: int) -> Shape:
        return (1,) * (rank - self.x.rank) + self.x.shape

    def repeats_to_fill(self, asked: Shape) -> Shape:
        """Those that broadcast X to a shape, in which -1 keeps X's size."""
        added, sizes = len(asked) - self.x.rank, self.sizes_at_rank(len(asked))
        shape = [size if want == -1 and axis >= added else want for axis, (size, want) in enumerate(zip(sizes, asked))]
        if added < 0 or any(want < 0 or size not in (1, want) for size, want in zip(sizes, shape)):
            raise self.error(f"cannot broadcast {self.label(self.x)} to {list(asked)}")
        return tuple([want if size == 1 else 1 for size, want in zip(sizes, shape)])

    def infer_shape_impl(self) -> None:
        times = self.times = self.repeats()
        if min(times, default=0) < 0:
            raise self.error(f"cannot repeat {self.label(self.x)} a negative number of times, as in {list(times)}")
        shape = tuple([size * count for size, count in zip(self.sizes_at_rank(len(times)), times)])
        self.out.describe(shape, self.x.dtype, self.x.lod if shape[:1] == self.x.shape[:1] else ())

    def reference(self) -> None:
        self.out.store(np.tile(self.x.array, self.times))


@native_kernel("copy", Repeating, dtypes=())
def repeat(op: Repeating, tape: TapeBuilder) -> str | None:
    """Splits each axis of the output into the repeats and X's own size, which makes the op a broadcast."""
    sizes = op.sizes_at_rank(len(op.times))
    source = tape.view(op.x)
    if op.out.shape == op.x.shape:
        tape.alias(op.out, source)
        return None
    split = tuple([part for parts in zip(op.times, sizes) for part in parts])
    source = source.split_as(tuple([part for size in sizes for part in (1, size)]))
    tape.copy(source.broadcast(split), tape.output(op.out).split_as(split))
    return None


@register("tile")
class Tile(Repeating):
    times_tensor = fields.optional_input("RepeatTimes", decides_shape=True)
    times_list = fields.input_list("repeat_times_tensor", required=False, decides_shape=True)
    repeat_times = fields.integers(())

    def repeats(self) -> Shape:
        times = integers_from(self, self.repeat_times, self.times_tensor, self.times_list)
        return (1,) * (self.x.rank - len(times)) + times


@register("expand")
class Expand(Repeating):
    """Despite its name it tiles, with a count for each axis."""

    times_tensor = fields.optional_input("ExpandTimes", decides_shape=True)
    times_list = fields.input_list("expand_times_tensor", required=False, decides_shape=True)
    expand_times = fields.integers(())

    def repeats(self) -> Shape:
        times = integers_from(self, self.expand_times, self.times_tensor, self.times_list)
        self.expect_rank(self.x, len(times))
        return times


@register("expand_as")
class ExpandAs(Repeating):
    """Tiles X to the shape of another tensor."""

    target = fields.input("target_tensor", shape_only=True)

    def repeats(self) -> Shape:
        self.expect_rank(self.x, self.target.rank)
        if any(not size or want % size for size, want in zip(self.x.shape, self.target.shape)):
            raise self.error(f"the sizes of {self.label(self.target)} must be multiples of those of {self.x!r}")
        return tuple([want // size for size, want in zip(self.x.shape, self.target.shape)])


@register("expand_v2")
class Broadcast(Repeating):
    shape_tensor = fields.optional_input("Shape", decides_shape=True)
    shape_list = fields.input_list("expand_shapes_tensor", required=False, decides_shape=True)
    shape = fields.integers(())

    def repeats(self) -> Shape:
        return self.repeats_to_fill(integers_from(self, self.shape, self.shape_tensor, self.shape_list))


@register("expand_as_v2")
class BroadcastAs(Repeating):
    target = fields.optional_input("Y", shape_only=True)
    old_target = fields.optional_input("target_tensor", shape_only=True)
    target_shape = fields.integers(())

    def repeats(self) -> Shape:
        target = self.target or self.old_target
        return self.repeats_to_fill(target.shape if target else self.target_shape)
