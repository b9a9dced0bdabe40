"""Beam search: one step of it, and tracing the steps back into sentences."""

from bisect import insort
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from lite.core import Array, Kind, LoD, LoDTensor, Op, dtypes, fields, register
from lite.core.values import data_of, lod_fault

from .batch import offsets_of, row_offsets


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
        self.sources = row_offsets(self, self.scores, self.level)
        for tensor in (self.last_ids, self.ids):
            self.expect_dtype(tensor, *dtypes.INDICES)
        for tensor in (self.last_ids, self.last_scores):
            self.expect_size(tensor, self.scores.shape[0])
        self.expect_size(self.ids, self.scores.size)
        if 0 in self.scores.shape[1:]:
            raise self.error(f"{self.label(self.scores)} offers no continuations")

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
        best = np.array([index for _, index in sorted(beam, key=lambda entry: -entry[0][1])], np.intp)
        return best[:0] if has_ended[best // scores.shape[1]].all() else best

    def reference(self) -> None:
        shape = (self.scores.shape[0], prod(self.scores.shape[1:]))
        has_ended, last_scores = self.last_ids.array.ravel() == self.end_id, self.last_scores.array.reshape(-1, 1)
        scores = self.scores.array.reshape(shape)
        scores = np.where(
            has_ended[:, None], last_scores, scores if self.is_accumulated else last_scores + np.log(scores)
        )
        choices = [
            begin * shape[1] + self._choose(scores[begin:end], has_ended[begin:end])
            for begin, end in pairwise(self.sources)
        ]
        chosen = np.concatenate(choices)
        parents, columns = np.divmod(chosen, shape[1])
        ids = columns if self.ids is None else self.ids.array.ravel()[chosen]
        self._describe(len(chosen), (self.sources, offsets_of(np.bincount(parents, minlength=shape[0]))))
        self.selected_ids.store(np.where(has_ended[parents], self.end_id, ids)[:, None])
        self.selected_scores.store(scores.ravel()[chosen, None])
        if self.parents is not None:
            self.parents.store(parents)


class _Step(NamedTuple):
    ids: Array
    scores: Array
    sources: tuple[int, ...]
    """Offsets among the prefixes, which are the ids of the step before."""
    prefixes: tuple[int, ...]
    """Offsets among the ids."""


@register("beam_search_decode")
class BeamSearchDecode(Op):
    """Traces arrays of beam_search's outputs back into each source's sentences, best first.

    The outputs' LoD gives each source's sentences, then each sentence's words. A sentence keeps only one `end_id`.
    """

    ids = fields.input("Ids", kind=Kind.ARRAY)
    scores = fields.input("Scores", kind=Kind.ARRAY)
    sentence_ids = fields.output("SentenceIds")
    sentence_scores = fields.output("SentenceScores")
    beam_size = fields.integer(low=1)
    end_id = fields.integer()
    has_dynamic_shape = True

    def check_shape(self) -> None:
        if not self.ids.size or self.scores.size != self.ids.size:
            raise self.error(
                f"Ids and Scores must hold the same steps, but hold {self.ids.size} and {self.scores.size}"
            )

    def infer_shape_impl(self) -> None:
        self.sentence_ids.describe((0,), dtypes.INT64)
        self.sentence_scores.describe((0,), dtypes.FLOAT32)

    def _steps(self) -> list[_Step]:
        """Those before every source was pruned."""
        steps: list[_Step] = []
        for index, (ids, scores) in enumerate(zip(self.ids.items, self.scores.items)):
            if not isinstance(ids, LoDTensor) or len(ids.levels) != 2 or scores is None:
                raise self.error(f"step {index} must have ids with a LoD of two levels, and scores")
            if steps and not ids.array.size:
                break
            step = _Step(ids.array.ravel(), data_of(scores).ravel(), *ids.levels)
            fault = lod_fault(ids.levels, step.ids.shape)
            if step.ids.dtype not in dtypes.INDICES or len(step.scores) != len(step.ids):
                fault = "it must have one score for each of its integer ids"
            elif steps and (len(step.sources), len(step.prefixes) - 1) != (len(steps[-1].sources), len(steps[-1].ids)):
                fault = "its LoD must have the sources of the step before, and a prefix for each of that step's ids"
            if fault:
                raise self.error(f"step {index}: {fault}")
            steps.append(step)
        return steps

    def _sentences(self, steps: list[_Step], source: int) -> list[tuple[Array, Array]]:
        """The ids and scores of each hypothesis of the last step in which the source has any."""
        ids, scores, rows = [], [], np.empty(0, np.int64)
        for step in reversed(steps):
            if not len(rows):
                rows = np.arange(step.prefixes[step.sources[source]], step.prefixes[step.sources[source + 1]])
            if len(rows):
                ids.append(step.ids[rows])
                scores.append(step.scores[rows])
                rows = np.searchsorted(step.prefixes, rows, "right") - 1
        if not ids:
            return []
        words, totals = np.array(ids[::-1]).T, np.array(scores[::-1]).T
        is_kept = words != self.end_id
        is_kept[:, -1] = True
        return [(words[i, is_kept[i]], totals[i, is_kept[i]]) for i in np.argsort(-totals[:, -1], kind="stable")]

    def reference(self) -> None:
        steps = self._steps()
        by_source = [self._sentences(steps, source) for source in range(len(steps[0].sources) - 1)]
        sentences = [sentence for each in by_source for sentence in each]
        counts, lengths = [len(each) for each in by_source], [len(ids) for ids, _ in sentences]
        if max(counts) > self.beam_size:
            raise self.data_error(f"a source has {max(counts)} hypotheses, but beam_size is {self.beam_size}")
        lod = offsets_of(counts), offsets_of(lengths)
        self.sentence_ids.describe((sum(lengths),), dtypes.INT64, lod)
        self.sentence_scores.describe((sum(lengths),), steps[0].scores.dtype, lod)
        for part, out in enumerate((self.sentence_ids, self.sentence_scores)):
            out.store(np.concatenate([np.empty(0, out.dtype), *(sentence[part] for sentence in sentences)]))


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
