"""Counting values into equal bins."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

# In the order of the enum in kernels_c/kernels/histogram.c.
_TYPES = (dtypes.FLOAT32, dtypes.FLOAT64, dtypes.INT32, dtypes.INT64)
# C numbers the bins of float32 data in float32, which counts exactly up to here.
_MAX_NATIVE_BINS = 1 << 24
_MAX_BINS_WITH_SPARE_TALLIES = 1024


@register("histogram")
class Histogram(Op):
    """bin = min(trunc((x - low) * bins / (high - low)), bins - 1), computed in that order and in X's dtype.

    Equal bounds stand for the data's range, which widens by 1 each way if it is a point. Values outside the bounds,
    and NaN, are not counted. Integer arithmetic is exact: it never wraps round.
    """

    x = fields.input("X")
    out = fields.output("Out")
    bins = fields.integer(100, low=1)
    low = fields.integer(0, name="min")
    high = fields.integer(0, name="max")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *_TYPES)
        if self.high < self.low:
            raise self.model_error(f"attribute max is {self.high}, but must not be below min, which is {self.low}")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.bins,), dtypes.INT64, self.x.lod)

    def infinite_range_message(self) -> str:
        return f"{self.label(self.x)} holds an infinity, so its range cannot be cut into bins; set min and max"

    def _bins_of(self, x: Array) -> Array:
        number = int if x.dtype.kind == "i" else x.dtype.type
        low, high = number(self.low), number(self.high)
        if self.low == self.high:
            low, high = number(x.min()), number(x.max())
            if not np.isfinite([float(low), float(high)]).all():
                raise self.data_error(self.infinite_range_message())
            if low == high:
                low, high = low - number(1), high + number(1)
        if x.dtype.kind == "i":
            fits = max(abs(low), abs(high)) * 2 * self.bins < 2**63
            x = x.astype(np.int64 if fits else object)
        x = x[(x >= low) & (x <= high)]
        scaled = (x - low) * number(self.bins)
        # An overflow, or a range too narrow for the dtype, gives NaN; fmin sends that to the last bin.
        places = np.fmin(scaled / (high - low), self.bins - 1) if x.dtype.kind == "f" else scaled // (high - low)
        found: Array = np.minimum(places.astype(np.int64), self.bins - 1)
        return found

    def reference(self) -> None:
        x = self.x.array.ravel()
        x = x[~np.isnan(x)]
        self.out.store(np.bincount(self._bins_of(x), minlength=self.bins) if x.size else np.zeros(self.bins))


@native_kernel("histogram", Histogram, dtypes=_TYPES)
def histogram(op: Histogram, tape: TapeBuilder) -> str | None:
    if op.bins > _MAX_NATIVE_BINS:
        return f"it has more than {_MAX_NATIVE_BINS} bins"
    source = tape.view(op.x)
    tallies = 4 if op.bins <= _MAX_BINS_WITH_SPARE_TALLIES else 1
    tape.call(
        "histogram",
        (tape.dense(source.permuted(source.axis_order())), tape.output(op.out)),
        (op.x.size, _TYPES.index(op.x.dtype), op.bins, op.low, op.high, tallies),
        scratch=8 * tallies * (op.bins + 1),
        failure=op.infinite_range_message(),
    )
    return None
