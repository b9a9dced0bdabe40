"""Grids, the epilogue that every integer op ends with, and the op that is only that epilogue.

A **grid** says what codes stand for: value = (code - zero) * step. It is a float64 tensor of two rows, the steps and
the zeros, with one column or one for each channel.
"""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from lite.core import Array, OpDesc, Scope, Shape, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View, Window, real_word
from lite.planner.builder import WORK_PER_ELEMENT

from ..epilogue import IDENTITY, INF, Weighted, broadcast_shapes
from ..gemm import round_up

LARGEST_CODE = 255
TIES_TO_EVEN, TIES_AWAY = 0, 1
# As in kernels_c/kernels/recoding.h.
FROM_NOTHING, FROM_FLOATS, FROM_CODES, FROM_SUMS = range(4)
CODES_AT_ONCE = 16
_MAX_PLANES = 4

_FOLDED_KINDS = ("none", "floor", "clamp", "ramp")
EXACT_KINDS = (*_FOLDED_KINDS, "gate", "leaky")
"""The activations that give the same bits on every instruction set, and so may come before codes."""


class Table(NamedTuple):
    """The rows of recoding.h's table."""

    scale: Array
    bias: Array
    residual_scale: Array
    factor: Array
    shift: Array
    low: Array
    high: Array


def round_ties_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.asarray(np.where(np.isfinite(x), whole + np.trunc(2 * (x - whole)), x))


def is_grid(grid: Array) -> bool:
    steps, zeros = grid
    return bool(
        ((steps > 0) & (steps < INF) & (zeros >= 0) & (zeros <= LARGEST_CODE) & (zeros == np.rint(zeros))).all()
    )


