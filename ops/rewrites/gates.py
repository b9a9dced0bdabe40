"""Squeeze-and-excite blocks, which multiply a map by one gate for each channel."""

from lite.core import Op, Tensor
from lite.passes.graph import Graph, changed
from lite.passes.rewriter import ANNOTATE, RESTRUCTURE, rewrites

from ..conv.conv2d import Conv2d
from ..elementwise.binary import Arithmetic
from ..elementwise.unary import ActivationOp
from ..epilogue import IDENTITY, Activated
from ..pool import Pool2d
from .fusion import float_rank, is_plain, is_pointwise, keeps_lod, writing

_MAX_GATE_OPS = 8


@rewrites(Arithmetic, RESTRUCTURE)
def fold_shortcut_into_gate(graph: Graph, op: Arithmetic) -> bool:
    """x + x * gate is x * (gate + 1), which passes over x once."""
    if op.operation != "add" or op.axis != -1:
        return False
    for x, gated in ((op.x, op.y), (op.y, op.x)):
        product = graph.private_writer(gated, Arithmetic)
        if product is None or product.operation != "mul" or product.axis != -1 or product.activation != IDENTITY:
            continue
        gate = product.y if product.x is x else product.x if product.y is x else None
        source = graph.private_writer(gate, Activated)
        if gate is None or source is None or source.activation == IDENTITY or not keeps_lod(graph, x, op.out):
            continue
        if float_rank(graph, gate) is None:  # integer activations take no shift
            continue
        raised = graph.variable(gate)
        plus_one = changed(source, attrs=source.activation.followed_by(1, 1).as_attrs())
        scaled = changed(product, {"X": x, "Y": raised}, op.activation.as_attrs())
        graph.replace(op, writing(source, raised, plus_one), writing(product, op.out, scaled))
        return True
    return False


def _pooled_source(graph: Graph, gate: Tensor) -> Tensor | None:
    """The map whose global pooling the gate is computed from, pixel by pixel, so that it is [that batch, C, 1, 1]."""
    op = graph.writer(gate, Op)
    for _ in range(_MAX_GATE_OPS):
        is_linear = isinstance(op, Conv2d) and is_pointwise(op) and op.residual is None
        if op is None or not (is_linear or isinstance(op, ActivationOp)):
            break
        op = graph.writer(op.inputs[0], Op)
    is_global = isinstance(op, Pool2d) and op.spatial_rank == 2 and op.is_global and not op.is_channels_last
    return op.inputs[0] if op and is_global else None


def _gatings(graph: Graph, op: Arithmetic | None) -> list[tuple[Tensor, Tensor, Tensor | None]]:
    """The ways to read an op as a map times a gate for each of its channels, with what the gate is pooled from."""
    if op is None or op.operation != "mul" or not graph.is_sampled(op.out) or op.out.lod or op.out.rank != 4:
        return []
    pairs = [(x, gate) for x, gate in ((op.x, op.y), (op.y, op.x)) if gate.shape == (*x.shape[:2], 1, 1)]
    return [(x, gate, _pooled_source(graph, gate)) for x, gate in pairs]


# These two come last, since other rewrites leave a gated convolution's weights alone.
@rewrites(Conv2d, ANNOTATE)
def gate_the_input(graph: Graph, op: Conv2d) -> bool:
    """Scaling a 1x1 convolution's weights is less work than scaling its input."""
    product = graph.private_writer(op.x, Arithmetic)
    if product is None or product.activation != IDENTITY or not is_pointwise(op):
        return False
    for x, gate, pooled in _gatings(graph, product):
        if pooled is x:
            graph.replace(op, changed(op, {"Input": x, "InputGate": gate}))
            return True
    return False


@rewrites(Arithmetic, ANNOTATE)
def gate_the_output(graph: Graph, op: Arithmetic) -> bool:
    """The same after a 1x1 convolution, where `pool_before_pointwise` has made the gate independent of it."""
    for x, gate, pooled in _gatings(graph, op):
        conv = graph.private_writer(x, Conv2d)
        if conv and pooled is conv.x and is_pointwise(conv) and is_plain(conv):
            graph.replace(op, writing(conv, op.out, changed(conv, {"OutputGate": gate}, op.activation.as_attrs())))
            return True
    return False
