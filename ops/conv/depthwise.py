"""Convolution with one filter for each channel."""

from lite.core import Array
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import WORK_PER_ELEMENT

from ..gemm import round_up
from .conv2d import Conv2d, conv_kernel


def _refusal(op: Conv2d) -> str | None:
    return None if op.weights.shape[:2] == (op.groups, 1) else "it is not one filter for each channel"


def _pack(op: Conv2d, tape: TapeBuilder) -> View:
    channels, _, height, width = shape = op.weights.shape
    taps, padded = height * width, round_up(channels, tape.instruction_set.lanes)

    def pack(data: Array, packed: Array) -> None:
        packed.reshape(taps, padded)[:, :channels] = data.reshape(channels, taps).T

    def unpack(packed: Array) -> Array:
        return packed.reshape(taps, padded)[:, :channels].T.reshape(shape)

    return tape.packed(op.weights, "depthwise", taps * padded, pack, unpack)


@conv_kernel("depthwise", _refusal)
def depthwise(op: Conv2d, tape: TapeBuilder) -> None:
    _, _, kernel_height, kernel_width = op.weights.shape
    weights = op.weights.packed.get("depthwise") or _pack(op, tape)
    source, ending = op.input_image(tape, op.x), op.ending(tape, takes_residual=False)
    batch, channels, height, width = ending.out.shape
    outputs, taps = batch * height * width * channels, kernel_height * kernel_width
    tape.stage(
        "depthwise",
        (ending.out, source, None, weights, ending.bias),
        Window((kernel_height - 1) * op.dilations[0] + 1, op.strides[0], op.pads[0][0]),
        (kernel_height, kernel_width, op.strides[1], op.pads[1][0], *op.dilations, *ending.activation),
        work=outputs * (taps + WORK_PER_ELEMENT),
        multiply_adds=outputs * taps,
        scratch=8 * kernel_height,
        weight_bytes=taps * channels * 4,
        channel_slices=-(-channels // 16),
    )
    op.finish(tape, ending)
