"""Beam search: one step of it, and tracing the steps back into sentences."""

from bisect import insort
from itertools import pairwise
from math import prod

import numpy as np

from lite.core import Array, LoD, Op, dtypes, fields, register
from lite.core.values import lod_fault

from .batch import offsets_of


@register("beam_search")
class BeamSearch(Op):
    """Keeps the `beam_size` best continuations of each source's prefixes. A row of `scores` is a prefix.

    A prefix that has ended continues only with `end_id`, and a source all of whose choices had ended gets none.
    The outputs' LoD gives each source's prefixes, then each prefix's continuations.
    """

    last_ids = fields.input("pre_ids")
    last_scores = fields.input("pre_scores")
    ids = fields.optional_input("ids")
    scores = fields.input("scores")
    selected_ids = fields.output("selected_ids")
    selected_scores = fields.output("selected_scores")
    parents = fields.optional_output("parent_idx")
    level = fields.integer(0, low=0)
    beam_size = fields.integer(low=1)
    end_id = fields.integer()
    is_accumulated = fields.flag(True)
    has_dynamic_shape = True

    def check_shape(self) -> None:
        self.expect_dtype(self.scores, *dtypes.FLOATS)
        self.expect_dtype(self.last_scores, self.scores.dtype)
        prefixes = self.expect_lod(self.scores)[-1]
        if fault := lod_fault(self.scores.lod, self.scores.shape):
            raise self.error(f"{self.label(self.scores)}: {fault}")
        if self.level >= len(self.scores.lod):
            raise self.error(
                f"{self.label(self.scores)} has {len(self.scores.lod)} LoD levels, so no level {self.level}"
            )
        for tensor in (self.last_ids, self.ids):
            self.expect_dtype(tensor, *dtypes.INDICES)
        for tensor in (self.last_ids, self.last_scores):
            self.expect_size(tensor, prefixes)
        self.expect_size(self.ids, self.scores.size)

    def infer_shape_impl(self) -> None:
        self._describe(0, ())

    def _describe(self, count: int, lod: LoD) -> None:
        self.selected_ids.describe((count, 1), dtypes.INT64, lod)
        self.selected_scores.describe((count, 1), self.scores.dtype, lod)
        if self.parents is not None:
            self.parents.describe((count,), dtypes.INT32)

    def _choose(self, scores: Array, has_ended: Array) -> Array:
        """The flat indices of one source's choices, by prefix and then best first. Paddle gives ties to the later."""
        is_offered = np.ones(scores.shape, bool)
        is_offered[has_ended, 1:] = False
        offered, flat = np.flatnonzero(is_offered), scores.ravel()
        if len(offered) > self.beam_size:
            bar = -np.partition(-flat[offered], self.beam_size - 1)[self.beam_size - 1]
            offered = offered[~(flat[offered] < bar)]
        beam: list[tuple[tuple[float, int], int]] = []
        for index in offered.tolist():
            rank = (-flat[index], -(index // scores.shape[1]))
            if len(beam) < self.beam_size or rank <= beam[-1][0]:
                del beam[self.beam_size - 1 :]
                insort(beam, (rank, index))
        best = np.array([index for _, index in sorted(beam, key=lambda entry: -entry[0][1])], np.int64)
        return best[:0] if has_ended[best // scores.shape[1]].all() else best

    def reference(self) -> None:
        shape = (self.scores.shape[0], prod(self.scores.shape[1:]))
        sources = np.array(self.scores.lod[self.level])
        for level in self.scores.lod[self.level + 1 :]:
            sources = np.take(level, sources)
        has_ended, last_scores = self.last_ids.array.ravel() == self.end_id, self.last_scores.array.reshape(-1, 1)
        scores = self.scores.array.reshape(shape)
        scores = np.where(
            has_ended[:, None], last_scores, scores if self.is_accumulated else last_scores + np.log(scores)
        )
        choices = [
            begin * shape[1] + self._choose(scores[begin:end], has_ended[begin:end]) for begin, end in pairwise(sources)
        ]
        chosen = np.concatenate(choices)
        parents, columns = np.divmod(chosen, shape[1])
        ids = columns if self.ids is None else self.ids.array.ravel()[chosen]
        self._describe(len(chosen), (tuple(sources.tolist()), offsets_of(np.bincount(parents, minlength=shape[0]))))
        self.selected_ids.store(np.where(has_ended[parents], self.end_id, ids)[:, None])
        self.selected_scores.store(scores.ravel()[chosen, None])
        if self.parents is not None:
            self.parents.store(parents)


@register("gather_tree")
class GatherTree(Op):
    """Ids and Parents are [steps, batch, beams]. Out holds the whole history of each beam of the last step."""

    ids = fields.input("Ids")
    parents = fields.input("Parents")
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_rank(self.ids, 3)
        self.expect_shape(self.parents, self.ids.shape)
        for tensor in self.inputs:
            self.expect_dtype(tensor, *dtypes.INDICES)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.ids.shape, self.ids.dtype)

    def reference(self) -> None:
        steps, count, width = self.ids.shape
        out, beams = np.empty_like(self.ids.array), np.tile(np.arange(width), (count, 1))
        for step in reversed(range(steps)):
            if beams.size and not 0 <= beams.min() <= beams.max() < width:
                found = f"step {step + 1} has {beams.min()} to {beams.max()}"
                raise self.data_error(
                    f"every parent in {self.label(self.parents)} must be from 0 to {width - 1}; {found}"
                )
            out[step] = np.take_along_axis(self.ids.array[step], beams, 1)
            beams = np.take_along_axis(self.parents.array[step], beams, 1)
        self.out.store(out)
