"""Ops that only rearrange rows. The LoDs say where each row comes from, so all of them are one gather."""

from collections.abc import Sequence
from math import prod

import numpy as np

from lite.core import Array, Op, Shape, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..embedding import Lookup, gather_rows, look_up, range_message
from .batch import Batch, bounds_by_row, expect_same_batch, offsets_of, ranges

ZERO_ROW = -2
"""Stands for a row of zeros among row numbers. The gather kernel takes -1 to mean that there is no such number."""


def take_rows(parts: Sequence[Array], rows: Array) -> Array:
    """Rows of the parts, numbered through all of them."""
    zeros = np.zeros((-ZERO_ROW, *parts[0].shape[1:]), parts[0].dtype)
    gathered: Array = np.concatenate([*parts, zeros])[rows]
    return gathered


def emit_gather(tape: TapeBuilder, parts: Sequence[View], rows: Array, out: View) -> None:
    """`take_rows` on a tape, into a dense view."""
    if len(parts) == 1:
        table = tape.dense(parts[0])
    else:
        table, first = tape.new((sum(part.shape[0] for part in parts), *parts[0].shape[1:]), out.itemsize), 0
        for part in parts:
            tape.copy(part, table.sliced(0, first, part.shape[0]))
            first += part.shape[0]
    gather_rows(tape, (table, tape.constant(rows), out), range(1), failure="", padding_id=ZERO_ROW)


def padded_rows(offsets: Sequence[int], length: int, padding: int) -> Array:
    """The rows of each sequence, followed by `padding` up to `length`: [sequences, length]."""
    bounds = np.array(offsets)[:, None]
    rows = bounds[:-1] + np.arange(length)
    return np.where(rows < bounds[1:], rows, padding)


class RowGather(Op):
    """Its first output is made of rows of its sources."""

    def sources(self) -> list[tuple[Tensor, Shape]]:
        """The tensors that it reads, each with the shape that it is seen in. One value may stand for a whole row."""
        return [(self.inputs[0], self.inputs[0].shape)]

    def rows(self) -> Array:
        """The row number, counted through all sources, of each row of the output."""
        raise NotImplementedError

    def known_outputs(self) -> list[tuple[Tensor, Array]]:
        """Its other outputs, which follow from the LoDs alone."""
        return []

    def reference(self) -> None:
        parts = [np.resize(tensor.array, shape) for tensor, shape in self.sources()]
        self.outputs[0].store(take_rows(parts, self.rows()).reshape(self.outputs[0].shape))
        for tensor, data in self.known_outputs():
            tensor.store(data)


@native_kernel("gather", RowGather, dtypes=())
def gather(op: RowGather, tape: TapeBuilder) -> str | None:
    parts = [
        tape.dense(tensor).strided(shape, (0,) * len(shape)) if tensor.size == 1 else tape.dense(tensor).split_as(shape)
        for tensor, shape in op.sources()
    ]
    emit_gather(tape, parts, op.rows(), tape.output(op.outputs[0]))
    for tensor, data in op.known_outputs():
        tape.alias(tensor, tape.constant(data.astype(tensor.dtype)))
    return None


@register("sequence_reverse")
class SequenceReverse(RowGather):
    x = fields.input("X")
    out = fields.output("Y")

    def check_shape(self) -> None:
        self.expect_lod(self.x)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def rows(self) -> Array:
        return reversed_rows(self.x.lod[-1])


def reversed_rows(offsets: Sequence[int]) -> Array:
    begins, ends = bounds_by_row(offsets)
    rows: Array = begins + ends - np.arange(1, offsets[-1] + 1)
    return rows


@register("sequence_reverse_embedding")
class SequenceReverseEmbedding(Lookup):
    """lookup_table, then sequence_reverse."""

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_shape(self.ids, (self.expect_lod(self.ids)[-1], 1))

    def infer_shape_impl(self) -> None:
        self.out.describe((self.ids.shape[0], self.table.shape[1]), self.table.dtype, self.ids.lod)

    def reference(self) -> None:
        self.out.store(look_up(self, self.table, self.ids, self.padding_idx)[reversed_rows(self.ids.lod[-1])])


