"""For `lite quantize`: which layers could be integer, and how to put their inputs and weights on grids.

It leaves float ops between a quantisation and a dequantisation, as PaddleSlim does, and lowering.py does the rest.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from lite.core import Array, Op, Tensor
from lite.passes.graph import Graph, changed, node

from ..conv.conv2d import Conv2d
from ..conv.narrow import LARGEST_SMALL_PAIR
from ..embedding import Lookup
from ..epilogue import Weighted
from ..linear.matmul import Mul, Product
from ..pool import Pool2d
from ..rewrites.fusion import bias_of, slot_of
from .layers import for_each_filter
from .lowering import dequantizing, filters_of, new_grid, quantizing, times_steps
from .pool import is_sliding_max
from .recode import LARGEST_CODE, Recode

_LARGEST_WEIGHT = 127
_COARSENESSES = (1.0, 1.1, 1.22, 1.36, 1.55, 2.0)
# How far each channel's step follows its own range: 0 gives all the widest one's. A finer step for a narrow channel
# makes its weights coarser, except in a depthwise filter, and risks clipping values that calibration did not see.
_OWN_SHARE, _OWN_SHARE_DEPTHWISE = 0.5, 0.75


class Source(NamedTuple):
    """A layer's input, and the axis that its channels lie along; None if one grid must serve all its values."""

    name: str
    channel_axis: int | None


class Layer(NamedTuple):
    name: str
    op_type: str
    source: Source
    weight_count: int


class Observed(NamedTuple):
    """What calibration saw in each channel."""

    low: Array
    high: Array
    mean: Array


def weights_worth_narrowing(ops: Iterable[Op]) -> set[str]:
    """Those that are multiplied or looked up. Other constants, such as anchor boxes, have to stay exact."""
    found, others = set(), set()
    for op in ops:
        own = op.weights if isinstance(op, Weighted) else op.table if isinstance(op, Lookup) else None
        found |= {own.name} if own else set()
        others |= {tensor.name for tensor in op.inputs if tensor is not own}
    return found - others


def separate_gates(graph: Graph) -> None:
    """Codes are made of a gated input after the gate, so that has to be an op of its own again."""
    for op in graph.ops():
        if isinstance(op, Conv2d) and op.input_gate is not None and op.output_gate is None:
            gated = graph.variable(op.x)
            product = node("elementwise_mul", {"X": op.x, "Y": op.input_gate}, {"Out": gated})
            graph.replace(op, product, changed(op, {"Input": gated, "InputGate": None}))


def _source_of(graph: Graph, op: Weighted) -> Source:
    x = op.inputs[0]
    is_flattened = isinstance(op, Mul) and not (graph.is_sampled(x) and op.x_row_axes == x.rank - 1)
    return Source(x.name, None if is_flattened else op.channel_axis)


def find_layers(graph: Graph) -> list[Layer]:
    layers = []
    for op in graph.ops():
        filters = filters_of(graph, op)
        if isinstance(op, Weighted) and filters is not None and np.isfinite(filters).all():
            is_gated, is_quantized = isinstance(op, Conv2d) and op.is_gated, graph.writer(op.inputs[0], Recode)
            if not is_gated and not is_quantized and not op.inputs[0].is_weight:
                layers.append(Layer(op.name, op.type, _source_of(graph, op), filters.size))
    return layers


def choose_grid(seen: Observed, own_share: float) -> tuple[Array, Array]:
    """The steps and zeros. Each channel's range holds zero, so that padding is exact."""
    low, high = np.minimum(seen.low, 0).astype(np.float64), np.maximum(seen.high, 0).astype(np.float64)
    sizes = high - low
    if not sizes.any():
        return np.full(len(sizes), 1 / LARGEST_CODE), np.zeros(len(sizes))
    # A channel that was always zero gets the whole range, scaled to a typical size.
    whole = high.max() - low.min()
    typical = np.median(sizes[sizes > 0]) / whole
    low, high = np.where(sizes > 0, low, low.min() * typical), np.where(sizes > 0, high, high.max() * typical)
    growth = ((high - low).max() / (high - low)) ** (1 - own_share)
    low, high = np.maximum(low * growth, low.min()), np.minimum(high * growth, high.max())
    steps = np.maximum((high - low) / LARGEST_CODE, 1e-20)
    return steps, np.rint(-low / steps)


