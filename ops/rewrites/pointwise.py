"""Rewrites that use the linearity of 1x1 convolutions to do less work, or to do it at a lower resolution."""

import numpy as np

from lite.core import Array, OpDesc, Tensor
from lite.passes.graph import Graph, changed, node
from lite.passes.rewriter import RESTRUCTURE, rewrites

from ..conv.conv2d import Conv2d
from ..conv.transposed import Conv2dTranspose
from ..epilogue import Activation
from ..pool import Pool2d
from .fusion import bias_of, has_constant_weights, is_plain, is_pointwise, writing

# A GEMM this narrow leaves most of a vector idle, so more columns cost nothing up to here.
_FREE_COLUMNS = 16


def matrix_of(op: Conv2d) -> Array:
    """A pointwise convolution's weights as [filters, channels]."""
    return op.weights.array[:, :, 0, 0].astype(np.float64)


def pointwise(
    graph: Graph, like: Tensor, source: Tensor, out: Tensor, matrix: Array, bias: Array | None, activation: Activation
) -> OpDesc:
    inputs = {"Input": source, "Filter": graph.constant(like, matrix[:, :, None, None])}
    if bias is not None:
        inputs["Bias"] = graph.constant(f"{like.name}.bias", bias)
    return node("conv2d", inputs, {"Output": out}, activation.as_attrs())


@rewrites(Conv2d, RESTRUCTURE)
def merge_pointwise_pair(graph: Graph, op: Conv2d) -> bool:
    first = graph.private_writer(op.x, Conv2d)
    if first is None or not (is_pointwise(op) and is_pointwise(first) and is_plain(first)):
        return False
    (middle, channels), (filters, expected) = first.weights.shape[:2], op.weights.shape[:2]
    if expected != middle or channels * filters > middle * (channels + filters):
        return False
    second = matrix_of(op)
    # einsum, because BLAS would start threads that the caller did not ask for.
    merged = np.einsum("fm,mc->fc", second, matrix_of(first))[:, :, None, None]
    bias = graph.constant(f"{op.weights.name}.bias", bias_of(op) + (second * bias_of(first)).sum(1))
    graph.replace(op, changed(op, {"Input": first.x, "Filter": graph.constant(op.weights, merged), "Bias": bias}))
    return True


@rewrites(Pool2d, RESTRUCTURE)
def pool_before_pointwise(graph: Graph, op: Pool2d) -> bool:
    """The mean of a linear map is the map of the mean. The large result then has one reader fewer, or none."""
    conv = graph.writer(op.x, Conv2d)
    if conv is None or not op.is_global or op.pooling_type != "avg" or op.is_channels_last:
        return False
    if not is_pointwise(conv) or not is_plain(conv):
        return False
    if conv.weights.shape[0] <= conv.weights.shape[1] and graph.use_count(op.x) > 1:
        return False
    pooled = graph.variable(op.out)
    pool = changed(op, {"X": conv.x})
    pool.outputs["Out"] = [pooled.name]
    graph.replace(op, pool, writing(conv, op.out, changed(conv, {"Input": pooled})))
    return True


def _shuffle(source: Tensor, out: Tensor, factor: int) -> OpDesc:
    return node("pixel_shuffle", {"X": source}, {"Out": out}, {"upscale_factor": factor, "channels_inner": True})


def _block_size(op: Conv2dTranspose) -> int | None:
    """n, if each input pixel becomes an n x n block of outputs to which no other pixel adds."""
    if not has_constant_weights(op) or op.spatial_rank != 2 or op.is_channels_last or op.residual is not None:
        return None
    is_tiling = op.weights.shape[2:] == op.strides == op.strides[::-1] and op.dilations == (1, 1) and op.groups == 1
    is_cropped = op.padding_algorithm == "SAME" or any(map(any, op.pads)) or any(op.output_padding) or op.output_size
    return op.strides[0] if is_tiling and not is_cropped else None


@rewrites(Conv2dTranspose, RESTRUCTURE)
def spread_blocks_late(graph: Graph, op: Conv2dTranspose) -> bool:
    """Computes a narrow upsampling convolution at low resolution, and only then spreads its channels over pixels.

    A detector's head has two such in a row, and both then run at the resolution of the first one's input.
    """
    size = _block_size(op)
    if size is None or size * size * op.weights.shape[1] > _FREE_COLUMNS:
        return False
    channels, filters, _, _ = op.weights.shape
    weights, source, descs = op.weights.array, op.x, []
    before = graph.private_writer(op.x, Conv2dTranspose)
    outer = (before and before.weights.shape[1] == channels and _block_size(before)) or 1
    if before is not None and outer > 1 and (outer * size) ** 2 * filters <= _FREE_COLUMNS:
        source = graph.variable(op.x)
        matrix = before.weights.array.transpose(2, 3, 1, 0).reshape(outer * outer * channels, -1)
        bias = np.tile(bias_of(before), outer * outer)
        descs.append(pointwise(graph, before.weights, before.x, source, matrix, bias, before.activation))
    else:
        outer = 1
    # Rows are (outer y, y, outer x, x, filter), and columns (outer y, outer x, channel): a block for each outer pixel.
    same = np.eye(outer)
    matrix = np.einsum("ab,de,cfyx->aydxfbec", same, same, weights).reshape(-1, outer * outer * channels)
    blocks, bias = graph.variable(op.out), np.tile(bias_of(op), (outer * size) ** 2)
    descs.append(pointwise(graph, op.weights, source, blocks, matrix, bias, op.activation))
    graph.replace(op, *descs, _shuffle(blocks, op.out, outer * size))
    return True
