"""Scaled dot-product attention as one op, which a rewrite makes from the ops that spell it out."""

from math import prod

from lite.core import Op, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, real_word

from ..epilogue import broadcast_shapes
from ..gemm import blocking, round_up
from ..softmax import softmax
from .native import NO_MATRICES, as_stack

_SOFTMAX_WORK = 30


@register("lite_attention")
class Attention(Op):
    """softmax(scale * Q K' + Mask) V, over the last two axes. With `keys_are_columns`, K is transposed already."""

    query = fields.input("Q")
    key = fields.input("K")
    value = fields.input("V")
    mask = fields.optional_input("Mask")
    out = fields.output("Out")
    scale = fields.real(1.0)
    keys_are_columns = fields.flag(False)

    def check_shape(self) -> None:
        self.expect_dtype(self.query, *dtypes.FLOATS)
        for tensor in (self.query, self.key, self.value):
            self.expect_min_rank(tensor, 2)
        for tensor in self.inputs:
            self.expect_dtype(tensor, self.query.dtype)

    def infer_shape_impl(self) -> None:
        query, key, value = self.query.shape, self.key.shape, self.value.shape
        keys, key_size = (key[-1], key[-2]) if self.keys_are_columns else key[-2:]
        scores = (*broadcast_shapes(self, query[:-2], key[:-2]), query[-2], keys)
        if self.mask is not None:
            scores = broadcast_shapes(self, scores, self.mask.shape)
        if key_size != query[-1] or scores[-1] != value[-2]:
            raise self.error(f"the queries, keys and values do not fit each other: {self.inputs}")
        self.out.describe((*broadcast_shapes(self, scores[:-2], value[:-2]), scores[-2], value[-1]), self.query.dtype)

    def reference(self) -> None:
        self.expect_room(*self.out.shape[:-1], self.value.shape[-2])
        key = self.key.array
        scores = blas.matmul(self.query.array, key if self.keys_are_columns else key.swapaxes(-1, -2)) * self.scale
        self.out.store(
            blas.matmul(softmax(scores if self.mask is None else scores + self.mask.array, -1), self.value.array)
        )


@native_kernel("fused", Attention)
def attention(op: Attention, tape: TapeBuilder) -> str | None:
    *batch, queries, value_size = op.out.shape
    keys, key_size, rank = op.value.shape[-2], op.query.shape[-1], op.out.rank
    key = tape.view(op.key)
    if op.keys_are_columns:
        key = key.permuted((*range(op.key.rank - 2), op.key.rank - 1, op.key.rank - 2))
    # Heads side by side within each query: the transpose and reshape that usually follow then move nothing.
    out = tape.output(op.out, (0, 2, 1, 3) if rank == 4 else None)
    stacks = (
        as_stack(tape, out, op.out.shape),
        as_stack(tape, tape.view(op.query), (*batch, queries, key_size)),
        as_stack(tape, key, (*batch, keys, key_size), dense_rows=False),
        as_stack(tape, tape.view(op.value), (*batch, keys, value_size), dense_rows=False),
        as_stack(tape, tape.view(op.mask), (*batch, queries, keys)) if op.mask else None,
    )
    lanes = tape.instruction_set.lanes
    score_stride = round_up(keys, lanes)
    block = max(tape.tuning["attention_bytes"] // (score_stride * 4) // 24, 1) * 24
    scores = prod(batch) * queries * keys
    tape.call(
        "attention",
        stacks,
        (
            *(stride for stack in stacks for stride in (stack.strides if stack else NO_MATRICES)),
            *(prod(batch), stacks[0].shape[1], queries, keys, key_size, value_size, real_word(op.scale)),
            *blocking(tape, key_size, keys)._replace(row_block=block),
            *blocking(tape, keys, value_size),
        ),
        work=scores * (key_size + value_size + _SOFTMAX_WORK),
        multiply_adds=scores * (key_size + value_size),
        scratch=4 * ((key_size + block) * score_stride + keys * round_up(value_size, lanes)),
    )
    return None
