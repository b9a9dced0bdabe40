"""Reading and writing slices."""

from math import prod

import numpy as np

from lite.core import Array, Kind, Op, OpDesc, Scope, Shape, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..arguments import integers_from, is_array, unless_dense, within_rank


class Slicing(Op):
    """An op that picks a range along some axes of Input, as Python's slices do."""

    x = fields.input("Input")
    starts_list = fields.input_list("StartsTensorList", required=False, decides_shape=True)
    ends_list = fields.input_list("EndsTensorList", required=False, decides_shape=True)
    out = fields.output("Out")
    axes = fields.integers()
    starts = fields.integers(())
    ends = fields.integers(())

    def pick(self, starts: Shape, ends: Shape, steps: Shape) -> None:
        """Sets `ranges`: the indices taken along each axis."""
        if not len(self.axes) == len(starts) == len(ends) == len(steps) or 0 in steps:
            raise self.error(f"axes {list(self.axes)} each need a start, an end and a step other than 0")
        shape = self.x.shape
        self.ranges = [range(size) for size in shape]
        for axis, start, end, step in zip(self.axes, starts, ends, steps):
            axis = self.axis_of(axis, len(shape))
            self.ranges[axis] = range(shape[axis])[start:end:step]

    def index(self) -> tuple[slice, ...]:
        return tuple([slice(r.start, r.stop if r.stop >= 0 else None, r.step) if r else slice(0) for r in self.ranges])

    def picked_view(self, view: View) -> View:
        for axis, taken in enumerate(self.ranges):
            if len(taken) != view.shape[axis] or taken.step != 1:
                view = view.sliced(axis, taken.start, len(taken), taken.step)
        return view

    def picked_shape(self, dropped: Shape) -> Shape:
        """The shape of what is picked, without some axes that must have size 1."""
        dropped = tuple([self.axis_of(axis, len(self.ranges)) for axis in dropped])
        for axis in dropped:
            if len(self.ranges[axis]) != 1:
                raise self.error(f"the index on axis {axis} of {self.label(self.x)} is out of range")
        return tuple([len(each) for axis, each in enumerate(self.ranges) if axis not in dropped])


@register("slice")
class Slice(Slicing):
    """Of a tensor array it gives a shorter one, or with `decrease_axis` an element."""

    x = fields.input("Input", kind=None)
    out = fields.output("Out", kind=None)
    starts_tensor = fields.optional_input("StartsTensor", decides_shape=True)
    ends_tensor = fields.optional_input("EndsTensor", decides_shape=True)
    decrease_axis = fields.integers(())
    min_rank = fields.integer(0, low=0, high=1)
    ignored_attrs = ("infer_flags",)

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.out.kind = Kind.ARRAY if is_array(self, self.x) and not self.decrease_axis else Kind.DENSE

    def bounds(self) -> tuple[Shape, Shape, Shape]:
        starts = integers_from(self, self.starts, self.starts_tensor, self.starts_list)
        ends = integers_from(self, self.ends, self.ends_tensor, self.ends_list)
        if self.decrease_axis and (-1, 0) in zip(starts, ends):  # x[-1] arrives as the range from -1 to 0
            ends = tuple(
                2**62 if (start, end) == (-1, 0) and axis in self.decrease_axis else end
                for axis, start, end in zip(self.axes, starts, ends)
            )
        return starts, ends, (1,) * len(starts)

    def infer_shape_impl(self) -> None:
        self.pick(*self.bounds())
        shape = self.picked_shape(self.decrease_axis) or (1,) * self.min_rank
        keeps_rows = self.min_rank and self.axes and self.axes[0] != 0  # only the old kernels pass a LoD on
        self.out.describe(shape, self.x.dtype, self.x.lod if keeps_rows else ())

    def reference(self) -> None:
        picked = self.x.array[self.index()]
        if self.x.kind is not Kind.ARRAY or self.out.kind is Kind.ARRAY:
            self.out.store(picked.reshape(self.out.shape))
        elif picked[0] is None:
            raise self.data_error(f"element {self.ranges[0].start} of {self.x.name!r} was never written")
        else:
            self.out.assign(picked[0])


