"""Reading and writing slices."""

import numpy as np

from lite.core import Kind, Op, OpDesc, Scope, Shape, Tensor, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integers_from, is_array, unless_dense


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
    view = tape.view(op.x)
    for axis, taken in enumerate(op.ranges):
        if len(taken) != view.shape[axis] or taken.step != 1:
            view = view.sliced(axis, taken.start, len(taken), taken.step)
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
        self.out.describe_like(self.x)

    def _value(self) -> Tensor:
        if self.value_tensor is not None:
            return self.value_tensor
        by_type = (self.bool_values, self.int32_values, self.int64_values)
        constants = self.values or max(*by_type, self.fp16_values, self.fp32_values, self.fp64_values, key=len)
        return Tensor.weight("values", np.array(constants).reshape(self.shape or -1))

    def reference(self) -> None:
        result, value = self.x.array.copy(), self._value().array
        target = result[self.index()] if result.ndim else result
        shape = list(self.picked_shape(self.decrease_axes))
        for position, axis in enumerate(sorted(self.none_axes)):
            shape.insert(axis - sum(dropped < axis - position for dropped in self.decrease_axes), 1)
        while value.ndim > len(shape) and value.shape[0] == 1:
            value = value[0]
        target[...] = np.broadcast_to(value, shape).reshape(target.shape)
        self.out.store(result)
