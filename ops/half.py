"""Kernels that round their operands to 16-bit floats, for the precisions bf16 and fp16. Results stay float32."""

from functools import partial

from lite.core import dtypes, native_kernel
from lite.planner import TapeBuilder
from lite.toolchain.instruction_sets import HALF_PRECISIONS

from .conv.conv2d import Conv2d, Ending, conv_kernel
from .conv.direct import geometry_of
from .conv.narrow import POINTWISE, emit_narrow, pack_filter, rows_as_image
from .linear.matmul import Product

# Shallower sums spend more on the conversion than they save. This also keeps a picture's pixels whole.
_MIN_CHANNELS = 8
# The kernel that skips zeros reads whole vectors, which must not run over from one tap into the next.
_SPARSE_CHANNELS = 32


def _conv_refusal(op: Conv2d, skips_zeros: bool = False) -> str | None:
    if not op.weights.is_weight:
        return "the filter is not a weight"
    if op.output_gate is not None:
        return "its output has a gate"
    if skips_zeros and op.weights.shape[1] % _SPARSE_CHANNELS:
        return f"its channels are no multiple of {_SPARSE_CHANNELS}"
    return None if op.weights.shape[1] >= _MIN_CHANNELS else f"it has fewer than {_MIN_CHANNELS} channels"


def _convolve(op: Conv2d, tape: TapeBuilder, precision: str, skips_zeros: bool = False) -> None:
    geometry, key = geometry_of(op), (op, precision, skips_zeros)
    if key not in tape.memo:
        tape.memo[key] = pack_filter(tape, op.weights.peek(), geometry, precision, skips_zeros)
    source, ending = op.input_image(tape, op.x), op.ending(tape)
    emit_narrow(tape, source, tape.memo[key], geometry, ending, tape.optional(op.input_gate))
    op.finish(tape, ending)


def _multiply(op: Product, tape: TapeBuilder, precision: str) -> str | None:
    if not op.is_fully_connected() or op.weights.dtype != dtypes.FLOAT32 or op.depth < _MIN_CHANNELS:
        return f"it is not rows of {_MIN_CHANNELS} or more times a matrix of weights"
    if op.residual is not None and op.residual.shape != op.result_shape:
        return "its residual is broadcast"
    columns, key = op.result_shape[-1], (op, precision)
    if key not in tape.memo:
        tape.memo[key] = pack_filter(tape, op.filters()[:, :, None, None], POINTWISE, precision)
    source = rows_as_image(tape, tape.view(op.x), op.depth)
    residual = rows_as_image(tape, tape.view(op.residual), columns) if op.residual else None
    out = rows_as_image(tape, tape.output(op.out), columns)
    emit_narrow(
        tape, source, tape.memo[key], POINTWISE, Ending(out, residual, tape.optional(op.bias), op.activation_words)
    )
    return None


for _precision in HALF_PRECISIONS:
    conv_kernel(_precision, _conv_refusal, takes_gates=True, arithmetic=_precision)(
        partial(_convolve, precision=_precision)
    )
    native_kernel(_precision, Product, arithmetic=_precision)(partial(_multiply, precision=_precision))
conv_kernel("bf16_sparse", partial(_conv_refusal, skips_zeros=True), takes_gates=True, arithmetic="bf16")(
    partial(_convolve, precision="bf16", skips_zeros=True)
)
