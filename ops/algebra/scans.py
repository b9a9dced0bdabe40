"""Running totals along an axis."""

import numpy as np

from lite.core import Op, dtypes, fields, register

_ACCUMULATORS: dict[str, np.ufunc] = {"cumsum": np.add, "cumprod": np.multiply, "logcumsumexp": np.logaddexp}


@register("cumsum", "logcumsumexp")
class Scan(Op):
    """With `exclusive`, each total leaves out the value at its own position."""

    x = fields.input("X")
    out = fields.output("Out")
    axis = fields.integer(-1)
    flatten = fields.flag(False)
    exclusive = fields.flag(False)
    reverse = fields.flag(False)

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *(dtypes.FLOATS if self.type == "logcumsumexp" else dtypes.NUMBERS))
        self.axis_of(self.axis, 1 if self.flatten else max(self.x.rank, 1))

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.size,) if self.flatten else self.x.shape, self.x.dtype, self.x.lod)

    def reference(self) -> None:
        accumulator, direction = _ACCUMULATORS[self.type], -1 if self.reverse else 1
        lines = self.x.array.reshape(self.out.shape or (1,)).swapaxes(self.axis, -1)[..., ::direction]
        totals = accumulator.accumulate(lines, -1, self.x.dtype)
        if self.exclusive:
            totals = np.roll(totals, 1, -1)
            totals[..., :1] = np.finfo(totals.dtype).min if self.type == "logcumsumexp" else accumulator.identity
        self.out.store(totals[..., ::direction].swapaxes(self.axis, -1).reshape(self.out.shape))


@register("cumprod")
class CumulativeProduct(Scan):
    axis = fields.integer(-1, name="dim")
