"""Gives a quantised activation one form, whichever way the model spells it, and hands it to the integer ops."""

from lite.core import Op, OpDesc, Tensor
from lite.passes.graph import Graph, node
from lite.passes.rewriter import LOWER, SIMPLIFY, rewrites

from ..epilogue import Weighted
from ..integer.lowering import as_integers, dequantizing, filters_of, new_grid, quantizing
from ..integer.recode import TIES_TO_EVEN, Recoding
from .dequantize import Dequantize
from .grid import constant_scale, largest_code_of
from .quantize import Quantize, code_factor

_MIDDLE_CODE = 128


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


def _has_integer_form(graph: Graph, op: Op, x: Tensor) -> bool:
    """Judged by its first filter alone, which is quick."""
    filters = filters_of(graph, op) if op.inputs[0] is x else None
    return filters is not None and as_integers(filters[:1]) is not None


@rewrites(Quantize, LOWER)
def quantize_to_bytes(graph: Graph, op: Quantize) -> bool:
    """Next to an integer op, the codes become real bytes. ops/integer/lowering.py takes it from there."""
    scale, largest = constant_scale(op.scale), op.largest_code()
    if scale is None or not 1e-30 < scale < 1e30 or largest >= _MIDDLE_CODE or op.only_observer or op.out_scale:
        return False
    layers = [reader for reader in graph.readers(op.out) if _has_integer_form(graph, reader, op.out)]
    producer = graph.writer(op.x, Recoding)
    neighbour = next(iter(layers), producer)
    if not isinstance(neighbour, Weighted) or not largest:
        return False
    axis, codes = neighbour.channel_axis, graph.variable(op.out)
    lowest = -largest - (op.round_type == TIES_TO_EVEN)
    rounding = {"round_type": op.round_type, "code_range": [_MIDDLE_CODE + lowest, _MIDDLE_CODE + largest]}
    grid = new_grid(graph, op.x, 1 / code_factor(scale, largest), _MIDDLE_CODE)
    values = grid if op.restores else new_grid(graph, op.out, 1, _MIDDLE_CODE)
    graph.replace(op, quantizing(op.x, grid, codes, axis, **rounding), dequantizing(codes, values, op.out, axis))
    return True
