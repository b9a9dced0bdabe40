"""A convolution of a nearest-upsampled map, or of a concatenation with such maps, multiplies at the low resolution."""

import numpy as np

from lite.core import Array, Tensor
from lite.passes.graph import Graph, changed, node
from lite.passes.rewriter import RESTRUCTURE, rewrites

from ..conv.conv2d import Conv2d
from ..epilogue import IDENTITY
from ..movement.concat import Concat
from ..resize import Interpolate
from .fusion import bias_of, has_constant_weights, writing
from .pointwise import pointwise


def _keeps_size(op: Conv2d) -> bool:
    """Whether it is a plain NCHW convolution with a square, centred kernel."""
    if op.spatial_rank != 2 or op.is_channels_last or op.groups != 1 or not has_constant_weights(op):
        return False
    size = op.weights.shape[2]
    is_centred = op.padding_algorithm == "SAME" or op.pads == ((size // 2, size // 2),) * 2
    return is_centred and size in (1, 3, 5) and op.weights.shape[3] == size and op.strides == op.dilations == (1, 1)


def _parts(graph: Graph, tensor: Tensor) -> list[Tensor]:
    concat = graph.private_writer(tensor, Concat)
    return concat.parts if concat and concat.axis_tensor is None and concat.axis in (1, -3) else [tensor]


@rewrites(Conv2d, RESTRUCTURE)
def convolve_before_upsampling(graph: Graph, op: Conv2d) -> bool:
    if not _keeps_size(op) or op.residual is not None or not graph.is_sampled(op.out) or op.out.lod:
        return False
    parts = _parts(graph, op.x)
    if not all(part.size for part in parts) or not any(graph.writer(part, Interpolate) for part in parts):
        return False
    upsampled: list[tuple[Tensor, int, Array]] = []
    others: list[tuple[Tensor, Array]] = []
    for part, weights in zip(
        parts, np.split(op.weights.array, np.cumsum([p.shape[1] for p in parts[:-1]], dtype=int), 1)
    ):
        resize = graph.writer(part, Interpolate)
        if resize and (factor := resize.whole_factor()):
            upsampled.append((resize.x, factor.bit_length() - 1, weights))
        else:
            others.append((part, weights))
    if not upsampled:
        return False

    filters, _, size, _ = op.weights.shape
    descs, total = [], None
    if others:
        source, total = others[0][0], graph.variable(op.out)
        if len(others) > 1:
            source = graph.variable(op.x)
            descs.append(node("concat", {"X": [part for part, _ in others]}, {"Out": source}, {"axis": 1}))
        rest = graph.constant(op.weights, np.concatenate([weights for _, weights in others], 1))
        descs.append(writing(op, total, changed(op, {"Input": source, "Filter": rest}, IDENTITY.as_attrs())))
    for index, (source, shift, weights) in enumerate(upsampled, 1):
        bias = None
        if total is None:  # the centre tap reaches every output, so it can carry the bias
            bias = np.pad(bias_of(op), size * size // 2 * filters)
        products, is_last = graph.variable(op.out), index == len(upsampled)
        matrix = weights.transpose(2, 3, 0, 1).reshape(size * size * filters, -1)
        descs.append(pointwise(graph, op.weights, source, products, matrix, bias, IDENTITY))
        addend, total = total, op.out if is_last else graph.variable(op.out)
        attrs = {"kernel_size": size, "shift": shift, **(op.activation.as_attrs() if is_last else {})}
        descs.append(node("lite_tap_sum", {"X": products, "Addend": addend}, {"Out": total}, attrs))
    graph.replace(op, *descs)
    return True