class Recoding(Weighted):
    """activation(result + Bias + ResidualData), as floats, or as codes if there is an OutputGrid."""

    residual_grid = fields.optional_input("ResidualGrid")
    """Present when ResidualData holds codes."""
    output_grid = fields.optional_input("OutputGrid")
    code_range = fields.integers((0, LARGEST_CODE), low=0, high=LARGEST_CODE)
    round_type = -1
    source_kind = FROM_SUMS

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.writes_values = self.output_grid is None
        if len(self.code_range) != 2 or self.code_range[0] > self.code_range[1]:
            raise self.model_error(
                f"attribute code_range must be the lowest and the highest code, not {self.code_range}"
            )
        if self.output_grid is not None and self.activation.kind not in EXACT_KINDS:
            raise self.model_error(f"an op that writes codes cannot apply {self.activation.kind}")
        if self.residual_grid is not None and self.residual is None:
            raise self.model_error("it has a ResidualGrid, but no ResidualData")

    def channel_count(self) -> int | None:
        return None

    def source_grid(self) -> tuple[Array, Array]:
        """The value of one unit of what it computes, and the number that stands for zero."""
        raise NotImplementedError

    def constants(self) -> list[Tensor]:
        """All inputs but the activations."""
        return [tensor for tensor in self.inputs[1:] if tensor is not self.residual]

    def check_grid(self, grid: Tensor | None, channels: int) -> None:
        if grid is not None and (grid.dtype != dtypes.FLOAT64 or grid.shape not in ((2, 1), (2, channels))):
            raise self.error(f"{self.label(grid)} must be float64, of shape [2, 1] or [2, {channels}]")

    def read_grid(self, grid: Tensor | None) -> tuple[Array, Array]:
        if grid is None:
            return np.ones(1), np.zeros(1)
        steps, zeros = grid.array
        if not is_grid(grid.array):
            raise self.model_error(f"{self.label(grid)} must hold positive steps, and zeros that are codes")
        return steps, zeros

    def describe_result(self, shape: Shape, like: Tensor, shares_lod: bool = True) -> None:
        self.result_shape, channels = shape, shape[self.channel_axis]
        self.expect_dtype(self.bias, dtypes.FLOAT32)
        self.expect_size(self.bias, channels)
        self.check_grid(self.residual_grid, channels)
        self.check_grid(self.output_grid, channels)
        if self.residual is not None:
            self.expect_dtype(self.residual, dtypes.FLOAT32 if self.residual_grid is None else dtypes.UINT8)
            shape = broadcast_shapes(self, shape, self.residual.shape)
        self.out.describe(shape, dtypes.FLOAT32 if self.writes_values else dtypes.UINT8, like.lod)

    def table(self) -> Table:
        """All that depends only on the constants, folded in float64. Both the reference and C use it."""
        f, (scale, zero) = self.activation, self.source_grid()
        residual_scale, residual_zero = self.read_grid(self.residual_grid)
        step, out_zero = self.read_grid(self.output_grid)
        bias = np.zeros(1) if self.bias is None else self.bias.array.ravel().astype(np.float64)
        low, high = (np.full(1, float(end)) for end in ((-INF, INF) if self.writes_values else self.code_range))
        factor, shift = f.scale / step, f.shift / step + out_zero
        if self.round_type >= 0:
            scale, factor = factor, np.ones(1)
        elif f.kind in _FOLDED_KINDS:
            slope, offset = (f.slope, f.offset) if f.kind == "ramp" else (1, 0)
            top = f.high if f.kind in ("clamp", "ramp") else INF
            ends = np.sort([end * factor + shift for end in (-INF if f.kind == "none" else min(f.low, top), top)], 0)
            low, high = np.clip(ends, low, high)
            scale, residual_scale = scale * slope * factor, residual_scale * slope * factor
            bias = (bias * slope + offset) * factor + shift
        # From the rounded scales, so that the code for zero gives exactly zero.
        bias = bias - zero * scale.astype(np.float32) - residual_zero * residual_scale.astype(np.float32)
        rows = np.broadcast_arrays(scale, bias, residual_scale, factor, shift, low, high)
        return Table(*np.array(rows, np.float32))

    def store_recoded(self, source: Array) -> None:
        """The reference for the epilogue, in the same float32 steps as C."""
        trailing = source.ndim - 1 - self.channel_axis % source.ndim
        table, f = Table(*(row.reshape(-1, *[1] * trailing) for row in self.table())), self.activation
        y = source.astype(np.float32) * table.scale + table.bias
        if self.residual is not None:
            y = y + self.residual.array.astype(np.float32) * table.residual_scale
        if self.round_type >= 0:
            y = (np.rint(y) if self.round_type == TIES_TO_EVEN else round_ties_away(y)) * table.factor + table.shift
        elif f.kind in ("gate", "leaky"):
            y = f._replace(scale=1.0, shift=0.0).apply(y) * table.factor + table.shift
        y = np.minimum(np.maximum(y, table.low), table.high)
        if not self.writes_values:
            y = np.rint(np.nan_to_num(y))
        self.out.store(y if f.kind in EXACT_KINDS else f.apply(y))

    # For the kernels

    def native_refusal(self) -> str | None:
        if not all(tensor.is_weight for tensor in self.constants()):
            return "its weights, scales and grids are not all constants"
        return None if self.out.shape == self.result_shape else "its result is broadcast to its residual"

    def largest_source(self) -> float:
        """A bound on the size of what it computes before the epilogue."""
        return INF

    def _only_saturates(self, table: Table) -> bool:
        """Whether the clamp does no more than a conversion to bytes that saturates, and takes values up to 2^31."""
        residual = 0 if self.residual is None else LARGEST_CODE if self.residual_grid else INF
        size = (
            np.abs(table.scale) * self.largest_source() + np.abs(table.bias) + np.abs(table.residual_scale) * residual
        )
        if self.activation.kind not in _FOLDED_KINDS:
            f = self.activation
            gain = max(abs(f.low), abs(f.high)) if f.kind == "gate" else max(abs(f.slope), 1)
            size = size * gain * np.abs(table.factor) + np.abs(table.shift)
        return bool(((table.low < 0.5) & (table.high > LARGEST_CODE - 0.5) & (size < 2**30)).all())

    def recoding(self, tape: TapeBuilder) -> tuple[View, tuple[int, ...]]:
        """The table, and a `lite_recoding`."""
        found: tuple[View, tuple[int, ...]] | None = tape.memo.get(self)
        if found is None:
            with np.errstate(all="ignore"):
                rows = np.array(table := self.table())
                only_saturates = not self.writes_values and self._only_saturates(table)
            channels = rows.shape[1]
            padded = rows.take(np.arange(round_up(channels, CODES_AT_ONCE) + CODES_AT_ONCE), 1, mode="clip")
            f = IDENTITY if self.activation.kind in _FOLDED_KINDS else self.activation
            words = (
                self.source_kind,
                FROM_NOTHING if self.residual is None else FROM_CODES if self.residual_grid else FROM_FLOATS,
                *(not self.writes_values, only_saturates, padded.shape[1], channels > 1),
                real_word({TIES_TO_EVEN: INF, TIES_AWAY: 0.5}.get(self.round_type, 0)),
                *(f._replace(scale=1.0, shift=0.0) if f.kind in EXACT_KINDS else f).words(),
            )
            found = tape.memo[self] = tape.weight(padded), words
        return found

    def is_nchw(self) -> bool:
        return self.channel_axis == 1 and len(self.result_shape) == 4

    def image_shape(self, shape: Shape) -> Shape:
        """A tensor whose channels are its last axis, as [batch, height, width, channels]."""
        return shape if len(shape) == 4 else (1, prod(shape[:-2]), prod(shape[-2:-1]), shape[-1])

    def operand(self, tape: TapeBuilder, view: View) -> View:
        """An input as an image that C can read."""
        if not self.is_nchw():
            shape = self.image_shape(view.shape)
            view = (view.reshaped(shape) or tape.copied(view).split_as(shape)).permuted((0, 3, 1, 2))
        return tape.readable_image(view)

    def residual_image(self, tape: TapeBuilder) -> View | None:
        return self.operand(tape, tape.view(self.residual).broadcast(self.result_shape)) if self.residual else None

    def room(self, tape: TapeBuilder) -> View:
        """The output, as an image."""
        if self.is_nchw():
            return tape.output_image(self.out)
        batch, height, width, channels = self.image_shape(self.out.shape)
        image = tape.new_image((batch, channels, height, width), self.out.dtype.itemsize)
        tape.alias(self.out, image.permuted((0, 2, 3, 1)).split_as(self.out.shape))
        return image


