"""Ops that drop rows, by the data."""

import numpy as np

from lite.core import Array, LoD, Op, Tensor, dtypes, fields, register

from .batch import Batch, ranges, row_offsets


def _store_kept(out: Tensor, x: Tensor, lod: LoD, is_kept: Array) -> None:
    """The rows of `x` that are kept, with the last level of `lod` to match."""
    kept_before = np.concatenate([[0], np.cumsum(is_kept)])
    offsets = tuple(kept_before[list(lod[-1])].tolist())
    out.describe((offsets[-1], *x.shape[1:]), x.dtype, (*lod[:-1], offsets))
    out.store(x.array[is_kept])


@register("ctc_align")
class CtcAlign(Op):
    """Merges repeated tokens, then drops blanks. Input has a LoD, or is padded and comes with InputLength.

    With a LoD and nothing left, Output is a lone -1.
    """

    x = fields.input("Input")
    lengths = fields.optional_input("InputLength")
    out = fields.output("Output")
    out_lengths = fields.optional_output("OutputLength")
    blank = fields.integer(0)
    merge_repeated = fields.flag(True)
    padding_value = fields.integer(0)
    has_dynamic_shape = True

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.INDICES)
        self.expect_min_rank(self.x, 2)
        if self.x.lod or self.lengths is None:
            self.batch = Batch.cut_at(row_offsets(self, self.x, 0))
            self.expect_shape(self.x, (self.x.shape[0], 1))
        else:
            self.batch = Batch.padded(self, self.x.shape[0], self.x.shape[1], self.lengths)
            self.expect_size(self.x, self.x.shape[0] * self.x.shape[1])

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)
        if self.out_lengths is not None:
            self.out_lengths.describe((self.batch.sequences, 1), self.x.dtype)

    def reference(self) -> None:
        tokens, (starts, lengths) = self.x.array.ravel(), self.batch.spans(self)
        is_new = np.ones(len(tokens), bool)
        if self.merge_repeated:
            is_new[1:] = tokens[1:] != tokens[:-1]
            is_new[starts[lengths > 0]] = True
        is_kept, rows = np.zeros(len(tokens), bool), ranges(starts, lengths)
        is_kept[rows] = (is_new & (tokens != self.blank))[rows]
        if self.x.lod:
            _store_kept(self.out, self.x, (self.batch.offsets,), is_kept)
            counts = np.diff(self.out.lod[-1])
            if not is_kept.any():
                self.out.shape = (1, 1)
                self.out.store([[-1]])
        else:
            counts = is_kept.reshape(self.x.shape[:2]).sum(1)
            padded = np.full(len(tokens), self.padding_value, self.x.dtype)
            padded[ranges(starts, counts)] = tokens[is_kept]
            self.out.store(padded.reshape(self.x.shape))
        if self.out_lengths is not None:
            self.out_lengths.store(counts[:, None])


@register("sequence_erase")
class SequenceErase(Op):
    """Drops the ids that are among `tokens`."""

    x = fields.input("X")
    out = fields.output("Out")
    tokens = fields.integers(())
    has_dynamic_shape = True

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.INDICES)
        self.expect_size(self.x, self.expect_lod(self.x)[-1])

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        _store_kept(self.out, self.x, self.x.lod, ~np.isin(self.x.array.ravel(), self.tokens))
