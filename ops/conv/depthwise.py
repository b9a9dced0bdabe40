"""Convolution with one filter for each channel, or with groups so small that several fit in a vector."""

from functools import partial

import numpy as np

from lite.core import Array
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import WORK_PER_ELEMENT

from ..gemm import round_up
from .conv2d import Conv2d, conv_kernel

_CHANNELS_AT_ONCE = 16  # as threads share them


def _refusal(op: Conv2d) -> str | None:
    return None if op.weights.shape[:2] == (op.groups, 1) else "it is not one filter for each channel"


def _group_refusal(op: Conv2d) -> str | None:
    filters, size, _, width = op.weights.shape
    if size not in (2, 4, 8, 16) or filters != size * op.groups or filters % _CHANNELS_AT_ONCE:
        return "it is not groups of 2, 4, 8 or 16 channels and as many filters, in whole vectors"
    is_plain = width == 3 and op.strides[1] <= 2 and op.dilations[1] == 1 and max(op.pads[1]) <= 1
    return None if is_plain else "it is not a plain kernel 3 wide"


def _pack(op: Conv2d, tape: TapeBuilder) -> View:
    channels, size, height, width = op.weights.shape
    padded = round_up(channels, tape.instruction_set.lanes)

    def by_turn(data: Array) -> Array:
        """Its own inverse."""
        if size == 1:
            return data
        turns = np.arange(channels)[:, None] % size ^ np.arange(size)
        return np.take_along_axis(data, turns[:, :, None, None], 1)

    def as_filters(packed: Array) -> Array:
        return packed.reshape(height, size, width, padded)[..., :channels].transpose(3, 1, 0, 2)

    def pack(data: Array, packed: Array) -> None:
        as_filters(packed)[...] = by_turn(data)

    def unpack(packed: Array) -> Array:
        return by_turn(as_filters(packed)).copy()

    return tape.packed(op.weights, "depthwise", size * height * width * padded, pack, unpack)


def _emit(op: Conv2d, tape: TapeBuilder, kernel: str) -> str | None:
    _, size, kernel_height, kernel_width = op.weights.shape
    if size > 1 and tape.instruction_set.lanes < max(size, 8):
        return "the vectors are too short"
    weights = op.weights.packed.get("depthwise") or _pack(op, tape)
    source, ending = op.input_image(tape, op.x), op.ending(tape, takes_residual=False)
    batch, channels, height, width = ending.out.shape
    outputs, depth = batch * height * width * channels, size * kernel_height * kernel_width
    tape.stage(
        kernel,
        (ending.out, source, None, weights, ending.bias),
        Window((kernel_height - 1) * op.dilations[0] + 1, op.strides[0], op.pads[0][0]),
        (kernel_height, kernel_width, op.strides[1], op.pads[1][0], *op.dilations, size, *ending.activation),
        work=outputs * (depth + WORK_PER_ELEMENT),
        multiply_adds=outputs * depth,
        scratch=8 * kernel_height * size,
        weight_bytes=depth * channels * 4,
        channel_slices=-(-channels // _CHANNELS_AT_ONCE),
    )
    op.finish(tape, ending)
    return None


conv_kernel("depthwise", _refusal)(partial(_emit, kernel="depthwise"))
conv_kernel("narrow_groups", _group_refusal)(partial(_emit, kernel="narrow_groups"))
