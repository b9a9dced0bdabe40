"""Folds scales, shifts, activations and residual additions into the op beside them."""

import numpy as np

from lite.core import Array, Op, OpDesc, Tensor, dtypes
from lite.passes.graph import Graph, changed
from lite.passes.rewriter import FUSE, rewrites

from ..affine import Affine, MaybeAffine
from ..conv.conv2d import Conv2d, Convolution
from ..elementwise.binary import Arithmetic
from ..elementwise.unary import ActivationOp
from ..epilogue import IDENTITY, Activated, Weighted
from ..movement.pad import Padding
from ..movement.reshape import Reshaping
from ..spatial import MAX_WINDOW

# A larger shift may cancel most of its input, which it can do exactly before a long sum but not after it.
_MAX_FOLDED_SHIFT = 32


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


def is_plain(op: Weighted) -> bool:
    """Whether it is linear, but for its bias, with constant weights."""
    return op.activation == IDENTITY and op.residual is None and has_constant_weights(op)


def is_pointwise(op: Conv2d) -> bool:
    """Whether each pixel of an NCHW result depends on the same pixel of the input alone, through constant weights."""
    has_no_window = op.weights.shape[2:] == op.strides == (1, 1) and not any(map(any, op.pads))
    return has_no_window and op.groups == 1 and not op.is_channels_last and has_constant_weights(op)


@rewrites(MaybeAffine, FUSE)
def fold_affine_into_weights(graph: Graph, op: MaybeAffine) -> bool:
    producer = graph.private_writer(op.affine_source(), Weighted)
    if producer is None or not is_plain(producer):
        return False
    affine = affine_of(graph, op)
    factors = affine and affine.along(producer.channel_axis, producer.channel_count() or 0)
    if factors is None or not keeps_lod(graph, producer.out, op.out):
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
        is_open = producer and producer.activation == IDENTITY and producer.residual is None and producer.writes_values
        if producer and is_open and keeps_lod(graph, own, op.out):
            found.append((producer, other))
    if not found:
        return False
    # The later one, so that the earlier one's input can be freed as soon as before.
    producer, other = found[-1] if graph.runs_before(found[0][0], found[-1][0]) else found[0]
    fused = changed(producer, {"ResidualData": other}, attrs=op.activation.as_attrs())
    graph.replace(op, writing(producer, op.out, fused))
    return True


@rewrites(Conv2d, FUSE)
def fold_affine_into_next_conv(graph: Graph, op: Conv2d) -> bool:
    before = graph.private_writer(op.x, MaybeAffine)
    affine = affine_of(graph, before)
    if before is None or affine is None or op.spatial_rank != 2 or not has_constant_weights(op):
        return False
    filters, channels, _, _ = op.weights.shape
    source = before.affine_source()
    fits = graph.is_sampled(source, op.x) and source.shape == op.x.shape and affine.scale.ndim == 4
    factors = affine.along(op.channel_axis, channels * op.groups) if fits and filters % op.groups == 0 else None
    # Padding is added after the shift, and would be shifted too if the shift moved into the bias.
    is_padded = op.padding_algorithm == "SAME" or any(map(any, op.pads))
    if factors is None or np.abs(factors[1]).max() > (0 if is_padded else _MAX_FOLDED_SHIFT):
        return False
    scale, shift = (np.repeat(part.reshape(op.groups, channels), filters // op.groups, 0) for part in factors)
    weights = op.weights.array
    inputs = {"Input": source, "Filter": graph.constant(op.weights, weights * scale[..., None, None].astype("f4"))}
    if shift.any():
        moved = (weights.sum((2, 3), np.float64) * shift).sum(1)
        inputs["Bias"] = graph.constant(op.bias or f"{op.weights.name}.bias", bias_of(op) + moved)
    graph.replace(op, changed(op, inputs))
    return True


@rewrites(Conv2d, FUSE)
def fold_zero_padding(graph: Graph, op: Conv2d) -> bool:
    """Paddle pads an image as a volume of depth 1, between an unsqueeze and a squeeze."""
    squeeze = graph.private_writer(op.x, Reshaping)
    padding = graph.private_writer(squeeze.x if squeeze else op.x, Padding)
    unsqueeze = graph.private_writer(padding.x, Reshaping) if padding and squeeze else None
    if padding is None or (padding.mode, padding.value) != ("constant", 0) or not graph.is_sampled(op.x):
        return False
    if op.padding_algorithm == "SAME" or op.spatial_rank != 2 or not all(t.is_weight for t in padding.inputs[1:]):
        return False
    pads, source = list(padding.pads), padding.x
    if squeeze is not None:
        axes = [each.desc.attrs.get("axes") for each in (squeeze, unsqueeze) if each and len(each.inputs) == 1]
        is_pair = unsqueeze and unsqueeze.type.startswith("unsqueeze") and squeeze.type.startswith("squeeze")
        if unsqueeze is None or not is_pair or axes not in ([[1], [1]], [[2], [2]]) or any(pads.pop(int(axes[0][0]))):
            return False
        source = unsqueeze.x
    if len(pads) != 4 or any(pads[0]) or any(pads[op.channel_axis]):
        return False
    added = pads[1:3] if op.is_channels_last else pads[2:]
    total = [own + more for pair in zip(op.pads, added) for own, more in zip(*pair)]
    if max(total) > MAX_WINDOW:
        return False
    graph.replace(op, changed(op, {"Input": source}, {"paddings": total, "padding_algorithm": "EXPLICIT"}))
    return True
