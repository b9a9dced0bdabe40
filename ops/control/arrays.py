"""Tensor arrays: lists of tensors that grow as a loop runs.

An op takes one in a slot of kind `Kind.ARRAY`, reads it as `tensor.items`, and writes one with `tensor.store_items`.
An array never changes: writing to it gives a new one that shares its elements.
assign, slice, strided_slice and reverse take arrays too.
"""

import numpy as np

from lite.core import Kind, Op, Tensor, Value, dtypes, fields, register
from lite.core.limits import limits, the_limit

from ..arguments import integer_from
from ..movement.concat import joined_lod


class ArrayOp(Op):
    """What an array holds is known only as the model runs."""

    has_dynamic_shape = True
    is_deterministic = False  # an array cannot become a weight

    def infer_shape_impl(self) -> None:
        """`reference` describes the outputs."""

    def element(self, array: Tensor, position: int) -> Value:
        if not 0 <= position < array.size:
            raise self.data_error(f"index {position} is outside {array.name!r}, which has {array.size} elements")
        value: Value | None = array.array[position]
        if value is None:
            raise self.data_error(f"element {position} of {array.name!r} was never written")
        return value


@register("create_array")
class CreateArray(ArrayOp):
    """An array of the tensors in X, or an empty one."""

    elements = fields.input_list("X", required=False)
    out = fields.output("Out", kind=Kind.ARRAY)
    ignored_attrs = ("dtype",)

    def reference(self) -> None:
        self.out.store_items([element.value() for element in self.elements])


@register("write_to_array")
class WriteToArray(ArrayOp):
    """Out is Array with X at index I. Without Array it updates Out itself, as in Paddle's programs."""

    x = fields.input("X")
    index = fields.input("I")
    before = fields.optional_input("Array", kind=Kind.ARRAY)
    out = fields.output("Out", kind=Kind.ARRAY)
    in_place_slots = ("Out", "Array")

    def reference(self) -> None:
        position = integer_from(self, 0, self.index)
        if not 0 <= position < limits.array_length:
            fault = "negative" if position < 0 else f"past {the_limit('array_length')}"
            raise self.data_error(f"{self.label(self.index)} is {position}, which is {fault}")
        before = self.before.array if self.before else np.empty(0, object)
        items = np.empty(max(len(before), position + 1), object)
        items[: len(before)] = before
        items[position] = self.x.value()
        self.out.assign(items)


@register("read_from_array")
class ReadFromArray(ArrayOp):
    x = fields.input("X", kind=Kind.ARRAY)
    index = fields.input("I")
    out = fields.output("Out")
    ignored_inputs = ("X_W",)

    def reference(self) -> None:
        self.out.assign(self.element(self.x, integer_from(self, 0, self.index)))


@register("lod_array_length")
class ArrayLength(ArrayOp):
    x = fields.input("X", kind=Kind.ARRAY)
    out = fields.output("Out")

    def reference(self) -> None:
        self.out.assign(np.array([self.x.size], dtypes.INT64))


@register("tensor_array_to_tensor")
class ArrayToTensor(ArrayOp):
    """Concatenates or stacks the elements. OutIndex holds each one's size along the axis."""

    x = fields.input("X", kind=Kind.ARRAY)
    out = fields.output("Out")
    sizes = fields.optional_output("OutIndex")
    axis = fields.integer(0)
    use_stack = fields.flag(False)

    def reference(self) -> None:
        if not self.x.size:
            raise self.data_error(f"{self.x.name!r} has no elements to join")
        parts = [Tensor.weight(f"{self.x.name}[{at}]", self.element(self.x, at)) for at in range(self.x.size)]
        first = parts[0]
        axis = self.axis_of(self.axis, first.rank + self.use_stack)
        others = {
            part.shape if self.use_stack else (part.rank, part.shape[:axis], part.shape[axis + 1 :]) for part in parts
        }
        if len(others) > 1 or any(part.dtype != first.dtype for part in parts):
            raise self.error(f"the elements differ in dtype or in shape: {parts[:8]}")
        arrays = [part.array for part in parts]
        self.out.assign(np.stack(arrays, axis) if self.use_stack else np.concatenate(arrays, axis))
        self.out.lod = () if self.use_stack else joined_lod(parts, axis)
        if self.sizes is not None:
            self.sizes.assign(np.array([(*part.shape, 1)[axis] for part in parts], dtypes.INT32))
