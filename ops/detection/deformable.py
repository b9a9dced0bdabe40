"""Convolution whose taps move by learnt offsets."""

from math import prod

import numpy as np

from lite.core import Array, blas, fields, native_kernel, register
from lite.planner import TapeBuilder, View
from lite.planner.builder import WORK_PER_ELEMENT

from ..conv.conv2d import Filtering
from ..gemm import blocking, pack_matrices
from ..linear.native import emit_product
from .sampling import bilinear


@register("deformable_conv", "deformable_conv_v1")
class DeformableConv(Filtering):
    """Each of `deformable_groups` sets of channels has, for each tap, a row and a column in Offset and a Mask."""

    offsets = fields.input("Offset")
    mask = fields.optional_input("Mask")
    deformable_groups = fields.integer(1, low=1)
    ignored_attrs = ("im2col_step",)

    def check_shape(self) -> None:
        if self.is_channels_last:
            raise self.model_error(f"data_format must be NCHW, not {self.data_format}")
        super().check_shape()
        for tensor in (self.offsets, self.mask):
            self.expect_dtype(tensor, self.x.dtype)
        if self.x.shape[1] % self.deformable_groups:
            raise self.error(f"{self.label(self.x)} must have a multiple of {self.deformable_groups} channels")

    def infer_shape_impl(self) -> None:
        super().infer_shape_impl()
        batch, _, *sizes = self.result_shape
        taps = self.deformable_groups * prod(self.weights.shape[2:])
        self.expect_shape(self.offsets, (batch, 2 * taps, *sizes))
        self.expect_shape(self.mask, (batch, taps, *sizes))

    def sampled(self, image: int) -> Array:
        """What each tap reads, as [deformable groups, their channels, *kernel, *output sizes]."""
        shape = (*self.weights.shape[2:], *self.result_shape[2:])
        self.expect_room(self.x.shape[1], *shape)
        grid = np.indices(shape, self.x.dtype)
        offsets = self.offsets.array[image].reshape(-1, *shape[:2], 2, *shape[2:])
        rows, columns = (
            grid[axis] * dilation + grid[axis + 2] * stride - pad + offsets[:, :, :, axis]
            for axis, (dilation, stride, (pad, _)) in enumerate(zip(self.dilations, self.strides, self.pads))
        )
        samples = np.stack(list(map(bilinear, np.split(self.x.array[image], self.deformable_groups), rows, columns)))
        return samples if self.mask is None else samples * self.mask.array[image].reshape(-1, 1, *shape)

    def reference(self) -> None:
        weights = self.weights.array.reshape(self.groups, -1, prod(self.weights.shape[1:]))
        shape = (self.groups, weights.shape[2], -1)
        self.store_result(
            np.array([blas.matmul(weights, self.sampled(image).reshape(shape)) for image in range(self.x.shape[0])])
        )


def _as_matrices(image: View, groups: int, group: int) -> View:
    """One group's channels of an output image, as a stack of [pixels, channels]."""
    batch, channels, height, width = image.shape
    own = image.sliced(1, group * channels // groups, channels // groups)
    return own.permuted((0, 2, 3, 1)).split_as((1, batch, height * width, channels // groups))


@native_kernel("sample_and_gemm", DeformableConv, layout="channels last")
def convolve(op: DeformableConv, tape: TapeBuilder) -> str | None:
    if not op.weights.has_data:
        return "the filter is not a constant"
    filters, channels, *kernel = op.weights.shape
    batch, _, *sizes = op.result_shape
    depth, columns = channels * prod(kernel), filters // op.groups
    x, offsets, mask = tape.channels_last(op.x), tape.view(op.offsets), None if op.mask is None else tape.view(op.mask)
    samples = tape.new((op.groups, batch, prod(sizes), depth))
    tape.call(
        "deformable_samples",
        (x, offsets, mask, samples),
        (
            *(*x.shape, *x.strides, *offsets.strides, *(mask or offsets).strides, *sizes, *kernel),
            *(*op.strides, *op.dilations, *(pad for pad, _ in op.pads), channels, x.shape[1] // op.deformable_groups),
        ),
        work=prod(samples.shape) * 2 * WORK_PER_ELEMENT,
    )
    blocks, shape = blocking(tape, depth, columns), (op.groups, depth, columns)

    def as_matrices(data: Array) -> Array:
        return data.reshape(op.groups, columns, depth).swapaxes(1, 2)

    packed = pack_matrices(tape, op.weights, "deformable", shape, blocks.panel, as_matrices, prod(kernel))
    ending, size = op.ending(tape, takes_residual=False), packed.shape[0] // op.groups
    for group in range(op.groups):
        out = _as_matrices(ending.out, op.groups, group)
        bias = ending.bias and ending.bias.split_as((filters,)).sliced(0, group * columns, columns)
        weights = packed.sliced(0, group * size, size)
        emit_product(tape, out, samples.sliced(0, group, 1), weights, True, blocks, (None, bias, ending.activation))
    op.finish(tape, ending)
    return None
