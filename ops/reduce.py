"""Reductions over axes, and the positions of extremes."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from lite.core import Op, Shape, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View, real_word
from lite.planner.builder import WORK_PER_ELEMENT

# As in kernels_c/kernels/reduce.c.
_OPERATIONS = {"sum": 0, "mean": 0, "max": 1, "min": 2}
_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
    "prod": np.prod,
    "all": np.all,
    "any": np.any,
}


def reduced_shape(shape: Shape, axes: Sequence[int], keep: bool, min_rank: int = 0) -> Shape:
    sizes = tuple([1 if axis in axes else size for axis, size in enumerate(shape) if keep or axis not in axes])
    return sizes or (1,) * min_rank


def _as_blocks(tape: TapeBuilder, source: View, axes: Sequence[int], itemsize: int = 4) -> tuple[View, View]:
    """A view as [outer, reduced, inner], where it lies if its layout allows, and room for its other axes."""
    shape = source.shape
    kept = [axis for axis in source.axis_order() if axis not in axes]
    # Kept axes that are denser than the reduced ones are the inner ones, which the kernel vectorises over.
    densest = min([abs(source.strides[axis]) for axis in axes if shape[axis] > 1], default=0)
    inner = [axis for axis in kept if abs(source.strides[axis]) < densest]
    outer = kept[: len(kept) - len(inner)]
    sizes = tuple([prod([shape[axis] for axis in group]) for group in (outer, axes, inner)])
    arranged = source.permuted([*outer, *sorted(axes, key=lambda axis: -source.strides[axis]), *inner])
    blocks = arranged.reshaped(sizes)
    if blocks is None or not blocks.is_dense_along(2):
        blocks = tape.copied(arranged).split_as(sizes)
    by_position = sorted(kept)
    order = [by_position.index(axis) for axis in kept]
    return blocks, tape.new(tuple([shape[axis] for axis in by_position]), itemsize, order)


def emit_reduce(tape: TapeBuilder, source: View, axes: Sequence[int], operation: str) -> View:
    """Reduces a view. The result has the other axes, in their order."""
    blocks, out = _as_blocks(tape, source, axes)
    factor = real_word(1 / blocks.shape[1] if operation == "mean" else 1)
    words = (*blocks.shape, *blocks.strides[:2], _OPERATIONS[operation], factor)
    tape.call("reduce", (blocks, out), words, work=prod(source.shape) * WORK_PER_ELEMENT // 3)
    return out


class OverAxes(Op):
    """An op that gives one value for the axes in `dim`."""

    x = fields.input("X")
    out = fields.output("Out")
    dim = fields.integers((0,))
    keep_dim = fields.flag(False)
    reduce_all = fields.flag(False)
    min_rank = fields.integer(0, low=0, high=1)
    """1 in files from before Paddle had tensors of rank 0."""

    def axes(self) -> tuple[int, ...]:
        rank = self.x.rank
        if self.reduce_all or not self.dim or not rank:
            return tuple(range(rank))
        return tuple(sorted({self.axis_of(axis, rank) for axis in self.dim}))


@register(*(f"reduce_{name}" for name in _REDUCTIONS), "reduce_amax", "reduce_amin")
class Reduce(OverAxes):
    out_dtype = fields.optional_dtype()
    ignored_attrs = ("in_dtype",)

    @property
    def operation(self) -> str:
        """amax and amin differ from max and min only in their gradients."""
        return self.type.removeprefix("reduce_").replace("am", "m")

    def check_shape(self) -> None:
        if self.operation in ("max", "min") and any(self.x.shape[axis] == 0 for axis in self.axes()):
            raise self.error(f"{self.label(self.x)} is empty along a reduced axis")

    def infer_shape_impl(self) -> None:
        dtype, axes = self.x.dtype, self.axes()
        if self.operation in ("all", "any"):
            dtype = dtypes.BOOL
        elif self.operation == "sum" and dtype in (dtypes.BOOL, dtypes.INT32) and not self.min_rank:
            dtype = dtypes.INT64
        shape = reduced_shape(self.x.shape, axes, self.keep_dim, self.min_rank)
        keeps_rows = 0 not in axes and self.min_rank  # only the old kernels pass a LoD on
        self.out.describe(shape, dtype if self.out_dtype is None else self.out_dtype, self.x.lod if keeps_rows else ())

    def reference(self) -> None:
        x = self.x.array.astype(self.out.dtype, copy=False)
        if x.dtype.kind == "f" and self.operation in ("sum", "mean"):
            x = x.astype(np.float64)
        if self.operation == "mean":  # not np.mean, which warns of an empty axis
            result = x.sum(self.axes()) / np.float64(prod([x.shape[axis] for axis in self.axes()]))
        else:
            result = _REDUCTIONS[self.operation](x, axis=self.axes())
        self.out.store(np.reshape(result, self.out.shape))


@register("mean")
class Mean(Reduce):
    reduce_all = True


@native_kernel("reduce", Reduce)
def reduce(op: Reduce, tape: TapeBuilder) -> str | None:
    if op.operation not in _OPERATIONS or op.out.dtype != op.x.dtype:
        return f"it has no {op.operation} into {op.out.dtype}"
    tape.alias(op.out, emit_reduce(tape, tape.view(op.x), op.axes(), op.operation).split_as(op.out.shape))
    return None


@register("arg_max", "arg_min")
class ArgExtreme(Op):
    x = fields.input("X")
    out = fields.output("Out")
    axis = fields.integer(-1)
    keepdims = fields.flag(False)
    flatten = fields.flag(False)
    dtype = fields.optional_dtype()
    min_rank = fields.integer(0, low=0, high=1)

    def axes(self) -> tuple[int, ...]:
        rank = self.x.rank
        return tuple(range(rank)) if self.flatten or not rank else (self.axis_of(self.axis, rank),)

    def check_shape(self) -> None:
        if self.dtype is not None and self.dtype not in dtypes.INDICES:
            raise self.model_error(f"attribute dtype is {self.dtype}, but must be int32 or int64")
        if any(self.x.shape[axis] == 0 for axis in self.axes()):
            raise self.error(f"{self.label(self.x)} is empty along axis {self.axis}")

    def infer_shape_impl(self) -> None:
        shape = reduced_shape(self.x.shape, self.axes(), self.keepdims, self.min_rank)
        self.out.describe(shape, dtypes.INT64 if self.dtype is None else self.dtype)

    def reference(self) -> None:
        find = np.argmax if self.type == "arg_max" else np.argmin
        axis = None if self.flatten or not self.x.rank else self.axis
        x = self.x.array
        if x.dtype.kind == "f":  # a NaN never wins in Paddle
            x = np.fmax(x, -np.inf) if self.type == "arg_max" else np.fmin(x, np.inf)
        self.out.store(np.reshape(find(x, axis), self.out.shape))


@native_kernel("arg_extreme", ArgExtreme)
def arg_extreme(op: ArgExtreme, tape: TapeBuilder) -> str | None:
    source, axes = tape.view(op.x), op.axes()
    if len(axes) != 1:  # positions then count in the order of the axes, whatever the layout
        source, axes = tape.dense(source).split_as((op.x.size,)), (0,)
    blocks, out = _as_blocks(tape, source, axes, op.out.dtype.itemsize)
    words = (*blocks.shape, *blocks.strides[:2], out.itemsize, real_word(1 if op.type == "arg_max" else -1))
    tape.call("arg_extreme", (blocks, out), words, work=op.x.size * WORK_PER_ELEMENT)
    tape.alias(op.out, out.split_as(op.out.shape))
    return None
