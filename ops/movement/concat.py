"""Joining and splitting along an axis."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from lite.core import LoD, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integer_from, integers_from


def joined_lod(parts: Sequence[Tensor], axis: int) -> LoD:
    """The LoD of a concatenation."""
    if axis:
        return parts[0].lod
    if len({len(part.lod) for part in parts}) > 1:
        return ()
    return tuple(
        (0, *accumulate(end - begin for level in levels for begin, end in pairwise(level)))
        for levels in zip(*(part.lod for part in parts))
    )


@register("concat")
class Concat(Op):
    parts = fields.input_list("X")
    axis_tensor = fields.optional_input("AxisTensor", decides_shape=True)
    out = fields.output("Out")
    axis = fields.integer(0)

    def check_shape(self) -> None:
        for part in self.parts:
            self.expect_dtype(part, self.parts[0].dtype)

    def infer_shape_impl(self) -> None:
        # As in Paddle, an empty part may have any shape.
        self.used = [part for part in self.parts if part.size] or self.parts
        first = self.used[0]
        axis = self.along = self.axis_of(integer_from(self, self.axis, self.axis_tensor), first.rank)
        before, after = first.shape[:axis], first.shape[axis + 1 :]
        for part in self.used:
            if part.rank != first.rank or part.shape[:axis] != before or part.shape[axis + 1 :] != after:
                raise self.error(f"{self.label(part)} and {first!r} must be equal in all sizes but along axis {axis}")
        self.starts = [0, *accumulate([part.shape[axis] for part in self.used])]
        lod = joined_lod(self.parts, axis) if first.lod and axis == 0 else first.lod
        self.out.describe((*before, self.starts[-1], *after), first.dtype, lod)

    def reference(self) -> None:
        self.out.store(np.concatenate([part.array for part in self.used], self.along))

    def joins_channels(self) -> bool:
        return self.along == 1 and self.out.rank == 4 and self.out.dtype in (dtypes.FLOAT32, dtypes.UINT8)

    def advise(self, tape: TapeBuilder) -> None:
        if self.joins_channels():
            for part, start in zip(self.used, self.starts):
                tape.place_inside(part, self.out, start)


@native_kernel("concat", Concat, dtypes=())
def concat(op: Concat, tape: TapeBuilder) -> str | None:
    sources = [tape.view(part) for part in op.used]
    largest = max(sources, key=lambda view: view.shape[op.along])
    is_image = op.joins_channels() and (tape.has_room(op.out) or largest.strides[1] == 1)
    out = tape.output_image(op.out) if is_image else tape.output(op.out, largest.axis_order())
    for source, start in zip(sources, op.starts):
        place = out.sliced(op.along, start, source.shape[op.along])
        if not source.same_as(place):
            tape.copy(source, place)
    return None


@register("split")
class Split(Op):
    """Into `num` equal parts, or into `sections`, of which one may be -1."""

    x = fields.input("X")
    axis_tensor = fields.optional_input("AxisTensor", decides_shape=True)
    sections_list = fields.input_list("SectionsTensorList", required=False, decides_shape=True)
    parts = fields.output_list("Out")
    axis = fields.integer(0)
    num = fields.integer(0, low=0)
    sections = fields.integers(())
    cuts_flat = fields.flag(False)
    """lite's own: the parts get their shapes but consecutive runs of X, as Paddle gives them for a negative axis."""

    def infer_shape_impl(self) -> None:
        shape = self.x.shape
        axis = self.along = self.axis_of(integer_from(self, self.axis, self.axis_tensor), len(shape))
        sizes = list(integers_from(self, self.sections, None, self.sections_list))
        if self.num:
            sizes = [shape[axis] // self.num] * min(self.num, len(self.parts) + 1)
        elif sizes.count(-1) == 1:
            sizes[sizes.index(-1)] = shape[axis] - sum(sizes) - 1
        if sum(sizes) != shape[axis] or len(sizes) != len(self.parts) or min(sizes) < 0:
            raise self.error(
                f"cannot split axis {axis} of {self.label(self.x)} into {len(self.parts)} parts as {sizes}"
            )
        self.starts = [0, *accumulate(sizes)]
        for part, size in zip(self.parts, sizes):
            part.describe((*shape[:axis], size, *shape[axis + 1 :]), self.x.dtype, self.x.lod if axis else ())

    def reference(self) -> None:
        if self.cuts_flat:
            pieces = np.split(self.x.array.ravel(), list(accumulate(part.size for part in self.parts[:-1])))
        else:
            pieces = np.split(self.x.array, self.starts[1:-1], self.along)
        for part, data in zip(self.parts, pieces):
            part.store(data.reshape(part.shape))


@native_kernel("view", Split, dtypes=(), rules_out=lambda op: "it cuts flat runs" if op.cuts_flat else None)
def split(op: Split, tape: TapeBuilder) -> str | None:
    source = tape.view(op.x)
    for part, start in zip(op.parts, op.starts):
        tape.alias(part, source.sliced(op.along, start, part.shape[op.along]))
    return None


@register("stack")
class Stack(Op):
    parts = fields.input_list("X")
    out = fields.output("Y")
    axis = fields.integer(0)

    def check_shape(self) -> None:
        for part in self.parts:
            self.expect_dtype(part, self.parts[0].dtype)
            self.expect_shape(part, self.parts[0].shape)

    def infer_shape_impl(self) -> None:
        shape = self.parts[0].shape
        axis = self.along = self.axis_of(self.axis, len(shape) + 1)
        self.out.describe((*shape[:axis], len(self.parts), *shape[axis:]), self.parts[0].dtype, self.parts[0].lod)

    def reference(self) -> None:
        self.out.store(np.stack([part.array for part in self.parts], self.along))


@native_kernel("copies", Stack, dtypes=())
def stack(op: Stack, tape: TapeBuilder) -> str | None:
    out = tape.output(op.out)
    for index, part in enumerate(op.parts):
        tape.copy(tape.view(part), out.sliced(op.along, index, 1).split_as(part.shape))
    return None


@register("unbind")
class Unbind(Op):
    """One output for each index of an axis."""

    x = fields.input("X")
    parts = fields.output_list("Out")
    axis = fields.integer(0)

    def infer_shape_impl(self) -> None:
        shape = self.x.shape
        axis = self.along = self.axis_of(self.axis, len(shape))
        if shape[axis] != len(self.parts):
            raise self.error(f"cannot split axis {axis} of {self.label(self.x)} into {len(self.parts)} single entries")
        for part in self.parts:
            part.describe(shape[:axis] + shape[axis + 1 :], self.x.dtype)

    def reference(self) -> None:
        for part, data in zip(self.parts, np.moveaxis(self.x.array, self.along, 0)):
            part.store(data)


@register("unstack")
class Unstack(Unbind):
    parts = fields.output_list("Y")
    num = fields.integer(0, low=0)

    def check_shape(self) -> None:
        if self.num not in (0, len(self.parts)):
            raise self.model_error(f"attribute num is {self.num}, but there are {len(self.parts)} outputs")


@native_kernel("view", Unbind, dtypes=())
def unbind(op: Unbind, tape: TapeBuilder) -> str | None:
    source = tape.view(op.x)
    for index, part in enumerate(op.parts):
        tape.alias(part, source.sliced(op.along, index, 1).split_as(part.shape))
    return None
