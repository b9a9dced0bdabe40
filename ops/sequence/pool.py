"""Reductions over each sequence: pooling it into one row, and softmax along it."""

from math import prod

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View, real_word
from lite.planner.builder import WORK_PER_ELEMENT

from ..softmax import WORK_PER_EXPONENTIAL
from .batch import even_offsets, expect_same_batch

# In the order of the enum in kernels_c/kernels/sequence.c.
_POOL_TYPES = ("AVERAGE", "SUM", "SQRT", "MAX", "MIN", "FIRST", "LAST")


def _pool_spans(x: Array, kind: str, starts: Array, lengths: Array) -> Array:
    if kind in ("FIRST", "LAST"):
        return x.take(starts if kind == "FIRST" else starts + lengths - 1, 0)
    if kind in ("MAX", "MIN"):
        return (np.maximum if kind == "MAX" else np.minimum).reduceat(x, starts)
    divisors = lengths ** {"SUM": 0, "SQRT": 0.5, "AVERAGE": 1}[kind]
    pooled: Array = np.add.reduceat(x, starts) / divisors.reshape(-1, *[1] * (x.ndim - 1))
    return pooled


def pool(x: Array, offsets: tuple[int, ...], kind: str, pad_value: float = 0.0) -> Array:
    starts, lengths = np.array(offsets[:-1]), np.diff(offsets)
    result = np.full((len(starts), *x.shape[1:]), pad_value, x.dtype)
    if lengths.any():
        result[lengths > 0] = _pool_spans(x, kind, starts[lengths > 0], lengths[lengths > 0])
    return result


def _emit_pool(tape: TapeBuilder, x: Tensor, out: View, kind: str, pad_value: float = 0.0) -> None:
    count, width = out.shape
    rows = tape.rows(tape.view(x), width)
    tape.call(
        "sequence_pool",
        (rows, tape.constant(np.array(x.lod[-1], np.int64)), out),
        (count, width, rows.strides[0], out.strides[0], _POOL_TYPES.index(kind), real_word(pad_value)),
        work=x.size * WORK_PER_ELEMENT,
    )


@register("sequence_pool")
class SequencePool(Op):
    """Pools the last level of the LoD, and keeps the levels above it. An empty sequence gives `pad_value`."""

    x = fields.input("X")
    out = fields.output("Out")
    pooltype = fields.text("AVERAGE", _POOL_TYPES)
    pad_value = fields.real(0.0)
    unused_outputs = ("MaxIndex",)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_lod(self.x)

    def infer_shape_impl(self) -> None:
        self.out.describe((len(self.x.lod[-1]) - 1, *self.x.shape[1:]), self.x.dtype, self.x.lod[:-1])

    def reference(self) -> None:
        self.out.store(pool(self.x.array, self.x.lod[-1], self.pooltype, self.pad_value))


@native_kernel("pool", SequencePool)
def sequence_pool(op: SequencePool, tape: TapeBuilder) -> str | None:
    out = tape.output(op.out).split_as((op.out.shape[0], prod(op.out.shape[1:])))
    _emit_pool(tape, op.x, out, op.pooltype, op.pad_value)
    return None


@register("sequence_pool_concat")
class SequencePoolConcat(Op):
    """Pools each X in its own way, and joins the results side by side. Each row of Out is a sequence."""

    parts = fields.input_list("X")
    out = fields.output("Out")
    pooltype = fields.texts()

    def check_shape(self) -> None:
        if len(self.pooltype) != len(self.parts) or not set(self.pooltype) <= set(_POOL_TYPES):
            choices = ", ".join(_POOL_TYPES)
            raise self.model_error(f"pooltype must give one of {choices} for each X, but is {list(self.pooltype)}")
        self.expect_dtype(self.parts[0], *dtypes.FLOATS)
        expect_same_batch(self, self.parts)
        for part in self.parts:
            self.expect_dtype(part, self.parts[0].dtype)

    def infer_shape_impl(self) -> None:
        count, width = len(self.parts[0].lod[-1]) - 1, sum(prod(part.shape[1:]) for part in self.parts)
        self.out.describe((count, width), self.parts[0].dtype, (even_offsets(count, 1),))

    def reference(self) -> None:
        pooled = [pool(part.array, part.lod[-1], kind) for part, kind in zip(self.parts, self.pooltype)]
        self.out.store(np.hstack([each.reshape(len(each), -1) for each in pooled]))


@native_kernel("pool", SequencePoolConcat)
def sequence_pool_concat(op: SequencePoolConcat, tape: TapeBuilder) -> str | None:
    out, first = tape.output(op.out), 0
    for part, kind in zip(op.parts, op.pooltype):
        width = prod(part.shape[1:])
        _emit_pool(tape, part, out.sliced(1, first, width), kind)
        first += width
    return None


@register("sequence_softmax")
class SequenceSoftmax(Op):
    """X holds one value in each row."""

    x = fields.input("X")
    out = fields.output("Out")
    ignored_attrs = ("data_format",)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_size(self.x, self.expect_lod(self.x)[-1])

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        offsets = self.x.lod[-1]
        weights = np.exp(self.x.array - pool(self.x.array, offsets, "MAX").repeat(np.diff(offsets), 0))
        self.out.store(weights / pool(weights, offsets, "SUM").repeat(np.diff(offsets), 0))


@native_kernel("rows", SequenceSoftmax)
def sequence_softmax(op: SequenceSoftmax, tape: TapeBuilder) -> str | None:
    offsets = op.x.lod[-1]
    views = (tape.dense(op.x), tape.constant(np.array(offsets, np.int64)), tape.output(op.out))
    tape.call("sequence_softmax", views, (len(offsets) - 1,), work=op.x.size * WORK_PER_EXPONENTIAL)
    return None