def _with_small_pairs(integers: Array) -> Array:
    """Takes whatever two neighbouring channels sum to beyond LARGEST_SMALL_PAIR off both of them."""
    end = integers.shape[1] // 2 * 2
    first, second = integers[:, 0:end:2], integers[:, 1:end:2]
    excess = first + second - np.clip(first + second, -LARGEST_SMALL_PAIR, LARGEST_SMALL_PAIR)
    first -= np.floor(excess / 2)
    second -= np.ceil(excess / 2)
    return integers


def on_int8_grid(filters: Array) -> Array:
    """The nearest filters that are int8 times a scale for each, with pairs small enough for x86's quickest kernel.

    A coarser scale leaves fewer pairs to cut down, so each filter takes the best of a few.
    """
    axes = tuple(range(1, filters.ndim))
    finest = np.maximum(np.abs(filters).max(axes, keepdims=True) / _LARGEST_WEIGHT, 1e-30)
    best, least = filters, np.inf
    for coarseness in _COARSENESSES:
        units = finest * coarseness
        tried = _with_small_pairs(np.rint(filters / units)) * units
        errors = np.square((tried - filters) / finest).sum(axes, keepdims=True)
        best, least = np.where(errors < least, tried, best), np.minimum(errors, least)
    return best


def _round_weights(graph: Graph, op: Weighted, steps: Array, means: Array) -> dict[str, Tensor]:
    """Weights on a grid, and a bias that makes up for what their rounding adds on average."""
    filters = filters_of(graph, op)
    assert filters is not None
    for_codes = times_steps(op, filters, steps)
    rounded = times_steps(op, on_int8_grid(for_codes), 1 / steps)
    changes = (rounded - filters).reshape(*filters.shape[:2], -1).sum(2)
    added = (changes * for_each_filter(means, filters.shape, op.groups if isinstance(op, Conv2d) else 1)).sum(1)
    weights = rounded.T if isinstance(op, Product) and not op.transposes_weights else rounded
    bias = graph.constant(f"{op.weights.name}.bias", bias_of(op) - added)
    return {slot_of(op, "weights"): graph.constant(op.weights, weights), "Bias": bias}


def _can_take_codes(op: Op, x: Tensor, chosen: Collection[str]) -> bool:
    is_residual = isinstance(op, Weighted) and op.name in chosen and op.residual is x and op.inputs[0] is not x
    return is_residual or (isinstance(op, Pool2d) and is_sliding_max(op))


def place_grids(graph: Graph, layers: Collection[Layer], observed: Mapping[Source, Observed]) -> None:
    by_source: dict[Source, list[str]] = {}
    for layer in layers:
        by_source.setdefault(layer.source, []).append(layer.name)
    chosen = {layer.name for layer in layers}
    for source, names in by_source.items():
        x = graph.tensor(source.name)
        readers = [op for op in graph.readers(x) if isinstance(op, Weighted) and op.name in names]
        is_depthwise = all(isinstance(op, Conv2d) and op.weights.shape[1] == 1 for op in readers)
        steps, zeros = choose_grid(observed[source], _OWN_SHARE_DEPTHWISE if is_depthwise else _OWN_SHARE)
        grid, axis = new_grid(graph, x, steps, zeros), source.channel_axis or -1
        codes, restored = graph.variable(x), graph.variable(x)
        others = [op for op in graph.readers(x) if op not in readers]
        # The floats need not exist at all if every other reader can do with the codes.
        moved = others if all(_can_take_codes(op, x, chosen) for op in others) else []
        making = [quantizing(x, grid, codes, axis), dequantizing(codes, grid, restored, axis)]
        rounded: dict[Op, dict[str, Tensor]] = {
            op: _round_weights(graph, op, steps, observed[source].mean) for op in readers
        }
        for op in graph.in_order([*readers, *moved]):
            graph.replace(op, *making, changed(op, rounded.get(op)).reading(x.name, restored.name))
            making = []