@register("strided_slice")
class StridedSlice(Slice):
    strides_tensor = fields.optional_input("StridesTensor", decides_shape=True)
    strides_list = fields.input_list("StridesTensorList", required=False, decides_shape=True)
    strides = fields.integers(())
    minus_one_is_before_start = fields.flag(False)
    """lite's own: going backwards, an end of -1 takes in index 0, as it did before Paddle 3."""
    stops_before_first = fields.flag(False)
    """lite's own: going backwards, an end that lies before the axis leaves out index 0, as in Paddle 2.6."""

    def bounds(self) -> tuple[Shape, Shape, Shape]:
        starts, ends, _ = super().bounds()
        steps = integers_from(self, self.strides, self.strides_tensor, self.strides_list)
        if len(self.axes) == len(ends) == len(steps):
            ends = tuple(
                [end if step > 0 else self._backward_end(axis, end) for axis, end, step in zip(self.axes, ends, steps)]
            )
        return starts, ends, steps

    def _backward_end(self, axis: int, end: int) -> int:
        size = self.x.shape[self.axis_of(axis, self.x.rank)]
        if end == -1 and self.minus_one_is_before_start:
            return -size - 1
        return max(end, -size) if self.stops_before_first else end


@native_kernel("view", Slice, dtypes=(), rules_out=unless_dense)
def slice_view(op: Slice, tape: TapeBuilder) -> str | None:
    view = op.picked_view(tape.view(op.x))
    if min(view.strides, default=0) < 0:  # only the copy kernel walks backwards
        view = tape.copied(view, view.axis_order())
    tape.alias(op.out, view.split_as(op.out.shape))
    return None


@register("set_value")
class SetValue(Slicing):
    """Input, with a slice replaced by a tensor or by constants, broadcast."""

    steps_list = fields.input_list("StepsTensorList", required=False, decides_shape=True)
    value_tensor = fields.optional_input("ValueTensor")
    steps = fields.integers(())
    decrease_axes = fields.integers(())
    none_axes = fields.integers(())
    shape = fields.integers((), low=0)
    values = fields.numbers(())
    # Before Paddle 2.5, the constants had an attribute for each type.
    bool_values = fields.numbers(())
    int32_values = fields.numbers(())
    int64_values = fields.numbers(())
    fp16_values = fields.numbers(())
    fp32_values = fields.numbers(())
    fp64_values = fields.numbers(())
    ignored_attrs = ("dtype",)

    def infer_shape_impl(self) -> None:
        self.pick(
            integers_from(self, self.starts, None, self.starts_list),
            integers_from(self, self.ends, None, self.ends_list),
            integers_from(self, self.steps or (1,) * len(self.axes), None, self.steps_list),
        )
        target = list(self.picked_shape(self.decrease_axes))
        for position, axis in enumerate(sorted(within_rank(self, self.none_axes))):
            target.insert(axis - sum(dropped < axis - position for dropped in self.decrease_axes), 1)
        given = self.value_tensor.shape if self.value_tensor else self.constants().shape
        while len(given) > len(target) and given[0] == 1:
            given = given[1:]
        if len(given) > len(target) or any(size not in (1, want) for size, want in zip(given[::-1], target[::-1])):
            raise self.error(f"cannot broadcast a value of shape {list(given)} to the slice {target} of {self.x!r}")
        self.value_shape, self.target_shape = given, tuple(target)
        self.out.describe_like(self.x)

    def constants(self) -> Array:
        by_type = (self.bool_values, self.int32_values, self.int64_values)
        values = self.values or max(*by_type, self.fp16_values, self.fp32_values, self.fp64_values, key=len)
        if self.shape and prod(within_rank(self, self.shape)) != len(values):
            raise self.model_error(f"its {len(values)} values do not fill the shape {list(self.shape)}")
        with np.errstate(all="ignore"):
            return np.array(values).astype(self.x.dtype).reshape(self.shape or -1)

    def reference(self) -> None:
        result = self.x.array.copy()
        value = self.value_tensor.array if self.value_tensor else self.constants()
        target = result[self.index()] if result.ndim else result
        target[...] = np.broadcast_to(value.reshape(self.value_shape), self.target_shape).reshape(target.shape)
        self.out.store(result)


@native_kernel("copies", SetValue, dtypes=())
def set_value(op: SetValue, tape: TapeBuilder) -> str | None:
    if op.value_tensor and op.value_tensor.dtype != op.x.dtype:
        return "its value has another dtype"
    source = tape.view(op.x)
    out = tape.output(op.out, source.axis_order())
    tape.copy(source, out)
    if all(op.ranges):
        value = tape.view(op.value_tensor) if op.value_tensor else tape.constant(op.constants())
        tape.copy(
            value.split_as(op.value_shape).broadcast(op.target_shape), op.picked_view(out).split_as(op.target_shape)
        )
    return None
