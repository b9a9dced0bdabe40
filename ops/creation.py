"""Ops that make a tensor from attributes or from a shape."""

import math

import numpy as np

from lite.core import Op, Tensor, dtypes, fields, register

from .arguments import integers_from


@register("fill_constant")
class FillConstant(Op):
    shape_tensor = fields.optional_input("ShapeTensor", decides_shape=True)
    shape_list = fields.input_list("ShapeTensorList", required=False, decides_shape=True)
    value_tensor = fields.optional_input("ValueTensor")
    out = fields.output("Out")
    shape = fields.integers(())
    dtype = fields.dtype("float32")
    value = fields.numbers((0,))
    str_value = fields.text("")
    """Takes precedence over `value`, which is a float32 and loses large integers."""

    def number(self) -> float:
        if not self.str_value:
            return self.value[0]
        try:
            return int(self.str_value) if self.str_value.lstrip("-").isdecimal() else float(self.str_value)
        except ValueError:
            raise self.model_error(f"attribute str_value is {self.str_value!r}, but must be a number") from None

    def check_shape(self) -> None:
        self.expect_size(self.value_tensor, 1)
        if len(self.value) != 1:
            raise self.model_error(f"attribute value must be one number, but is {list(self.value)}")

    def infer_shape_impl(self) -> None:
        self.out.describe(integers_from(self, self.shape, self.shape_tensor, self.shape_list), self.dtype)

    def reference(self) -> None:
        value = np.asarray(self.number()) if self.value_tensor is None else self.value_tensor.array.reshape(())
        self.out.store(np.full(self.out.shape, value.astype(self.dtype)))


@register("shape")
class ShapeOf(Op):
    x = fields.input("Input", kind=None, shape_only=True)
    out = fields.output("Out")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.rank,), dtypes.INT32)

    def reference(self) -> None:
        self.out.store(self.x.shape)


@register("range")
class Range(Op):
    start = fields.input("Start", decides_shape=True)
    end = fields.input("End", decides_shape=True)
    step = fields.input("Step", decides_shape=True)
    out = fields.output("Out")

    def check_shape(self) -> None:
        bounds: tuple[Tensor, ...] = (self.start, self.end, self.step)
        for tensor in bounds:
            self.expect_size(tensor, 1)
            self.expect_dtype(tensor, *dtypes.NUMBERS)

    def infer_shape_impl(self) -> None:
        start, end, step = (tensor.array.item() for tensor in self.inputs)
        if step == 0 or not math.isfinite((end - start) / step) or (end - start) * step < 0:
            raise self.data_error(f"a step of {step} does not lead from {start} to {end}")
        if self.start.dtype.kind == "f":
            number = self.start.dtype.type  # rounding in this type decides the count
            with np.errstate(all="ignore"):
                count = math.ceil(min((number(end) - number(start)) / number(step), 2.0**62))
        else:
            count = int(-((start - end) // step))
        self.out.describe((count,), self.start.dtype)

    def reference(self) -> None:
        # Paddle adds the step again and again, and so rounds differently from start + i * step.
        steps = np.full(self.out.shape, self.step.array.item(), self.out.dtype)
        steps[:1] = self.start.array.item()
        self.out.store(np.cumsum(steps, dtype=self.out.dtype))
