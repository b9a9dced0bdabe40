"""Marks the convolutions whose input comes from a ReLU, so that a kernel which skips zeros can be chosen."""

from lite.core import Op, Tensor
from lite.passes.graph import Graph, changed
from lite.passes.rewriter import ANNOTATE, rewrites

from ..conv.conv2d import Conv2d
from ..elementwise.binary import Arithmetic
from ..epilogue import IDENTITY, Activated
from ..movement.concat import Concat, Split
from ..movement.reshape import Reshaping
from ..movement.slice import Slice
from ..movement.transpose import Rearranging
from ..pool import Pool2d

_MAX_OPS_LOOKED_AT = 16


def _sources_of_zeros(op: Op) -> list[Tensor]:
    """The inputs whose zeros tend to survive the op."""
    if isinstance(op, Concat):
        return op.parts[-2:]
    if isinstance(op, Arithmetic):
        return op.inputs if op.operation == "mul" and op.activation == IDENTITY else []
    is_small_max = isinstance(op, Pool2d) and op.pooling_type == "max" and not op.has_fixed_size
    return op.inputs[:1] if is_small_max or isinstance(op, Reshaping | Rearranging | Slice | Split) else []


def _follows_relu(graph: Graph, tensor: Tensor) -> bool:
    pending = [tensor]
    for _ in range(_MAX_OPS_LOOKED_AT):
        op = graph.writer(pending.pop(), Op) if pending else None
        if isinstance(op, Activated) and op.activation.leaves_zeros:
            return True
        pending += _sources_of_zeros(op) if op else []
    return False


@rewrites(Conv2d, ANNOTATE)
def mark_input_with_zeros(graph: Graph, op: Conv2d) -> bool:
    if op.follows_relu or op.weights.shape[1:2] == (1,) or not _follows_relu(graph, op.x):
        return False
    graph.replace(op, changed(op, attrs={"follows_relu": True}))
    return True
