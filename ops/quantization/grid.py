"""What quantising and dequantising share: scales, the range of the codes, and the binding to C."""

import numpy as np

from lite.core import Array, Op, Tensor, UnsupportedOpError, dtypes, fields
from lite.planner import TapeBuilder, Window, real_word
from lite.planner.builder import WORK_PER_ELEMENT

from ..elementwise.native import elementwise_images

# Paddle 3 names its two 8-bit float formats by their largest values.
_FLOAT8_LIMITS = (448, 57344)


def largest_code_of(bits: int) -> int:
    return (1 << (bits - 1)) - 1


def along(values: Array, axis: int | None, rank: int) -> Array:
    """Scales shaped to broadcast along an axis. With no axis there is one scale."""
    return values.reshape(()) if axis is None else values.reshape(-1, *[1] * (rank - 1 - axis))


class Scaled(Op):
    """An op that maps each value of X by one scale, or by one for each channel."""

    x = fields.input("X")
    out = fields.output("Out")

    def channel_axis(self) -> int | None:
        """The axis along which the scale varies."""
        return None

    def scale_count(self) -> int:
        axis = self.channel_axis()
        return 1 if axis is None else self.x.shape[axis]

    def check_scale(self, scale: Tensor) -> None:
        self.expect_dtype(scale, *dtypes.FLOATS)
        self.expect_size(scale, self.scale_count())


class Linear(Scaled):
    """What quantize_linear and dequantize_linear share. Paddle's kernels read neither ZeroPoint nor qmin."""

    out = fields.output("Y")
    quant_axis = fields.integer(0, low=-1)
    bit_length = fields.integer(8, low=1, high=16)
    qmax = fields.integer(0, low=0, high=65535)
    """Paddle 3 takes the largest code from here. Older files have only `bit_length`."""
    round_type = fields.integer(0, low=0, high=1)
    only_observer = fields.flag(False)
    ignored_attrs = ("moving_rate", "qmin")
    ignored_inputs = ("ZeroPoint", "InAccum", "InState")
    unused_outputs = ("OutAccum", "OutScale", "OutState")

    def channel_axis(self) -> int | None:
        return None if self.quant_axis < 0 else self.axis_of(self.quant_axis, self.x.rank)

    def largest_code(self) -> int:
        if self.qmax in _FLOAT8_LIMITS:
            raise UnsupportedOpError(f"{self}: qmax {self.qmax} asks for 8-bit floats, but only integers are supported")
        return self.qmax or largest_code_of(self.bit_length)

    def identity_of(self) -> Tensor | None:
        return self.x if self.only_observer else None


def constant_scale(scale: Tensor | None) -> float | None:
    """A float32 scale for the whole tensor, if it is known at load."""
    if scale is None or not scale.is_weight or scale.size != 1 or scale.dtype != dtypes.FLOAT32:
        return None
    return float(scale.array.item())


def emit_quantize(
    tape: TapeBuilder,
    op: Scaled,
    rounding: tuple[float, float, float, int] | None,
    restoring: tuple[float, float] | None,
) -> None:
    """`rounding` is (factor, lowest code, highest code, round_type), and `restoring` is (scale, largest code)."""
    factor, low, high, round_type = rounding or (1, 0, 0, 0)
    reals = (factor, low, high, np.inf if round_type == 0 else 0.5, *(restoring or (1, 1)))
    out, source = elementwise_images(tape, op.out, [tape.view(op.x)])
    if source.strides[1] == 0 and source.shape[1] > 1:  # a broadcast view
        source = tape.copied_image(source)
    tape.stage(
        "quantize",
        (out, source, None),
        Window(),
        (rounding is not None, restoring is not None, *map(real_word, reals)),
        work=op.x.size * WORK_PER_ELEMENT,
        channel_slices=-(-out.shape[1] // 16),
    )
