"""Pooling each sequence into one row."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, register


@register("sequence_pool")
class SequencePool(Op):
    """Pools the last level of the LoD, and keeps the levels above it. An empty sequence gives `pad_value`."""

    x = fields.input("X")
    out = fields.output("Out")
    pooltype = fields.text("AVERAGE", ("AVERAGE", "SUM", "SQRT", "MAX", "MIN", "FIRST", "LAST"))
    pad_value = fields.real(0.0)
    unused_outputs = ("MaxIndex",)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_lod(self.x)

    def infer_shape_impl(self) -> None:
        self.out.describe((len(self.x.lod[-1]) - 1, *self.x.shape[1:]), self.x.dtype, self.x.lod[:-1])

    def _pool(self, starts: Array, lengths: Array) -> Array:
        x, kind = self.x.array, self.pooltype
        if kind in ("FIRST", "LAST"):
            return x.take(starts if kind == "FIRST" else starts + lengths - 1, 0)
        if kind in ("MAX", "MIN"):
            return (np.maximum if kind == "MAX" else np.minimum).reduceat(x, starts)
        divisors = lengths ** {"SUM": 0, "SQRT": 0.5, "AVERAGE": 1}[kind]
        pooled: Array = np.add.reduceat(x, starts) / divisors.reshape(-1, *[1] * (x.ndim - 1))
        return pooled

    def reference(self) -> None:
        offsets = np.array(self.x.lod[-1])
        lengths = np.diff(offsets)
        result = np.full(self.out.shape, self.pad_value, self.out.dtype)
        if lengths.any():
            result[lengths > 0] = self._pool(offsets[:-1][lengths > 0], lengths[lengths > 0])
        self.out.store(result)