@register("lite_recode")
class Recode(Recoding):
    """Quantises, dequantises, moves codes to another grid, or adds. X holds codes if there is an InputGrid."""

    x = fields.input("X")
    input_grid = fields.optional_input("InputGrid")
    out = fields.output("Out")
    channel_axis = fields.integer(1, low=-1, high=1)
    round_type = fields.integer(-1, low=-1, high=1)
    """0 or 1 as in Paddle, to round floats exactly as it does: x / step, before the zero is added."""

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.weights = self.x
        self.source_kind = FROM_FLOATS if self.input_grid is None else FROM_CODES
        if self.channel_axis == 0:
            raise self.model_error("attribute channel_axis must be 1 or -1")
        if self.round_type >= 0 and not self.only_quantizes():
            raise self.model_error("attribute round_type is only for an op that quantises and does nothing else")

    def _is_bare(self) -> bool:
        return self.bias is None and self.residual is None and self.activation == IDENTITY

    def only_quantizes(self) -> bool:
        return self._is_bare() and self.input_grid is None and self.output_grid is not None

    def only_dequantizes(self) -> bool:
        return self._is_bare() and self.input_grid is not None and self.output_grid is None

    def check_shape(self) -> None:
        self.expect_dtype(self.x, dtypes.FLOAT32 if self.input_grid is None else dtypes.UINT8)
        self.expect_min_rank(self.x, 2 if self.channel_axis == 1 else 1)
        self.check_grid(self.input_grid, self.x.shape[self.channel_axis])

    def infer_shape_impl(self) -> None:
        self.describe_result(self.x.shape, self.x)

    def source_grid(self) -> tuple[Array, Array]:
        return self.read_grid(self.input_grid)

    def reference(self) -> None:
        self.store_recoded(self.x.array)


@native_kernel("recode", Recode, dtypes=(), layout="channels last")
def recode(op: Recode, tape: TapeBuilder) -> str | None:
    if refusal := op.native_refusal():
        return refusal
    if op.channel_axis == 1 and op.x.rank not in (2, 4):
        return "its channels are the second axis of a tensor that is no image"
    source, (table, words) = tape.view(op.x), op.recoding(tape)
    reads_planes = op.is_nchw() and op.only_quantizes() and source.shape[1] <= _MAX_PLANES and source.strides[3] == 1
    if reads_planes:  # it writes a whole word for each pixel, so it needs an image of its own
        out = tape.new_image(op.out.shape, 1)
        tape.alias(op.out, out)
    else:
        source, out = op.operand(tape, source), op.room(tape)
    tape.stage(
        "recode",
        (out, source, op.residual_image(tape), table),
        Window(),
        (reads_planes, *words),
        work=op.out.size * WORK_PER_ELEMENT,
        channel_slices=-(-out.shape[1] // CODES_AT_ONCE),
    )
    return None
