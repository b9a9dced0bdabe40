"""Convolution with one filter for each channel."""

from lite.core import Array, native_kernel
from lite.planner import TapeBuilder, Window
from lite.planner.builder import WORK_PER_ELEMENT

from ..gemm import round_up
from .conv2d import Conv2d


@native_kernel("depthwise", Conv2d, layout="channels last")
def depthwise(op: Conv2d, tape: TapeBuilder) -> str | None:
    shape = op.weights.shape
    if shape[1] != 1 or shape[0] != op.groups:
        return "it has more than one filter or channel in a group"
    if refusal := op.native_refusal():
        return refusal
    channels, _, kernel_height, kernel_width = shape
    taps, padded = kernel_height * kernel_width, round_up(channels, tape.instruction_set.lanes)

    def pack(data: Array, packed: Array) -> None:
        packed.reshape(taps, padded)[:, :channels] = data.reshape(channels, taps).T

    def unpack(packed: Array) -> Array:
        return packed.reshape(taps, padded)[:, :channels].T.reshape(shape)

    weights = tape.packed(op.weights, "depthwise", taps * padded, pack, unpack)
    source, ending = op.input_image(tape, op.x), op.ending(tape, takes_residual=False)
    batch, _, height, width = ending.out.shape
    outputs = batch * height * width * channels
    tape.stage(
        "depthwise",
        (ending.out, source, None, weights, ending.bias),
        Window((kernel_height - 1) * op.dilations[0] + 1, op.strides[0], op.pads[0][0]),
        (kernel_height, kernel_width, op.strides[1], op.pads[1][0], *op.dilations, *ending.activation),
        work=outputs * (taps + WORK_PER_ELEMENT),
        multiply_adds=outputs * taps,
        scratch=8 * kernel_height,
        weight_bytes=taps * padded * 4,
        channel_slices=-(-channels // 16),
    )
    op.finish(tape, ending)
    return None