@native_kernel("rows", SequenceReverseEmbedding, dtypes=())
def reversed_lookup(op: SequenceReverseEmbedding, tape: TapeBuilder) -> str | None:
    ids = tape.new(op.ids.shape, op.ids.dtype.itemsize)
    emit_gather(tape, [tape.view(op.ids)], reversed_rows(op.ids.lod[-1]), ids)
    failure = range_message(op, op.table, op.ids)
    gather_rows(tape, (tape.dense(op.table), ids, tape.output(op.out)), range(1), failure, padding_id=op.padding_idx)
    return None


@register("sequence_concat")
class SequenceConcat(RowGather):
    """Sequence i of Out is sequence i of each X in turn."""

    parts = fields.input_list("X")
    out = fields.output("Out")

    def check_shape(self) -> None:
        first = self.parts[0]
        expect_same_batch(self, self.parts)
        for part in self.parts:
            self.expect_dtype(part, first.dtype)
            self.expect_shape(part, (part.shape[0], *first.shape[1:]))

    def infer_shape_impl(self) -> None:
        offsets = tuple(map(sum, zip(*(part.lod[-1] for part in self.parts))))
        self.out.describe((offsets[-1], *self.parts[0].shape[1:]), self.parts[0].dtype, (offsets,))

    def sources(self) -> list[tuple[Tensor, Shape]]:
        return [(part, part.shape) for part in self.parts]

    def rows(self) -> Array:
        offsets = np.array([part.lod[-1] for part in self.parts]).T
        starts = offsets[:-1] + np.cumsum(offsets[-1]) - offsets[-1]
        return ranges(starts.ravel(), np.diff(offsets, axis=0).ravel())


@register("sequence_expand")
class SequenceExpand(RowGather):
    """Repeats each sequence of X, or each row if it has no LoD, by the length of Y's sequence at `ref_level`."""

    x = fields.input("X")
    y = fields.input("Y", shape_only=True)
    out = fields.output("Out")
    ref_level = fields.integer(-1, low=-1)

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 1)
        if len(self.y.lod) <= max(self.ref_level, 0):
            raise self.error(f"{self.label(self.y)} has {len(self.y.lod)} LoD levels, so no level {self.ref_level}")
        if (np.diff(self.y.lod[self.ref_level]) < 0).any():
            raise self.error(f"the offsets in the LoD of {self.label(self.y)} must not decrease")
        if len(self.x.lod) > 1:
            raise self.error(f"{self.label(self.x)} may have one LoD level, not {len(self.x.lod)}")
        have = len(self.expect_lod(self.x)) - 1 if self.x.lod else self.x.shape[0]
        if have != (wanted := len(self.y.lod[self.ref_level]) - 1):
            raise self.error(f"{self.label(self.x)} must have {wanted} sequences or rows like Y's LoD, not {have}")

    def _spans(self) -> tuple[Array, Array]:
        offsets = np.array(self.x.lod[0]) if self.x.lod else np.arange(self.x.shape[0] + 1)
        repeats = np.diff(self.y.lod[self.ref_level])
        self.expect_room(int(repeats.sum(dtype=object)))
        return offsets[:-1].repeat(repeats), np.diff(offsets).repeat(repeats)

    def infer_shape_impl(self) -> None:
        offsets = offsets_of(self._spans()[1])
        self.out.describe((offsets[-1], *self.x.shape[1:]), self.x.dtype, (offsets,) if self.x.lod else ())

    def rows(self) -> Array:
        return ranges(*self._spans())


@register("sequence_expand_as")
class SequenceExpandAs(RowGather):
    """Repeats row i of X to the length of Y's sequence i."""

    x = fields.input("X")
    y = fields.input("Y", shape_only=True)
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_shape(self.x, (len(self.expect_lod(self.y)) - 1, *self.x.shape[1:]))

    def infer_shape_impl(self) -> None:
        self.out.describe((self.y.shape[0], *self.x.shape[1:]), self.x.dtype, self.y.lod)

    def rows(self) -> Array:
        return np.arange(self.x.shape[0]).repeat(np.diff(self.y.lod[-1]))


