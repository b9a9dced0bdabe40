"""Ops that make a tensor from attributes or from a shape."""

import math

import numpy as np

from lite.core import Op, Tensor, dtypes, fields, register

from .arguments import integer_from, integers_from, within_rank


class Shaped(Op):
    """An op whose output's shape comes from ShapeTensor, ShapeTensorList or `shape`, whichever is first."""

    shape_tensor = fields.optional_input("ShapeTensor", decides_shape=True)
    shape_list = fields.input_list("ShapeTensorList", required=False, decides_shape=True)
    out = fields.output("Out")
    shape = fields.integers(())
    dtype = fields.dtype("float32")

    def infer_shape_impl(self) -> None:
        self.out.describe(integers_from(self, self.shape, self.shape_tensor, self.shape_list), self.dtype)


class BatchSizeLike(Op):
    """An op whose output has the attribute's shape, but for one size that it takes from Input."""

    x = fields.input("Input", shape_only=True)
    out = fields.output("Out")
    shape = fields.integers()
    dtype = fields.dtype("float32")
    input_dim_idx = fields.integer(0, low=0)
    output_dim_idx = fields.integer(0, low=0)
    counts_sequences = False
    """The batch size of an input with a LoD is its number of sequences, and not of rows."""

    def infer_shape_impl(self) -> None:
        size, shape = self.x.shape[self.axis_of(self.input_dim_idx, self.x.rank)], list(self.shape)
        if self.counts_sequences and self.x.lod and self.input_dim_idx == 0:
            size = len(self.x.lod[-1]) - 1
        shape[self.axis_of(self.output_dim_idx, len(shape))] = size
        self.out.describe(tuple(shape), self.dtype)


class Fill(Op):
    """An op whose output holds one number everywhere."""

    value_tensor = fields.optional_input("ValueTensor")
    value = fields.numbers((0,))
    str_value = fields.text("")
    """Takes precedence over `value`, which is a float32 and loses large integers."""
    out: Tensor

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

    def reference(self) -> None:
        value = np.asarray(self.number()) if self.value_tensor is None else self.value_tensor.array.reshape(())
        self.out.store(np.full(self.out.shape, value.astype(self.out.dtype)))


@register("fill_constant", "empty")
class FillConstant(Shaped, Fill):
    """Paddle leaves the contents of `empty` undefined; here they are zeros."""


@register("fill_constant_batch_size_like")
class FillBatchSizeLike(BatchSizeLike, Fill):
    counts_sequences = True


@register("fill_any_like", "fill_zeros_like")
class FillLike(Fill):
    x = fields.input("X", shape_only=True)
    out = fields.output("Out")
    dtype = fields.optional_dtype()

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype if self.dtype is None else self.dtype, self.x.lod)


@register("assign_value")
class AssignValue(Op):
    """Files before Paddle 3 have an attribute for each dtype, and later ones have `values`."""

    out = fields.output("Out")
    shape = fields.integers((), low=0)
    dtype = fields.dtype("float32")
    values = fields.numbers(())
    bool_values = fields.integers(())
    int8_values = fields.integers(())
    int32_values = fields.integers(())
    int64_values = fields.integers(())
    fp32_values = fields.reals(())
    fp64_values = fields.reals(())

    def numbers(self) -> tuple[float, ...]:
        whole = self.bool_values or self.int8_values or self.int32_values or self.int64_values
        return self.values or whole or self.fp32_values or self.fp64_values

    def check_shape(self) -> None:
        if len(self.numbers()) != math.prod(within_rank(self, self.shape)):
            raise self.model_error(f"it has {len(self.numbers())} values, which do not fill shape {list(self.shape)}")

    def infer_shape_impl(self) -> None:
        self.out.describe(self.shape, self.dtype)

    def reference(self) -> None:
        self.out.store(np.reshape(self.numbers(), self.shape))


@register("eye")
class Eye(Op):
    out = fields.output("Out")
    num_rows = fields.integer(low=0)
    num_columns = fields.integer(-1, low=-1)
    dtype = fields.dtype("float32")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.num_rows, self.num_rows if self.num_columns == -1 else self.num_columns), self.dtype)

    def reference(self) -> None:
        self.out.store(np.eye(self.out.shape[0], self.out.shape[1], dtype=self.dtype))


@register("linspace")
class Linspace(Op):
    start = fields.input("Start")
    stop = fields.input("Stop")
    count = fields.input("Num", decides_shape=True)
    out = fields.output("Out")
    dtype = fields.optional_dtype()

    def check_shape(self) -> None:
        self.expect_size(self.start, 1)
        self.expect_size(self.stop, 1)

    def infer_shape_impl(self) -> None:
        count = integer_from(self, 0, self.count)
        if count < 1:
            raise self.data_error(f"{self.label(self.count)} must be positive, but is {count}")
        self.out.describe((count,), self.start.dtype if self.dtype is None else self.dtype)

    def reference(self) -> None:
        start, stop = (tensor.array.astype(self.out.dtype).item() for tensor in (self.start, self.stop))
        count = self.out.size
        step, index = (stop - start) / max(count - 1, 1), np.arange(count)
        # Each half counts from its own end, so that both ends are exact.
        self.out.store(np.where(index < max(count // 2, 1), start + step * index, stop - step * index[::-1]))


@register("size")
class SizeOf(Op):
    x = fields.input("Input", shape_only=True)
    out = fields.output("Out")
    min_rank = fields.integer(0, low=0, high=1)

    def infer_shape_impl(self) -> None:
        self.out.describe((1,) * self.min_rank, dtypes.INT64)

    def reference(self) -> None:
        self.out.store(np.full(self.out.shape, self.x.size))


@register("is_empty")
class IsEmpty(Op):
    x = fields.input("X", shape_only=True)
    out = fields.output("Out")
    min_rank = fields.integer(0, low=0, high=1)

    def infer_shape_impl(self) -> None:
        self.out.describe((1,) * self.min_rank, dtypes.BOOL)

    def reference(self) -> None:
        self.out.store(np.full(self.out.shape, self.x.size == 0))


@register("shape")
class ShapeOf(Op):
    x = fields.input("Input", kind=None, shape_only=True)
    out = fields.output("Out")
    dtype = fields.dtype("int32")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.rank,), self.dtype)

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
