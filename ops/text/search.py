"""Paddle-Lite's search ops, which pad a batch of sequences to one length, work on it, and take the padding off."""

from itertools import pairwise

import numpy as np

from lite.core import Array, Op, Tensor, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..elementwise.native import emit_elementwise
from ..epilogue import NO_ACTIVATION_WORDS, Activation
from ..gemm import blocking
from ..linear.native import emit_linear, emit_product
from ..sequence.batch import even_offsets, expect_same_batch, ranges
from ..sequence.rows import ZERO_ROW, RowGather, padded_rows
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


class SearchLinear(Op):
    """Out = X W', plus any bias."""

    x = fields.input("X")
    weights = fields.input("W")
    bias = fields.optional_input("b")
    out = fields.output("Out")
    out_size = fields.integer(low=1)

    def used_bias(self) -> Tensor | None:
        return self.bias

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_rank(self.weights, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.weights, self.x.dtype)
        if self.weights.shape != (self.out_size, self.x.shape[1]):
            raise self.error(
                f"{self.label(self.weights)} must have out_size ({self.out_size}) rows, "
                f"and as many columns as {self.label(self.x)}"
            )
        self.expect_shape(self.used_bias(), (self.out_size,))
        self.expect_dtype(self.used_bias(), self.x.dtype)

    def reference(self) -> None:
        result, bias = blas.matmul(self.x.array, self.weights.array.T), self.used_bias()
        self.out.store(result if bias is None else result + bias.array)


@native_kernel("gemm", SearchLinear)
def search_linear(op: SearchLinear, tape: TapeBuilder) -> str | None:
    ending = (None, tape.optional(op.used_bias()), NO_ACTIVATION_WORDS)
    emit_linear(tape, tape.output(op.out), tape.view(op.x), op.weights, op.x.shape[1], True, ending)
    return None


@register("search_fc")
class SearchFc(SearchLinear):
    """It drops the LoD."""

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.out_size), self.x.dtype)


@register("search_seq_fc")
class SearchSeqFc(SearchLinear):
    """It needs a LoD and keeps it, and adds b only when `has_bias` is set."""

    has_bias = fields.flag(False)

    def used_bias(self) -> Tensor | None:
        return self.bias if self.has_bias else None

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_lod(self.x, 0)
        if self.has_bias and self.bias is None:
            raise self.model_error("has_bias is set, but input b is missing")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.out_size), self.x.dtype, self.x.lod)


@register("search_group_padding")
class SearchGroupPadding(RowGather):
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

    def rows(self) -> Array:
        return padded_rows(self.x.lod[0], self.padded.lod[0][1], ZERO_ROW)

    def known_outputs(self) -> list[tuple[Tensor, Array]]:
        padding = np.where(self.rows().reshape(-1, 1) == ZERO_ROW, self.pad_id, 0)
        return [(self.original, np.zeros(self.original.shape)), (self.padding, padding)]


@register("search_seq_depadding")
class SearchSeqDepadding(RowGather):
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

    def rows(self) -> Array:
        lengths = np.diff(self.source.lod[0])
        return ranges(self.padded.lod[0][: len(lengths)], lengths)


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
        product = blas.matmul(
            x.swapaxes(1, 2) if self.transposes_x else x, y.swapaxes(1, 2) if self.transposes_y else y
        )
        self.out.store((product * self.alpha).reshape(self.out.shape))


@native_kernel("gemm", SearchAlignedMatMul)
def search_aligned_mat_mul(op: SearchAlignedMatMul, tape: TapeBuilder) -> str | None:
    x, y = (tape.dense(tensor).split_as((1, *shape)) for tensor, shape in zip((op.x, op.y), op.stacks))
    x = tape.dense(x.permuted((0, 1, 3, 2))) if op.transposes_x else x
    y = y.permuted((0, 1, 3, 2)) if op.transposes_y else y
    out = tape.output(op.out).split_as((*x.shape[:3], y.shape[3]))
    scaling = Activation().followed_by(op.alpha, 0).words()
    emit_product(tape, out, x, y, False, blocking(tape, *y.shape[2:]), (None, None, scaling))
    return None


@register("sequence_arithmetic", "search_seq_arithmetic")
class SequenceArithmetic(Op):
    """Adds, subtracts or multiplies (`op_type` 1, 2 or 3) each pair of sequences. Where Y's has ended, X's is kept."""

    x = fields.input("X")
    y = fields.input("Y")
    out = fields.output("Out")
    operation = fields.integer(1, name="op_type", low=1, high=3)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.y, self.x.dtype)
        expect_same_batch(self, self.inputs, 0)
        self.expect_shape(self.y, (self.y.shape[0], *self.x.shape[1:]))

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        shared = np.minimum(np.diff(self.x.lod[0]), np.diff(self.y.lod[0]))
        x_rows, y_rows = (ranges(tensor.lod[0][:-1], shared) for tensor in (self.x, self.y))
        result, operation = self.x.array.copy(), (np.add, np.subtract, np.multiply)[self.operation - 1]
        result[x_rows] = operation(result[x_rows], self.y.array[y_rows])
        self.out.store(result)


@native_kernel("elementwise", SequenceArithmetic)
def sequence_arithmetic(op: SequenceArithmetic, tape: TapeBuilder) -> str | None:
    if op.x.lod[0] != op.y.lod[0]:
        return "its sequences differ in length"
    operation = ("add", "sub", "mul")[op.operation - 1]
    emit_elementwise(tape, op.out, operation, tape.view(op.x), tape.view(op.y), NO_ACTIVATION_WORDS)
    return None


@register("search_seq_softmax")
class SearchSeqSoftmax(Softmax):
    ignored_attrs = ("alg",)
    unused_outputs = ("Out_log",)
