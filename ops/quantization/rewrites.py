"""Gives a quantised activation one form, whichever way the model spells it."""

from lite.core import OpDesc
from lite.passes.graph import Graph, node
from lite.passes.rewriter import SIMPLIFY, rewrites

from .dequantize import Dequantize
from .grid import constant_scale, largest_code_of
from .quantize import Quantize


@rewrites(Quantize, SIMPLIFY)
def expose_stored_scale(graph: Graph, op: Quantize) -> bool:
    """A frozen model dequantises by OutScale, which only repeats InScale. This lets its readers see a constant."""
    scale, repeated = op.scale, op.out_scale
    if scale is None or repeated is None or constant_scale(scale) is None or scale.rank != 1:
        return False
    rounding = OpDesc(op.type, op.desc.inputs, {"Out": op.out.name}, op.desc.attrs)
    graph.replace(op, node("assign", {"X": scale}, {"Out": repeated}), rounding)
    return True


@rewrites(Dequantize, SIMPLIFY)
def merge_round_trip(graph: Graph, op: Dequantize) -> bool:
    """Quantising and then dequantising by the same scale is one op, which passes over the data once."""
    first, scale = graph.writer(op.x, Quantize), constant_scale(op.scale)
    if first is None or first.out is not op.x or first.restores or first.only_observer or op.only_observer:
        return False
    if scale is None or scale != constant_scale(first.scale):
        return False
    largest = first.largest_code()
    bits = largest.bit_length() + 1
    if op.largest_code() != largest or largest != largest_code_of(bits) or bits > 16:
        return False
    inputs, attrs = {"X": first.x, "InScale": first.scale}, {"bit_length": bits, "round_type": first.round_type}
    graph.replace(op, node("fake_quantize_dequantize_moving_average_abs_max", inputs, {"Out": op.out}, attrs))
    return True
