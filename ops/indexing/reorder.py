"""Mirroring, shifting and repeating elements along axes."""

from itertools import product

import numpy as np

from lite.core import Array, Kind, Op, OpDesc, Scope, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integers_from, is_array, unless_dense
from ..spatial import ImageOp


@register("flip", "reverse")
class Flip(Op):
    x = fields.input("X", kind=None)
    out = fields.output("Out", kind=None)
    axis = fields.integers(())
    dims = fields.integers(())
    """The name of `axis` before Paddle 2."""

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.out.kind = Kind.ARRAY if is_array(self, self.x) else Kind.DENSE

    def infer_shape_impl(self) -> None:
        self.axes = tuple({self.axis_of(axis, self.x.rank) for axis in self.axis or self.dims})
        self.out.describe_like(self.x)

    def reference(self) -> None:
        self.out.store(np.flip(self.x.array, self.axes))


@native_kernel("copy", Flip, dtypes=(), rules_out=unless_dense)
def flip(op: Flip, tape: TapeBuilder) -> str | None:
    view = tape.view(op.x)
    for axis in op.axes:
        view = view.sliced(axis, view.shape[axis] - 1, view.shape[axis], -1)
    tape.copy(view, tape.output(op.out, view.axis_order()))
    return None


@register("roll")
class Roll(Op):
    """Shifts elements round along some axes, or along the flattened tensor when none is listed."""

    x = fields.input("X")
    shifts_tensor = fields.optional_input("ShiftsTensor", decides_shape=True)
    out = fields.output("Out")
    shifts = fields.integers(())
    axis = fields.integers(())
    dims = fields.integers(())
    """The name of `axis` before Paddle 2."""

    def infer_shape_impl(self) -> None:
        shifts, axes = integers_from(self, self.shifts, self.shifts_tensor), self.axis or self.dims
        self.rolled_shape = self.x.shape if axes else (self.x.size,)
        if len(shifts) != len(axes or (0,)):
            raise self.error(f"shifts {list(shifts)} must hold one value for each of the axes {list(axes)}")
        self.amounts = [0] * len(self.rolled_shape)
        for axis, shift in zip(axes or (0,), shifts):
            axis = self.axis_of(axis, len(self.amounts))
            self.amounts[axis] = (self.amounts[axis] + shift) % (self.rolled_shape[axis] or 1)
        self.out.describe_like(self.x)

    def reference(self) -> None:
        rolled = np.roll(self.x.array.reshape(self.rolled_shape), self.amounts, tuple(range(len(self.amounts))))
        self.out.store(rolled.reshape(self.out.shape))


@native_kernel("copies", Roll, dtypes=())
def roll(op: Roll, tape: TapeBuilder) -> str | None:
    """Each shifted axis has two parts that swap places, and each combination of parts is one copy."""
    swaps = [
        ((axis, 0, shift, size - shift), (axis, size - shift, 0, shift))
        for axis, (size, shift) in enumerate(zip(op.rolled_shape, op.amounts))
        if shift
    ]
    if len(swaps) > 4:
        return "it shifts more than four axes"
    whole = (tape.view if op.rolled_shape == op.x.shape else tape.dense)(op.x).split_as(op.rolled_shape)
    out = tape.output(op.out).split_as(op.rolled_shape)
    for parts in product(*swaps):
        source, place = whole, out
        for axis, start, new_start, count in parts:
            source, place = source.sliced(axis, start, count), place.sliced(axis, new_start, count)
        tape.copy(source, place)
    return None


