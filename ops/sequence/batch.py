"""Where the sequences of a batch lie among a tensor's rows, and arithmetic on offsets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lite.core import Array, Op, Tensor, dtypes
from lite.core.values import lod_fault
from lite.planner import TapeBuilder, View


def offsets_of(lengths: Array | Sequence[int]) -> tuple[int, ...]:
    return (0, *np.cumsum(lengths).tolist())


def even_offsets(count: int, length: int) -> tuple[int, ...]:
    return tuple(range(0, count * length + 1, length)) if length else (0,) * (count + 1)


def ranges(starts: Array | Sequence[int], lengths: Array) -> Array:
    """`lengths[i]` consecutive numbers from each `starts[i]`, joined."""
    moves = np.asarray(starts, np.int64) - (np.cumsum(lengths) - lengths)
    joined: Array = np.arange(lengths.sum()) + np.repeat(moves, lengths.astype(np.intp))
    return joined


def bounds_by_row(offsets: Sequence[int]) -> tuple[Array, Array]:
    """For each row, where its sequence begins and ends."""
    bounds = np.array(offsets)
    lengths = bounds[1:] - bounds[:-1]
    return bounds[:-1].repeat(lengths), bounds[1:].repeat(lengths)


def row_offsets(op: Op, tensor: Tensor, level: int) -> tuple[int, ...]:
    """A LoD level in rows. As stored, it counts the sequences of the level below."""
    op.expect_lod(tensor)
    if fault := lod_fault(tensor.lod, tensor.shape):
        raise op.error(f"{op.label(tensor)}: {fault}")
    if level >= len(tensor.lod):
        raise op.error(f"{op.label(tensor)} has no LoD level {level}")
    offsets = tensor.lod[level]
    for below in tensor.lod[level + 1 :]:
        offsets = tuple([below[index] for index in offsets])
    return offsets


def expect_same_batch(op: Op, tensors: Sequence[Tensor], level: int = -1) -> None:
    """All must have a LoD, with the same number of sequences at this level."""
    counts = [len(op.expect_lod(tensor, level)) - 1 for tensor in tensors]
    for tensor, count in zip(tensors, counts):
        if count != counts[0]:
            raise op.error(
                f"{op.label(tensor)} must have {counts[0]} sequences like {op.label(tensors[0])}, not {count}"
            )


class Batch(NamedTuple):
    """Sequences that a LoD level cuts, or that are padded to one length. In C it is a `lite_sequences`."""

    sequences: int
    offsets: tuple[int, ...] = ()
    lengths: Tensor | None = None
    """Of a padded batch, unless all its sequences are full."""
    padded_length: int = 0
    sequence_stride: int = 0
    step_stride: int = 1

    @classmethod
    def cut_at(cls, offsets: tuple[int, ...]) -> "Batch":
        return cls(len(offsets) - 1, offsets)

    @classmethod
    def padded(cls, op: Op, count: int, steps: int, lengths: Tensor | None, is_time_major: bool = False) -> "Batch":
        op.expect_dtype(lengths, *dtypes.INDICES)
        op.expect_size(lengths, count)
        return cls(count, (), lengths, steps, *((1, count) if is_time_major else (steps, 1)))

    def range_message(self, op: Op) -> str:
        return (
            f"every length in {op.label(self.lengths)} must be from 0 to {self.padded_length}" if self.lengths else ""
        )

    def spans(self, op: Op) -> tuple[Array, Array]:
        """Each sequence's first row, and its length."""
        if self.offsets:
            return np.array(self.offsets[:-1]), np.diff(self.offsets)
        lengths = np.full(self.sequences, self.padded_length)
        if self.lengths is not None:
            lengths = self.lengths.array.ravel().astype(np.int64)
            if lengths.size and not 0 <= lengths.min() <= lengths.max() <= self.padded_length:
                raise op.data_error(f"{self.range_message(op)}, but they run from {lengths.min()} to {lengths.max()}")
        return np.arange(self.sequences) * self.sequence_stride, lengths

    def operands(self, tape: TapeBuilder) -> tuple[View | None, View | None]:
        return tape.constant(np.array(self.offsets, np.int64)) if self.offsets else None, tape.optional(self.lengths)

    def words(self) -> tuple[int, ...]:
        length_size = self.lengths.dtype.itemsize if self.lengths else 0
        return self.sequences, length_size, self.padded_length, self.sequence_stride, self.step_stride
