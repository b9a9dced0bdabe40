"""Masking the attention that would go to padding."""

import numpy as np

from lite.core import Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, real_word

from .search import equal_sequences


@register("attention_padding_mask", "search_attention_padding_mask")
class AttentionPaddingMask(Op):
    """X holds blocks of L x L scores, and Y sequences of L ids; block i belongs to sequence i % (their count).

    pad_begin is where each sequence's trailing run of `pad_id` starts. Columns from there on become `mask`.
    """

    x = fields.input("X")
    y = fields.input("Y")
    out = fields.output("Out")
    pad_begin = fields.output("pad_begin")
    pad_id = fields.integer(low=-(2**31), high=2**31 - 1)
    mask = fields.real()

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_dtype(self.y, *dtypes.NUMBERS)
        width = self.x.shape[1]
        for tensor in (self.x, self.y):
            _, length = equal_sequences(self, tensor)
            if length == 0:
                raise self.error(f"{self.label(tensor)} is an empty batch")
            if length != width:
                raise self.error(
                    f"the sequences of {self.label(tensor)} must be as long as X is wide, {width}, not {length}"
                )
        if self.y.size != self.y.shape[0]:
            raise self.error(f"{self.label(self.y)} must hold one id in each row")
        if self.x.shape[0] % self.y.shape[0]:
            blocks, sequences = self.x.shape[0] // width, self.y.shape[0] // width
            raise self.error(f"X has {blocks} blocks, which must be a multiple of Y's {sequences} sequences")

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)
        self.pad_begin.describe((len(self.y.lod[0]) - 1,), dtypes.INT32)

    def reference(self) -> None:
        length = self.x.shape[1]
        is_padding = np.trunc(self.y.array.astype(np.float64)).reshape(-1, length) == self.pad_id
        is_trailing = np.logical_and.accumulate(is_padding[:, ::-1], axis=1)[:, ::-1]
        self.pad_begin.store(length - is_trailing.sum(1))
        scores = self.x.array.reshape(-1, len(is_trailing), length, length)
        self.out.store(np.where(is_trailing[:, None], scores.dtype.type(self.mask), scores).reshape(self.out.shape))


@native_kernel("mask", AttentionPaddingMask)
def padding_mask(op: AttentionPaddingMask, tape: TapeBuilder) -> str | None:
    if op.y.dtype != dtypes.FLOAT32:
        return f"its ids are {op.y.dtype}"
    rows, length = op.x.shape
    tape.call(
        "padding_mask",
        (tape.dense(op.x), tape.dense(op.y), tape.output(op.out), tape.output(op.pad_begin)),
        (rows // length, op.pad_begin.size, length, op.pad_id, real_word(op.mask)),
    )
    return None
