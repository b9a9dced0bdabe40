"""The 1x1 convolution with compressed weights that Paddle-Lite's opt makes with --sparse_model."""

from math import prod

import numpy as np

from lite.core import Array, Tensor, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from .epilogue import Activated
from .linear.native import emit_linear


@register("sparse_conv2d")
class SparseConv2d(Activated):
    """Filters are stored in groups of one, or of two with `flag_semi`, and a group has an entry for each channel used.

    OcNonZeros holds where each group's entries end. Diffs holds the distance in bytes from an entry's channel to the
    next entry's; at the end of a group, it is the distance from channel `first_ic` to the next group's first. So the
    weights fit only the image size that they were compressed for.
    """

    x = fields.input("Input")
    values = fields.input("NonZeroWeights")
    ends = fields.input("OcNonZeros")
    distances = fields.input("Diffs")
    bias = fields.optional_input("Bias")
    steps = fields.optional_input("FilterScale")
    """lite's own slot: what one step of each int8 filter is worth."""
    out = fields.output("Output")
    first_ic = fields.integer(low=0)
    flag_semi = fields.flag(False)
    ignored_attrs = ("dilations", "padding_algorithm")  # neither matters to one tap with a stride of 1
    fixed_attrs = {"groups": 1}
    strides = fields.integers((1,), low=1, high=1)
    paddings = fields.integers((0,), low=0, high=0)
    data_format = fields.text("NCHW", ("NCHW", "AnyLayout"))

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        for tensor in (self.x, self.bias, self.steps):
            self.expect_dtype(tensor, dtypes.FLOAT32)
        self.expect_dtype(self.values, dtypes.FLOAT32 if self.steps is None else dtypes.INT8)
        for tensor in (self.ends, self.distances):
            self.expect_dtype(tensor, dtypes.INT32)
        self.expect_size(self.bias, self.ends.size)
        self.expect_size(self.steps, self.ends.size)

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.ends.size, *self.x.shape[2:]), dtypes.FLOAT32, self.x.lod)

    def dense_filters(self) -> Array:
        """[filters, channels]."""
        values, ends, distances = (tensor.array.ravel() for tensor in (self.values, self.ends, self.distances))
        filters, channels = ends.size, self.x.shape[1]
        self.expect_room(filters, channels)
        dense = np.zeros((filters, channels), np.float32)
        channel_bytes = max(prod(self.x.shape[2:]), 1) * values.itemsize
        height = 1 + self.flag_semi
        # Lone float filters start at a multiple of four entries.
        alignment = 4 if values.dtype == dtypes.FLOAT32 and not self.flag_semi else 1
        done = 0
        for row, end in zip(range(0, filters, height), ends.tolist()):
            start, rows = done + -done % alignment, min(height, filters - row)
            if not start <= end <= distances.size or start * height + (end - start) * rows > values.size:
                raise self.model_error(f"{self.label(self.ends)} does not fit the other compressed weights")
            hops = np.concatenate([distances[done - 1 : done] if done else [0], distances[start:end]])[: end - start]
            places, rest = np.divmod(np.cumsum(hops, dtype=np.int64), channel_bytes)
            places = places + min(self.first_ic, channels)
            if rest.any() or not ((places >= 0) & (places < channels)).all():
                raise self.error(f"{self.label(self.x)} is not of the size that the weights were compressed for")
            dense[row : row + rows, places] = values[start * height :][: places.size * rows].reshape(-1, rows).T
            done = end
        return dense if self.steps is None else dense * self.steps.array.reshape(-1, 1)

    def reference(self) -> None:
        result = blas.matmul(np.moveaxis(self.x.array, 1, -1), self.dense_filters().T)
        if self.bias is not None:
            result += self.bias.array.ravel()
        self.out.store(self.activation.apply(np.moveaxis(result, -1, 1)))


@native_kernel("gemm", SparseConv2d, layout="channels last")
def sparse_as_dense(op: SparseConv2d, tape: TapeBuilder) -> str | None:
    if not all(tensor is None or tensor.is_weight for tensor in (op.values, op.ends, op.distances, op.steps)):
        return "its weights are not constants"
    filters, channels_last = Tensor("filters"), (0, 2, 3, 1)
    filters.assign(op.dense_filters())
    out, source = tape.output(op.out, channels_last), tape.view(op.x).permuted(channels_last)
    ending = (None, tape.optional(op.bias), op.activation_words)
    emit_linear(tape, out.permuted(channels_last), source, filters, op.x.shape[1], True, ending)
    return None
