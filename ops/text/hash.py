"""Hashing rows of ids into buckets."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

_P1, _P2, _P3, _P4, _P5 = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5], np.uint64
)[:, None]
_WORK_PER_HASH, _WORK_PER_BYTE = 200, 8


def _rotate(x: Array, bits: int) -> Array:
    rotated: Array = x << np.uint64(bits) | x >> np.uint64(64 - bits)
    return rotated


def _absorb(state: Array, word: Array) -> Array:
    absorbed: Array = _rotate(state + word * _P2, 31) * _P1
    return absorbed


def xxh64(rows: Array, seeds: Array) -> Array:
    """XXH64 of the little-endian bytes of each row of an int32 or int64 matrix, under each seed: [rows, seeds]."""
    size = rows.shape[1] * rows.itemsize
    halves = np.ascontiguousarray(rows).reshape(-1).view(np.uint32).reshape(len(rows), size // 4).astype(np.uint64)
    words = [halves[:, i, None] | halves[:, i + 1, None] << np.uint64(32) for i in range(0, size // 8 * 2, 2)]
    seeds = np.broadcast_to(seeds.astype(np.uint64), (len(rows), len(seeds)))
    zero, striped = np.zeros(1, np.uint64), size // 32 * 4
    h = seeds + _P5
    if striped:
        lanes = [seeds + _P1 + _P2, seeds + _P2, seeds, seeds - _P1]
        for index, word in enumerate(words[:striped]):
            lanes[index % 4] = _absorb(lanes[index % 4], word)
        h = _rotate(lanes[0], 1) + _rotate(lanes[1], 7) + _rotate(lanes[2], 12) + _rotate(lanes[3], 18)
        for lane in lanes:
            h = (h ^ _absorb(zero, lane)) * _P1 + _P4
    h = h + np.uint64(size)
    for word in words[striped:]:
        h = _rotate(h ^ _absorb(zero, word), 27) * _P1 + _P4
    if size % 8:
        h = _rotate(h ^ halves[:, -1:] * _P1, 23) * _P2 + _P3
    h = (h ^ h >> np.uint64(33)) * _P2
    h = (h ^ h >> np.uint64(29)) * _P3
    result: Array = h ^ h >> np.uint64(32)
    return result


@register("hash")
class Hash(Op):
    """Out[i, s, 0] = XXH64(row i of X, seed s) % mod_by."""

    x = fields.input("X")
    out = fields.output("Out")
    num_hash = fields.integer(1, low=1)
    mod_by = fields.integer(100000, low=1)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_dtype(self.x, *dtypes.INDICES)

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.num_hash, 1), self.x.dtype, self.x.lod)

    def reference(self) -> None:
        self.out.store((xxh64(self.x.array, np.arange(self.num_hash)) % np.uint64(self.mod_by))[:, :, None])


@native_kernel("xxh64", Hash, dtypes=dtypes.INDICES)
def hash_rows(op: Hash, tape: TapeBuilder) -> str | None:
    (rows, width), itemsize = op.x.shape, op.x.dtype.itemsize
    tape.call(
        "hash",
        (tape.dense(op.x), tape.output(op.out)),
        (rows, width * itemsize, itemsize, op.num_hash, op.mod_by),
        work=rows * op.num_hash * (_WORK_PER_HASH + width * itemsize * _WORK_PER_BYTE),
    )
    return None
