"""Squeeze-and-excite blocks, which multiply a map by one gate for each channel."""

from lite.passes.graph import Graph, changed
from lite.passes.rewriter import RESTRUCTURE, rewrites

from ..elementwise.binary import Arithmetic
from ..epilogue import IDENTITY, Activated
from .fusion import keeps_lod, writing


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
        raised = graph.variable(gate)
        plus_one = changed(source, attrs=source.activation.followed_by(1, 1).as_attrs())
        scaled = changed(product, {"X": x, "Y": raised}, op.activation.as_attrs())
        graph.replace(op, writing(source, raised, plus_one), writing(product, op.out, scaled))
        return True
    return False
