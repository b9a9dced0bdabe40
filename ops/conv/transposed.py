"""Transposed convolution. In C, the outputs of each phase of the stride are a plain convolution of the input."""

from itertools import product
from math import gcd, prod
from typing import NamedTuple

import numpy as np

from lite.core import Array, blas, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..gemm import blocking, pack_matrices
from ..spatial import same_pads, zero_padded
from .conv2d import Convolution
from .direct import Geometry, emit_direct

# Each phase is a step of the tape.
_MAX_PHASES = 1024


@register("conv2d_transpose", "depthwise_conv2d_transpose")
class Conv2dTranspose(Convolution):
    """Filter is [channels, filters / groups, height, width]."""

    output_padding = fields.integers((), low=0)
    output_size = fields.integers((), low=1)

    def check_shape(self) -> None:
        self.check_operands()
        self.check_channels(self.weights.shape[0])
        if self.weights.shape[0] % self.groups:
            raise self.error(f"{self.label(self.weights)} must have a multiple of {self.groups} (groups) channels")

    def infer_shape_impl(self) -> None:
        batch, _, *sizes = self.shape_from_format(self.x.shape)
        _, filters, *kernel = self.weights.shape
        if self.padding_algorithm == "SAME":
            self.pads = same_pads(sizes, kernel, self.strides)
        least = [
            (size - 1) * stride + (taps - 1) * dilation + 1 - sum(pad)
            for size, taps, stride, dilation, pad in zip(sizes, kernel, self.strides, self.dilations, self.pads)
        ]
        if self.output_size:
            extras = [size - low for size, low in zip(self.per_axis(self.output_size, "output_size"), least)]
        else:
            extras = list(self.per_axis(self.output_padding or (0,), "output_padding"))
        shape = [size + extra for size, extra in zip(least, extras)]
        if any(not 0 <= extra < max(steps) for extra, *steps in zip(extras, self.strides, self.dilations)):
            raise self.error(f"an output of {shape} must be at least {least}, and exceed it by less than the stride")
        if min(*shape, *sizes) < 1:
            raise self.error(f"{self.label(self.x)} is too small for a kernel of {kernel} with padding {self.pads}")
        self.describe_result(self.shape_to_format((batch, filters * self.groups, *shape)), self.x, shares_lod=False)

    def reference(self) -> None:
        x = self.array_from_format(self.x.array)
        batch, channels, *sizes = x.shape
        _, filters, *out_sizes = self.shape_from_format(self.result_shape)
        kernel = self.weights.shape[2:]
        weights = self.weights.array.reshape(self.groups, channels // self.groups, -1, *kernel)
        pixels = x.reshape(batch, self.groups, channels // self.groups, prod(sizes))
        uncropped = zero_padded(self, np.zeros((batch, filters, *out_sizes), x.dtype), self.pads)
        for tap in np.ndindex(*kernel):
            factors = np.ascontiguousarray(weights[(..., *tap)].swapaxes(1, 2))
            uncropped[self.window(tap, sizes)] += blas.matmul(factors, pixels).reshape(batch, filters, *sizes)
        crop = (slice(None), slice(None), *(slice(pad[0], pad[0] + size) for pad, size in zip(self.pads, out_sizes)))
        self.store_result(self.array_to_format(uncropped[crop]))

    def channel_count(self) -> int | None:
        shape = self.weights.shape
        return shape[1] * self.groups if len(shape) == self.spatial_rank + 2 and shape[0] % self.groups == 0 else None

    def scaled_weights(self, scale: Array) -> Array:
        channels, filters, *kernel = shape = self.weights.shape
        grouped = self.weights.array.reshape(self.groups, channels // self.groups, filters, prod(kernel))
        scaled: Array = grouped * scale.reshape(self.groups, 1, filters, 1)
        return scaled.reshape(shape)


class _Phase(NamedTuple):
    """Along one axis, the outputs `start`, `start` + stride, ..., as a convolution at stride 1."""

    start: int
    length: int
    taps: tuple[int, ...]
    """The taps that reach them, in the order of the inputs that they read. There may be none."""
    dilation: int
    pad: int


def _phases(in_size: int, size: int, kernel: int, stride: int, dilation: int, pad: int) -> list[_Phase]:
    phases = []
    for start in range(min(stride, size)):
        taps = tuple(tap for tap in reversed(range(kernel)) if (start + pad - tap * dilation) % stride == 0)
        # With no taps it reads past the input, since even weights of zero would turn an infinity into NaN.
        first_input = (start + pad - taps[0] * dilation) // stride if taps else in_size
        count = -(-(size - start) // stride)
        phases.append(_Phase(start, count, taps, dilation // gcd(dilation, stride), -first_input))
    return phases


def _phase_weights(op: Conv2dTranspose, tape: TapeBuilder, rows: _Phase, columns: _Phase, panel: int) -> View:
    groups, (channels, filters, _, _) = op.groups, op.weights.shape
    shape = (groups, channels // groups * max(len(rows.taps), 1) * max(len(columns.taps), 1), filters)

    def as_matrices(data: Array) -> Array:
        if not rows.taps or not columns.taps:
            return np.zeros(shape, np.float32)
        kernel = len(rows.taps), len(columns.taps)
        taken = data[:, :, list(rows.taps)][:, :, :, list(columns.taps)]
        return taken.reshape(groups, -1, filters, *kernel).transpose(0, 3, 4, 1, 2).reshape(shape)

    return pack_matrices(tape, op.weights, (rows.taps, columns.taps), shape, panel, as_matrices, is_reversible=False)


@native_kernel("phases", Conv2dTranspose, layout="channels last")
def by_phases(op: Conv2dTranspose, tape: TapeBuilder) -> str | None:
    if op.spatial_rank != 2 or prod(op.strides) > _MAX_PHASES:
        return "it is not two-dimensional with a modest stride"
    if not op.weights.has_data:
        return "the filter is not a constant"
    source, ending = op.input_image(tape, op.x), op.ending(tape)
    by_axis = [
        _phases(in_size, size, kernel, stride, dilation, pad[0])
        for in_size, size, kernel, stride, dilation, pad in zip(
            source.shape[2:], ending.out.shape[2:], op.weights.shape[2:], op.strides, op.dilations, op.pads
        )
    ]

    def part(view: View, rows: _Phase, columns: _Phase) -> View:
        view = view.sliced(2, rows.start, rows.length, op.strides[0])
        return view.sliced(3, columns.start, columns.length, op.strides[1])

    for rows, columns in product(*by_axis):
        kernel = (max(len(rows.taps), 1), max(len(columns.taps), 1))
        geometry = Geometry(kernel, (1, 1), (rows.dilation, columns.dilation), rows.pad, columns.pad, op.groups)
        residual = ending.residual and part(ending.residual, rows, columns)
        phase_ending = ending._replace(out=part(ending.out, rows, columns), residual=residual)
        blocks = blocking(tape, source.shape[1] // op.groups * prod(kernel), op.weights.shape[1])
        weights = _phase_weights(op, tape, rows, columns, blocks.panel)
        emit_direct(tape, source, weights, blocks, geometry, phase_ending)
    op.finish(tape, ending)
    return None
