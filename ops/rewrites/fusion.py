"""Folds scales, shifts, activations and residual additions into the op that comes before them."""

import numpy as np

from lite.core import Array, Op, OpDesc, Tensor, dtypes
from lite.passes.graph import Graph, changed
from lite.passes.rewriter import FUSE, rewrites

from ..conv.conv2d import Convolution
from ..elementwise.binary import Arithmetic
from ..elementwise.unary import ActivationOp
from ..epilogue import IDENTITY, Activated, Affine, MaybeAffine, Weighted


def slot_of(op: Op, field: str) -> str:
    """Paddle's name for a field's slot, which differs between ops."""
    return op.slots[field].name


def writing(op: Activated, out: Tensor, desc: OpDesc | None = None) -> OpDesc:
    """`desc`, or else `op` as it is, with `out` as its output."""
    desc = desc or changed(op)
    desc.outputs[slot_of(op, "out")] = [out.name]
    return desc


def float_rank(graph: Graph, tensor: Tensor) -> int | None:
    """The rank of a tensor that is known to be float32."""
    if graph.is_sampled(tensor):
        return tensor.rank if tensor.dtype == dtypes.FLOAT32 else None
    conv = graph.writer(tensor, Convolution)
    if conv and conv.residual is None and conv.weights.is_weight and conv.weights.dtype == dtypes.FLOAT32:
        return conv.spatial_rank + 2
    return None


def affine_of(graph: Graph, op: MaybeAffine | None) -> Affine | None:
    rank = float_rank(graph, op.affine_source()) if op else None
    return None if op is None or rank is None else op.as_affine(rank)


def keeps_lod(graph: Graph, before: Tensor, after: Tensor) -> bool:
    return not graph.is_sampled(before, after) or before.lod == after.lod


def has_constant_weights(op: Weighted) -> bool:
    """Whether its weights, and its bias if it has one, are float32 constants of fitting sizes."""
    count = op.channel_count() if op.weights.is_weight and op.weights.dtype == dtypes.FLOAT32 else None
    return bool(count) and (op.bias is None or (op.bias.is_weight and op.bias.size == count))


def bias_of(op: Weighted) -> Array:
    return np.zeros(op.channel_count() or 0) if op.bias is None else op.bias.array.ravel().astype(np.float64)


@rewrites(MaybeAffine, FUSE)
def fold_affine_into_weights(graph: Graph, op: MaybeAffine) -> bool:
    producer = graph.private_writer(op.affine_source(), Weighted)
    if producer is None or producer.activation != IDENTITY or not has_constant_weights(producer):
        return False
    affine = affine_of(graph, op)
    factors = affine and affine.along(producer.channel_axis, producer.channel_count() or 0)
    if factors is None or producer.residual is not None or not keeps_lod(graph, producer.out, op.out):
        return False
    scale, shift = factors
    inputs = {}
    if (scale != 1).any():
        scaled = producer.scaled_weights(scale.astype(np.float32))
        inputs[slot_of(producer, "weights")] = graph.constant(producer.weights, scaled)
    if producer.bias is not None or shift.any():
        inputs["Bias"] = graph.constant(
            producer.bias or f"{producer.weights.name}.bias", bias_of(producer) * scale + shift
        )
    graph.replace(op, writing(producer, op.out, changed(producer, inputs)))
    return True


@rewrites(MaybeAffine, FUSE)
def fold_affine_into_activation(graph: Graph, op: MaybeAffine) -> bool:
    producer = graph.private_writer(op.affine_source(), Activated)
    affine = affine_of(graph, op) if producer and producer.activation != IDENTITY else None
    if producer is None or affine is None or not affine.is_scalar() or not keeps_lod(graph, producer.out, op.out):
        return False
    activation = producer.activation.followed_by(affine.scale.item(), affine.shift.item())
    if activation.scale == 0:  # infinite bounds times zero would be NaN
        return False
    graph.replace(op, writing(producer, op.out, changed(producer, attrs=activation.as_attrs())))
    return True


@rewrites(ActivationOp, FUSE)
def fuse_activation(graph: Graph, op: ActivationOp) -> bool:
    producer = graph.private_writer(op.x, Activated)
    if producer is None or not op.is_activation or isinstance(producer, ActivationOp):
        return False
    if producer.activation != IDENTITY or float_rank(graph, op.x) is None:
        return False
    graph.replace(op, writing(producer, op.out, changed(producer, attrs=op.activation.as_attrs())))
    return True


@rewrites(Arithmetic, FUSE)
def fuse_residual(graph: Graph, op: Arithmetic) -> bool:
    same_rank = graph.is_sampled(op.x, op.y) and op.x.rank == op.y.rank
    if op.operation != "add" or not (op.axis == -1 or same_rank):
        return False
    found: list[tuple[Weighted, Tensor]] = []
    for own, other in ((op.x, op.y), (op.y, op.x)):
        producer = graph.private_writer(own, Weighted)
        if producer and producer.activation == IDENTITY and producer.residual is None and keeps_lod(graph, own, op.out):
            found.append((producer, other))
    if not found:
        return False
    # The later one, so that the earlier one's input can be freed as soon as before.
    producer, other = found[-1] if graph.runs_before(found[0][0], found[-1][0]) else found[0]
    fused = changed(producer, {"ResidualData": other}, attrs=op.activation.as_attrs())
    graph.replace(op, writing(producer, op.out, fused))
    return True
