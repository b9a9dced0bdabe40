"""Recognises attention: a product, any scales, perhaps a mask, a softmax over the keys, and another product."""

from lite.core import Tensor
from lite.passes.graph import Graph, node
from lite.passes.rewriter import SIMPLIFY, rewrites

from ..elementwise.binary import Arithmetic
from ..epilogue import IDENTITY
from ..linear.matmul import Matmul
from ..softmax import Softmax
from .decomposed import before_scalars
from .fusion import float_rank


def _is_plain(graph: Graph, op: Matmul) -> bool:
    has_ending = op.bias is not None or op.residual is not None or op.activation != IDENTITY
    ranks = [float_rank(graph, tensor) or 0 for tensor in (op.x, op.weights)]
    return not has_ending and not op.transposes_x and min(ranks) >= 2 and not op.out.lod


def _before_scales(graph: Graph, tensor: Tensor) -> tuple[Tensor, float]:
    """Walks back over multiplications by a number, and gives their product."""
    source, scale, shift = before_scalars(graph, tensor)
    return (tensor, 1.0) if shift else (source, scale)


def _scoring(graph: Graph, scores: Tensor) -> tuple[Matmul, float] | None:
    scores, scale = _before_scales(graph, scores)
    product = graph.private_writer(scores, Matmul)
    if product is None or product.weights.is_weight or not _is_plain(graph, product):
        return None
    return product, scale * product.alpha


@rewrites(Matmul, SIMPLIFY)
def fuse_attention(graph: Graph, op: Matmul) -> bool:
    softmax = graph.private_writer(op.x, Softmax)
    if softmax is None or op.transposes_weights or op.alpha != 1 or not _is_plain(graph, op):
        return False
    if softmax.axis not in (-1, op.x.rank - 1):
        return False
    readings: list[tuple[Tensor, Tensor | None]] = [(softmax.x, None)]
    masking = graph.private_writer(softmax.x, Arithmetic)
    is_sum = masking and masking.operation == "add" and masking.activation == IDENTITY
    if masking and is_sum and (masking.axis == -1 or masking.x.rank == masking.y.rank):
        readings += [(masking.x, masking.y), (masking.y, masking.x)]
    for scores, mask in readings:
        if found := _scoring(graph, scores):
            product, scale = found
            query, query_scale = _before_scales(graph, product.x)
            key, key_scale = _before_scales(graph, product.weights)
            attrs = {"scale": scale * query_scale * key_scale, "keys_are_columns": not product.transposes_weights}
            inputs = {"Q": query, "K": key, "V": op.weights, "Mask": mask}
            graph.replace(op, node("lite_attention", inputs, {"Out": op.out}, attrs))
            return True
    return False
