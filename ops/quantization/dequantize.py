"""Ops that turn codes into values."""

from math import prod

import numpy as np

from lite.core import Array, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..affine import Affine, MaybeAffine, affine
from ..elementwise.native import emit_elementwise
from ..epilogue import NO_ACTIVATION_WORDS
from .grid import Linear, Scaled, along, constant_scale, emit_quantize, largest_code_of


class Dequantize(Scaled, MaybeAffine):
    """value = code * scale / largest, in that order and in the scale's dtype."""

    scale = fields.input("Scale")
    only_observer = False

    def largest_code(self) -> float:
        raise NotImplementedError

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.largest_code()
        if not self.only_observer:
            self.check_scale(self.scale)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype if self.only_observer else self.scale.dtype, self.x.lod)

    def reference(self) -> None:
        if self.only_observer:
            self.out.store(self.x.array)
            return
        wide = np.promote_types(self.scale.dtype, np.float32)
        scale = along(self.scale.array.astype(wide), self.channel_axis(), self.x.rank)
        self.out.store(self.x.array.astype(wide) * scale / wide.type(self.largest_code()))

    def as_affine(self, rank: int) -> Affine | None:
        scale = constant_scale(self.scale)
        if scale is None or self.only_observer or not self.largest_code():
            return None
        return affine(scale / self.largest_code(), 0, rank)


@register("fake_dequantize_max_abs", "dequantize_abs_max")
class DequantizeByRange(Dequantize):
    max_range = fields.real()

    def largest_code(self) -> float:
        return self.max_range


@register("dequantize_linear")
class DequantizeLinear(Linear, Dequantize):
    pass


@native_kernel("quantize", Dequantize)
def dequantize(op: Dequantize, tape: TapeBuilder) -> str | None:
    scale = constant_scale(op.scale)
    if op.only_observer:
        tape.alias(op.out, tape.view(op.x))
    elif scale is None:
        return "its scale is not one constant"
    else:
        emit_quantize(tape, op, None, (scale, op.largest_code()))
    return None


@register("fake_channel_wise_dequantize_max_abs")
class DequantizeByChannel(Scaled, MaybeAffine):
    """With one scale, X is a weight. With two, it is a product of codes, and the second is the activation's scale."""

    scales = fields.input_list("Scales")
    quant_bits = fields.integers((8,), low=1, high=16)
    quant_axis = fields.integer(0, low=0, high=1)
    x_num_col_dims = fields.integer(1, low=1)

    def channel_axis(self) -> int:
        return self.axis_of(self.quant_axis if len(self.scales) == 1 else self.x_num_col_dims, self.x.rank)

    def largest_code(self) -> int:
        return prod(map(largest_code_of, self.quant_bits[: len(self.scales)]))

    def check_shape(self) -> None:
        if len(self.scales) > min(2, len(self.quant_bits)):
            raise self.model_error(
                f"it takes one or two Scales, each with an entry in quant_bits, but has {len(self.scales)} "
                f"and quant_bits {list(self.quant_bits)}"
            )
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.check_scale(self.scales[0])
        for scale in self.scales[1:]:
            self.expect_dtype(scale, *dtypes.FLOATS)
            self.expect_size(scale, 1)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        values = self.x.array.astype(np.promote_types(self.x.dtype, np.float32))
        for scale, axis in zip(self.scales, (self.channel_axis(), None)):
            values *= along(scale.array, axis, values.ndim)
        self.out.store(values / values.dtype.type(self.largest_code()))

    def constant_factors(self) -> Array | None:
        """What it multiplies each channel by, if its scales are float32 constants."""
        if not all(scale.is_weight and scale.dtype == dtypes.FLOAT32 for scale in self.scales):
            return None
        factors = self.scales[0].array.astype(np.float64) * prod(scale.array.item() for scale in self.scales[1:])
        with np.errstate(all="ignore"):
            return np.asarray(factors / self.largest_code())

    def as_affine(self, rank: int) -> Affine | None:
        factors = self.constant_factors() if self.out.rank == rank else None  # its shapes have been checked
        return None if factors is None else affine(factors, 0, rank, self.channel_axis())


@native_kernel("elementwise", DequantizeByChannel)
def dequantize_channels(op: DequantizeByChannel, tape: TapeBuilder) -> str | None:
    factors = op.constant_factors()
    if factors is None:
        return "its scales are not float32 constants"
    with np.errstate(all="ignore"):
        factors = along(factors, op.channel_axis(), op.x.rank).astype(np.float32)
    emit_elementwise(tape, op.out, "mul", tape.view(op.x), tape.constant(factors), NO_ACTIVATION_WORDS)
    return None


@register("dequantize_log")
class DequantizeLog(Op):
    """The low seven bits of a code pick a magnitude from Dict, and the top bit is the sign."""

    x = fields.input("X")
    magnitudes = fields.input("Dict")
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, dtypes.INT8)
        self.expect_dtype(self.magnitudes, dtypes.FLOAT32)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, dtypes.FLOAT32, self.x.lod)

    def reference(self) -> None:
        codes = self.x.array
        places = codes & 127
        if places.size and int(places.max()) >= self.magnitudes.size:
            raise self.data_error(f"a code picks entry {places.max()}, which {self.label(self.magnitudes)} lacks")
        magnitudes = self.magnitudes.array.ravel()[places]
        self.out.store(np.where(codes < 0, -magnitudes, magnitudes))