@register("sequence_pad")
class SequencePad(RowGather):
    """Pads with PadValue, a value or a row, to `padded_length`, or to the longest sequence if that is -1."""

    x = fields.input("X")
    pad_value = fields.input("PadValue")
    out = fields.output("Out")
    lengths = fields.optional_output("Length")
    padded_length = fields.integer(-1, low=-1)

    def check_shape(self) -> None:
        self.expect_lod(self.x)
        self.expect_dtype(self.pad_value, self.x.dtype)
        if self.pad_value.size != 1:
            self.expect_shape(self.pad_value, self.x.shape[1:])

    def infer_shape_impl(self) -> None:
        lengths = np.diff(self.x.lod[-1])
        longest = int(lengths.max())
        if 0 <= self.padded_length < longest:
            raise self.error(
                f"{self.label(self.x)} has a sequence of {longest}, past padded_length {self.padded_length}"
            )
        self.out.describe((len(lengths), max(longest, self.padded_length), *self.x.shape[1:]), self.x.dtype)
        if self.lengths is not None:
            self.lengths.describe(lengths.shape, dtypes.INT64)

    def sources(self) -> list[tuple[Tensor, Shape]]:
        return [(self.x, self.x.shape), (self.pad_value, (1, *self.x.shape[1:]))]

    def rows(self) -> Array:
        return padded_rows(self.x.lod[-1], self.out.shape[1], self.x.shape[0])

    def known_outputs(self) -> list[tuple[Tensor, Array]]:
        return [] if self.lengths is None else [(self.lengths, np.diff(self.x.lod[-1]))]


@register("sequence_unpad")
class SequenceUnpad(RowGather):
    """Keeps the first Length[i] steps of X[i]."""

    x = fields.input("X")
    lengths = fields.input("Length", decides_shape=True)
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 2)

    def _spans(self) -> tuple[Array, Array]:
        return Batch.padded(self, self.x.shape[0], self.x.shape[1], self.lengths).spans(self)

    def infer_shape_impl(self) -> None:
        offsets = offsets_of(self._spans()[1])
        self.out.describe((offsets[-1], *(self.x.shape[2:] or (1,))), self.x.dtype, (offsets,))

    def sources(self) -> list[tuple[Tensor, Shape]]:
        return [(self.x, (prod(self.x.shape[:2]), *self.x.shape[2:]))]

    def rows(self) -> Array:
        return ranges(*self._spans())


@register("sequence_slice")
class SequenceSlice(RowGather):
    """Keeps Length[i] rows of sequence i, from its row Offset[i] on."""

    x = fields.input("X")
    skipped = fields.input("Offset", decides_shape=True)
    lengths = fields.input("Length", decides_shape=True)
    out = fields.output("Out")

    def check_shape(self) -> None:
        for tensor in (self.skipped, self.lengths):
            self.expect_dtype(tensor, *dtypes.INDICES)
            self.expect_size(tensor, len(self.expect_lod(self.x)) - 1)

    def _spans(self) -> tuple[Array, Array]:
        skipped, lengths, have = self.skipped.array.ravel(), self.lengths.array.ravel(), np.diff(self.x.lod[-1])
        for index in np.flatnonzero((skipped < 0) | (lengths < 0) | (lengths > have - skipped)):
            wanted = f"{lengths[index]} rows from row {skipped[index]}"
            raise self.data_error(f"cannot take {wanted} of sequence {index}, which has {have[index]}")
        return skipped + self.x.lod[-1][:-1], lengths

    def infer_shape_impl(self) -> None:
        offsets = offsets_of(self._spans()[1])
        self.out.describe((offsets[-1], *self.x.shape[1:]), self.x.dtype, (*self.x.lod[:-1], offsets))

    def rows(self) -> Array:
        return ranges(*self._spans())