@register("temporal_shift")
class TemporalShift(ImageOp):
    """The batch holds clips of `seg_num` frames. Some channels come from the frame before, as many from the next."""

    x = fields.input("X")
    out = fields.output("Out")
    seg_num = fields.integer(low=1)
    shift_ratio = fields.real(0.25)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        if not 0 <= self.shift_ratio <= 0.5:
            raise self.model_error(f"attribute shift_ratio must be from 0 to 0.5, but is {self.shift_ratio}")
        if self.x.shape[0] % self.seg_num:
            raise self.error(f"the batch of {self.label(self.x)} must be a multiple of {self.seg_num}")

    def infer_shape_impl(self) -> None:
        frames, channels, height, width = self.shape_from_format(self.x.shape)
        self.clips_shape = (frames // self.seg_num, self.seg_num, channels, height, width)
        # Paddle multiplies in float32, which decides the side to which a whole product is rounded.
        self.cuts = [int(np.float32(channels * times) * np.float32(self.shift_ratio)) for times in (1, 2)]
        self.out.describe_like(self.x)

    def reference(self) -> None:
        clips, (first, second) = self.array_from_format(self.x.array).reshape(self.clips_shape), self.cuts
        result = np.zeros_like(clips)
        result[:, 1:, :first] = clips[:, :-1, :first]
        result[:, :-1, first:second] = clips[:, 1:, first:second]
        result[:, :, second:] = clips[:, :, second:]
        self.out.store(self.array_to_format(result.reshape(self.shape_from_format(self.x.shape))))


@native_kernel("copies", TemporalShift)
def temporal_shift(op: TemporalShift, tape: TapeBuilder) -> str | None:
    clips, out = (view.split_as(op.clips_shape) for view in (op.any_image(tape, op.x), op.output_image(tape)))
    zero, frames = tape.constant(np.zeros(1, np.float32)), op.seg_num
    for start, end, delay in zip((0, *op.cuts), (*op.cuts, clips.shape[2]), (1, -1, 0)):
        source, place = clips.sliced(2, start, end - start), out.sliced(2, start, end - start)
        if start < end and (kept := frames - abs(delay)):
            tape.copy(source.sliced(1, max(-delay, 0), kept), place.sliced(1, max(delay, 0), kept))
        if start < end and delay:
            edge = place.sliced(1, 0 if delay > 0 else frames - 1, 1)
            tape.copy(zero.broadcast(edge.shape), edge)
    return None


@register("meshgrid")
class Meshgrid(Op):
    """Output i is vector i, stretched along the axes of all the others."""

    vectors = fields.input_list("X")
    grids = fields.output_list("Out")

    def check_shape(self) -> None:
        if len(self.vectors) != len(self.grids):
            raise self.model_error(f"it has {len(self.vectors)} inputs, but {len(self.grids)} outputs")
        for vector in self.vectors:
            self.expect_rank(vector, 0, 1)
            self.expect_dtype(vector, self.vectors[0].dtype)

    def infer_shape_impl(self) -> None:
        for grid in self.grids:
            grid.describe(tuple([vector.size for vector in self.vectors]), self.vectors[0].dtype)

    def reference(self) -> None:
        for grid, data in zip(self.grids, np.meshgrid(*[vector.array for vector in self.vectors], indexing="ij")):
            grid.store(data)


@native_kernel("copies", Meshgrid, dtypes=())
def meshgrid(op: Meshgrid, tape: TapeBuilder) -> str | None:
    for axis, (vector, grid) in enumerate(zip(op.vectors, op.grids)):
        line = tape.view(vector).split_as((vector.size,) + (1,) * (grid.rank - axis - 1))
        tape.copy(line.broadcast(grid.shape), tape.output(grid))
    return None


@register("repeat_interleave")
class RepeatInterleave(Op):
    """Repeats each entry along an axis: all equally often, or each as often as RepeatsTensor says."""

    x = fields.input("X")
    counts = fields.optional_input("RepeatsTensor", decides_shape=True)
    out = fields.output("Out")
    repeats = fields.integer(0, name="Repeats", low=0)
    axis = fields.integer(0, name="dim")

    def check_shape(self) -> None:
        self.expect_dtype(self.counts, *dtypes.INDICES)
        self.expect_size(self.counts, self.x.shape[self.axis_of(self.axis, self.x.rank)])

    def infer_shape_impl(self) -> None:
        shape = list(self.x.shape)
        counts = integers_from(self, (), self.counts)
        if min(counts, default=0) < 0:
            raise self.data_error(f"RepeatsTensor must not be negative, but holds {min(counts)}")
        shape[self.axis] = sum(counts) if self.counts else shape[self.axis] * self.repeats
        self.out.describe(tuple(shape), self.x.dtype, self.x.lod)

    def reference(self) -> None:
        counts: Array | int = self.counts.array.ravel().astype(np.intp) if self.counts else self.repeats
        self.out.store(np.repeat(self.x.array, counts, self.axis))


@native_kernel("copy", RepeatInterleave, dtypes=())
def repeat_interleave(op: RepeatInterleave, tape: TapeBuilder) -> str | None:
    if op.counts:
        return "its counts come from a tensor"
    cut = op.axis % op.x.rank + 1
    before, after = op.x.shape[:cut], op.x.shape[cut:]
    out = tape.output(op.out).split_as((*before, op.repeats, *after))
    tape.copy(tape.view(op.x).split_as((*before, 1, *after)).broadcast(out.shape), out)
    return None
