"""Ops that change the shape and keep the order of the elements."""

from math import prod

from lite.core import Op, Shape, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..arguments import integers_from, within_rank


class Reshaping(Op):
    x = fields.input("X")
    out = fields.output("Out")
    unused_outputs = ("XShape",)

    def new_shape(self) -> Shape:
        raise NotImplementedError

    def infer_shape_impl(self) -> None:
        shape = self.new_shape()
        self.out.describe(shape, self.x.dtype, self.x.lod if shape[:1] == self.x.shape[:1] else ())

    def reference(self) -> None:
        self.out.store(self.x.array.reshape(self.out.shape))


def reshaped(tape: TapeBuilder, source: View, shape: Shape) -> View:
    """A view of `source` if strides allow, and otherwise a copy."""
    view = source.reshaped(shape)
    if view is None and len(shape) == 4 and source.itemsize == 4 and not source.is_dense_along(-1):
        # It came from a channels-last image, as in a channel shuffle, and a convolution is likely to read it next.
        image = tape.new_image(shape)
        if parts := image.reshaped(source.shape):
            tape.copy(source, parts)
            return image
    return view or tape.copied(source).split_as(shape)


@native_kernel("view", Reshaping, dtypes=())
def reshape(op: Reshaping, tape: TapeBuilder) -> str | None:
    tape.alias(op.out, reshaped(tape, tape.view(op.x), op.out.shape))
    return None


@register("reshape", "reshape2")
class Reshape(Reshaping):
    """A 0 in the shape keeps the input's size there, and one -1 takes what is left."""

    shape_list = fields.input_list("ShapeTensor", required=False, decides_shape=True)
    shape_tensor = fields.optional_input("Shape", decides_shape=True)
    shape = fields.integers(())

    def new_shape(self) -> Shape:
        asked = integers_from(self, self.shape, None if self.shape_list else self.shape_tensor, self.shape_list)
        within_rank(self, asked)
        old, total = self.x.shape, self.x.size
        sizes = [old[axis] if size == 0 and axis < len(old) else size for axis, size in enumerate(asked)]
        known = prod([size for size in sizes if size != -1])
        if sizes.count(-1) == 1 and known:
            sizes[sizes.index(-1)] = total // known
        if prod(sizes) != total or min(sizes, default=0) < 0:
            raise self.error(f"cannot reshape {self.label(self.x)} to {list(asked)}")
        return tuple(sizes)


@register("flatten", "flatten2")
class Flatten(Reshaping):
    """To a matrix, whose rows are the axes before `axis`."""

    axis = fields.integer(1, low=0)

    def new_shape(self) -> Shape:
        self.expect_min_rank(self.x, self.axis)
        return prod(self.x.shape[: self.axis]), prod(self.x.shape[self.axis :])


@register("flatten_contiguous_range")
class FlattenRange(Reshaping):
    start_axis = fields.integer(1)
    stop_axis = fields.integer(1)

    def new_shape(self) -> Shape:
        shape = self.x.shape or (1,)
        start, stop = self.axis_of(self.start_axis, len(shape)), self.axis_of(self.stop_axis, len(shape))
        if start > stop:
            raise self.error(f"start_axis {self.start_axis} is after stop_axis {self.stop_axis} in {self.x!r}")
        return (*shape[:start], prod(shape[start : stop + 1]), *shape[stop + 1 :])


@register("squeeze", "squeeze2")
class Squeeze(Reshaping):
    """Drops the listed axes that have size 1, or all such axes when none is listed."""

    axes = fields.integers(())
    min_rank = fields.integer(0, low=0, high=1)

    def new_shape(self) -> Shape:
        shape = self.x.shape
        axes = [self.axis_of(axis, len(shape) or 1) for axis in self.axes] or range(len(shape))
        return tuple([size for axis, size in enumerate(shape) if size != 1 or axis not in axes]) or (1,) * self.min_rank


@register("unsqueeze", "unsqueeze2")
class Unsqueeze(Reshaping):
    """Inserts axes one after another, each counted in the shape so far."""

    axes_tensor = fields.optional_input("AxesTensor", decides_shape=True)
    axes_list = fields.input_list("AxesTensorList", required=False, decides_shape=True)
    axes = fields.integers(())

    def new_shape(self) -> Shape:
        shape = list(self.x.shape)
        for axis in within_rank(self, integers_from(self, self.axes, self.axes_tensor, self.axes_list)):
            shape.insert(self.axis_of(axis, len(shape) + 1), 1)
        return tuple(shape)
