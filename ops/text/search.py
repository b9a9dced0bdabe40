"""Paddle-Lite's search ops, which pad a batch of sequences to one length, work on it, and take the padding off."""

from itertools import pairwise

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..epilogue import NO_ACTIVATION_WORDS
from ..linear.native import emit_linear
from ..softmax import Softmax


def equal_sequences(op: Op, tensor: Tensor) -> tuple[int, int]:
    """The number of sequences at LoD level 0, and the length that all of them must have."""
    offsets = op.expect_lod(tensor, 0)
    for index, (begin, end) in enumerate(pairwise(offsets)):
        if end - begin != offsets[1]:
            raise op.error(
                f"the sequences of {op.label(tensor)} must all be {offsets[1]} long like the first, "
                f"but sequence {index} is {end - begin} long"
            )
    return len(offsets) - 1, offsets[1]


def even_offsets(count: int, length: int) -> tuple[int, ...]:
    return tuple(index * length for index in range(count + 1))


def rows_in(starts: tuple[int, ...], offsets: tuple[int, ...]) -> Array:
    """Where each row of the sequences `offsets` lies, if they begin at `starts` instead."""
    moves = np.subtract(starts[: len(offsets) - 1], offsets[:-1])
    rows: Array = np.arange(offsets[-1]) + np.repeat(moves, np.diff(offsets))
    return rows


@register("search_seq_fc")
class SearchSeqFc(Op):
    """Out = X W', plus b when `has_bias` is set."""

    x = fields.input("X")
    weights = fields.input("W")
    bias = fields.optional_input("b")
    out = fields.output("Out")
    out_size = fields.integer(low=1)
    has_bias = fields.flag(False)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_rank(self.weights, 2)
        self.expect_lod(self.x, 0)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.weights, self.x.dtype)
        if self.weights.shape != (self.out_size, self.x.shape[1]):
            raise self.error(
                f"{self.label(self.weights)} must have out_size ({self.out_size}) rows, "
                f"and as many columns as {self.label(self.x)}"
            )
        if self.has_bias:
            if self.bias is None:
                raise self.model_error("has_bias is set, but input b is missing")
            self.expect_shape(self.bias, (self.out_size,))
            self.expect_dtype(self.bias, self.x.dtype)

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.out_size), self.x.dtype, self.x.lod)

    def reference(self) -> None:
        result = self.x.array @ self.weights.array.T
        self.out.store(result + self.bias.array if self.has_bias and self.bias is not None else result)


@native_kernel("gemm", SearchSeqFc)
def search_seq_fc(op: SearchSeqFc, tape: TapeBuilder) -> str | None:
    ending = (None, tape.optional(op.bias if op.has_bias else None), NO_ACTIVATION_WORDS)
    emit_linear(tape, tape.output(op.out), tape.view(op.x), op.weights, op.x.shape[1], True, ending)
    return None


@register("search_group_padding")
class SearchGroupPadding(Op):
    """Pads sequences with zeros to the longest. Out_padding is `pad_id` in those rows; Out_new keeps the old LoD."""

    x = fields.input("X")
    padded = fields.output("Out_emb_padding")
    original = fields.output("Out_new")
    padding = fields.output("Out_padding")
    pad_id = fields.integer()

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_lod(self.x, 0)

    def infer_shape_impl(self) -> None:
        offsets = self.x.lod[0]
        even = even_offsets(len(offsets) - 1, max(end - begin for begin, end in pairwise(offsets)))
        self.padded.describe((even[-1], self.x.shape[1]), self.x.dtype, (even,))
        self.original.describe((offsets[-1], 1), self.x.dtype, (offsets,))
        self.padding.describe((even[-1], 1), self.x.dtype, (even,))

    def reference(self) -> None:
        rows = rows_in(self.padded.lod[0], self.x.lod[0])
        padded, padding = np.zeros(self.padded.shape, self.x.dtype), np.full(self.padding.shape, self.pad_id)
        padded[rows], padding[rows] = self.x.array, 0
        self.padded.store(padded)
        self.original.store(np.zeros(self.original.shape))
        self.padding.store(padding)


@register("search_seq_depadding")
class SearchSeqDepadding(Op):
    """Cuts each sequence of Pad back to its length in Src."""

    padded = fields.input("Pad")
    source = fields.input("Src", shape_only=True)
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_rank(self.padded, 2)
        have, want = (np.diff(self.expect_lod(tensor, 0)) for tensor in (self.padded, self.source))
        if len(have) % len(want) or (have[: len(want)] < want).any():
            raise self.error(f"Pad has sequences of lengths {have.tolist()}, which do not cover Src's {want.tolist()}")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.source.shape[0], self.padded.shape[1]), self.padded.dtype, self.source.lod[:1])

    def reference(self) -> None:
        self.out.store(self.padded.array[rows_in(self.padded.lod[0], self.source.lod[0])])


@register("search_aligned_mat_mul")
class SearchAlignedMatMul(Op):
    """Multiplies each sequence of X, as a matrix, by the same sequence of Y."""

    x = fields.input("X")
    y = fields.input("Y")
    out = fields.output("Out")
    transposes_x = fields.flag(False, name="transpose_X")
    transposes_y = fields.flag(False, name="transpose_Y")
    alpha = fields.real(1.0)
    unused_outputs = ("_a_addr", "_b_addr", "_c_addr")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        for tensor in self.inputs:
            self.expect_rank(tensor, 2)
            self.expect_dtype(tensor, self.x.dtype)

    def infer_shape_impl(self) -> None:
        self.stacks = [(*equal_sequences(self, tensor), tensor.shape[1]) for tensor in self.inputs]
        (count, *x), (y_count, *y) = self.stacks
        rows, depth = reversed(x) if self.transposes_x else x
        y_depth, columns = reversed(y) if self.transposes_y else y
        if count != y_count or depth != y_depth:
            raise self.error(f"cannot multiply {count} matrices of {rows}x{depth} by {y_count} of {y_depth}x{columns}")
        self.out.describe((count * rows, columns), self.x.dtype, (even_offsets(count, rows),))

    def reference(self) -> None:
        x, y = (tensor.array.reshape(shape) for tensor, shape in zip(self.inputs, self.stacks))
        product = (x.swapaxes(1, 2) if self.transposes_x else x) @ (y.swapaxes(1, 2) if self.transposes_y else y)
        self.out.store((product * self.alpha).reshape(self.out.shape))


@register("search_seq_softmax")
class SearchSeqSoftmax(Softmax):
    ignored_attrs = ("alg",)
    unused_outputs = ("Out_log",)
