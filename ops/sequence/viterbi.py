"""The best path of tags through a sequence, under a linear-chain CRF."""

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from .batch import Batch, ranges

_WORK_PER_TRANSITION = 2


def _ranked(scores: Array) -> Array:
    """As in Paddle, a path through a NaN is passed over."""
    ranked: Array = np.fmax(scores, -np.inf)
    return ranked


class Viterbi(Op):
    """The last rows of Transition score each pair of tags: [from, to]."""

    transitions = fields.input("Transition")
    batch: Batch

    @property
    def tags(self) -> int:
        return self.transitions.shape[1]

    def boundary_rows(self) -> tuple[int, ...]:
        """The rows of Transition that score a first and a last tag, if any do."""
        raise NotImplementedError

    def check_scores(self, emissions: Tensor, rank: int, extra_rows: int) -> None:
        self.expect_rank(emissions, rank)
        self.expect_dtype(emissions, *dtypes.FLOATS)
        self.expect_dtype(self.transitions, emissions.dtype)
        self.expect_shape(self.transitions, (emissions.shape[-1] + extra_rows, emissions.shape[-1]))
        if not self.tags:
            raise self.error(f"{self.label(emissions)} has no tags")

    def decode(self, emissions: Array) -> tuple[Array, Array]:
        """The tag of each row, 0 in padding, and the score of each sequence that is not empty."""
        emissions, (starts, lengths) = emissions.reshape(-1, self.tags), self.batch.spans(self)
        moves, boundaries = self.transitions.array[-self.tags :], self.transitions.array[list(self.boundary_rows())]
        start, stop = boundaries if len(boundaries) else (0, 0)
        scores, path = emissions + start, np.zeros(len(emissions), np.int64)
        steps = [starts[lengths > step] + step for step in range(1, lengths.max(initial=0))]
        for rows in steps:
            scores[rows] = _ranked(scores[rows - 1, :, None] + moves).max(1) + emissions[rows]
        lasts = (starts + lengths - 1)[lengths > 0]
        path[lasts] = _ranked(scores[lasts] + stop).argmax(1)
        for rows in reversed(steps):
            path[rows - 1] = _ranked(scores[rows - 1] + moves.T[path[rows]]).argmax(1)
        return path, _ranked(scores[lasts] + stop).max(1)

    def emit(self, tape: TapeBuilder, emissions: View, path: View, best: View | None) -> None:
        table = tape.dense(self.transitions)
        moves = table.sliced(0, table.shape[0] - self.tags, self.tags)
        start, stop, *_ = *(table.sliced(0, row, 1) for row in self.boundary_rows()), None, None
        scores = tape.new(emissions.shape)
        tape.call(
            "viterbi",
            (tape.dense(emissions), moves, start, stop, scores, path, best, *self.batch.operands(tape)),
            (*self.batch.words(), self.tags),
            work=path.nbytes // path.itemsize * self.tags**2 * _WORK_PER_TRANSITION,
            failure=self.batch.range_message(self),
        )


@register("crf_decoding")
class CrfDecoding(Viterbi):
    """Emission has a LoD, or is padded and comes with Length. Given Label, it says where the path agrees with that."""

    emissions = fields.input("Emission")
    labels = fields.optional_input("Label")
    lengths = fields.optional_input("Length")
    path = fields.output("ViterbiPath")

    def boundary_rows(self) -> tuple[int, ...]:
        return 0, 1

    def check_shape(self) -> None:
        shape = self.emissions.shape
        self.check_scores(self.emissions, 2 if self.lengths is None else 3, extra_rows=2)
        if self.lengths is None:
            self.batch = Batch.cut_at(self.expect_lod(self.emissions))
        else:
            self.batch = Batch.padded(self, shape[0], shape[1], self.lengths)
        self.expect_dtype(self.labels, *dtypes.INDICES)
        self.expect_size(self.labels, self.emissions.size // self.tags)

    def infer_shape_impl(self) -> None:
        shape = (self.emissions.shape[0], 1) if self.lengths is None else self.emissions.shape[:2]
        self.path.describe(shape, dtypes.INT64, self.emissions.lod)

    def reference(self) -> None:
        path, _ = self.decode(self.emissions.array)
        if self.labels is not None:
            rows = ranges(*self.batch.spans(self))
            path[rows] = path[rows] == self.labels.array.ravel()[rows]
        self.path.store(path.reshape(self.path.shape))


@native_kernel("viterbi", CrfDecoding, rules_out=lambda op: None if op.labels is None else "it has labels")
def crf_decoding(op: CrfDecoding, tape: TapeBuilder) -> str | None:
    op.emit(tape, tape.view(op.emissions), tape.output(op.path), None)
    return None


@register("viterbi_decode")
class ViterbiDecode(Viterbi):
    """Path is as long as the longest sequence. With `include_bos_eos_tag`, the last two tags are stop and start."""

    emissions = fields.input("Input")
    lengths = fields.input("Length", decides_shape=True)
    path = fields.output("Path")
    best = fields.output("Scores")
    has_boundaries = fields.flag(True, name="include_bos_eos_tag")

    def boundary_rows(self) -> tuple[int, ...]:
        return (self.tags - 1, self.tags - 2) if self.has_boundaries else ()

    def check_shape(self) -> None:
        self.check_scores(self.emissions, 3, extra_rows=0)
        if not self.emissions.shape[1] or (self.has_boundaries and self.tags < 2):
            raise self.error(f"{self.label(self.emissions)} must have a step, and room for any start and stop tags")

    def infer_shape_impl(self) -> None:
        count, steps, _ = self.emissions.shape
        longest = int(Batch.padded(self, count, steps, self.lengths).spans(self)[1].max(initial=0))
        self.batch = Batch.padded(self, count, longest, self.lengths)
        self.path.describe((count, longest), dtypes.INT64)
        self.best.describe((count,), self.emissions.dtype)

    def reference(self) -> None:
        emissions = self.emissions.array
        path, found = self.decode(emissions[:, : self.path.shape[1]])
        # Paddle scores an empty sequence by its first row of padding.
        best = (emissions[:, 0] + (self.transitions.array[-1] if self.has_boundaries else 0)).max(1)
        best[self.lengths.array.ravel() > 0] = found
        self.path.store(path.reshape(self.path.shape))
        self.best.store(best)


@native_kernel("viterbi", ViterbiDecode)
def viterbi_decode(op: ViterbiDecode, tape: TapeBuilder) -> str | None:
    if not op.lengths.array.all():
        return "a sequence is empty"
    op.emit(tape, tape.view(op.emissions).sliced(1, 0, op.path.shape[1]), tape.output(op.path), tape.output(op.best))
    return None
