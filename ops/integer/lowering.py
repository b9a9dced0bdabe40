"""Turns float ops between a dequantisation and a quantisation into integer ops, and keeps codes between them.

A layer qualifies when its weights, times the steps of its input, are whole multiples of one number for each filter.
That holds however the model spells its quantised weights, and still holds after batch norm has been folded in.
"""

from typing import Any

import numpy as np

from lite.core import Array, Op, OpDesc, Tensor, dtypes
from lite.passes.graph import Graph, changed, node
from lite.passes.rewriter import LOWER, rewrites

from ..conv.conv2d import Conv2d
from ..epilogue import Weighted
from ..linear.matmul import Mul, Product
from ..movement.concat import Concat
from ..pool import Pool2d
from ..rewrites.fusion import has_constant_weights, keeps_lod, writing
from .layers import MAX_DEPTH, for_each_filter
from .pool import is_sliding_max
from .recode import EXACT_KINDS, LARGEST_CODE, Recode, Recoding, is_grid

_GEOMETRY = ("strides", "paddings", "dilations", "groups", "padding_algorithm", "data_format")
_LARGEST_WEIGHT = 128
_CLOSE_TO_WHOLE = 1e-3
_PROBED_WEIGHTS = 16


def filters_of(graph: Graph, op: Op) -> Array | None:
    """The weights as [filters, channels / groups, ...], if the op is of a kind that has an integer form."""
    if isinstance(op, Conv2d) and op.spatial_rank == 2 and has_constant_weights(op):
        filters = op.weights.array if op.weights.shape[0] % op.groups == 0 else None
    elif isinstance(op, Product) and op.is_fully_connected() and has_constant_weights(op):
        filters = op.filters() if keeps_lod(graph, op.x, op.out) else None
    else:
        return None
    return filters if filters is not None and 0 < filters[0].size <= MAX_DEPTH else None


def times_steps(op: Weighted, filters: Array, steps: Array) -> Array:
    """Filters for codes, in float32, from filters for the values that they stand for."""
    factors = for_each_filter(steps, filters.shape, op.groups if isinstance(op, Conv2d) else 1).astype(np.float32)
    scaled: Array = filters * factors.reshape(*factors.shape, *[1] * (filters.ndim - 2))
    return scaled


def as_integers(filters: Array) -> tuple[Array, Array] | None:
    """int8 filters and a scale for each whose product is `filters`, if there are such."""
    rows = filters.reshape(len(filters), -1)
    peaks = np.take_along_axis(rows, np.abs(rows).argmax(1)[:, None], 1)
    if not np.isfinite(peaks).all():
        return None
    # The peak becomes negative, since only that side reaches 128.
    shares = rows / np.where(peaks == 0, 1, -peaks)
    integers, scales = np.zeros(rows.shape, np.int8), np.zeros(len(rows), np.float32)
    is_pending = np.ones(len(rows), bool)

    def are_whole(multiples: Array) -> Array:
        whole = np.rint(multiples)
        found: Array = ((np.abs(multiples - whole) < _CLOSE_TO_WHOLE) & (whole < _LARGEST_WEIGHT)).all(1)
        return found

    for largest in (_LARGEST_WEIGHT - 1, _LARGEST_WEIGHT, *range(_LARGEST_WEIGHT - 2, 0, -1)):
        likely = np.flatnonzero(is_pending & are_whole(shares[:, :_PROBED_WEIGHTS] * largest))
        found = likely[are_whole(shares[likely] * largest)]
        integers[found], scales[found] = np.rint(shares[found] * largest), -peaks[found, 0] / largest
        is_pending[found] = False
        if not is_pending.any():
            return _in_lowest_terms(integers, scales).reshape(filters.shape), scales
    return None


def _in_lowest_terms(integers: Array, scales: Array) -> Array:
    """Divides each row by any common factor, which goes into its scale. Some kernels take only small weights."""
    for row in np.flatnonzero(np.gcd.reduce(integers[:, :_PROBED_WEIGHTS].astype(np.int16), 1) != 1):
        factor = int(np.gcd.reduce(integers[row].astype(np.int16))) or 1
        integers[row], scales[row] = integers[row].astype(np.int16) // factor, scales[row] * factor
    return integers


def new_grid(graph: Graph, like: Tensor, steps: Array | float, zeros: Array | float) -> Tensor:
    return graph.constant(f"{like.name}.grid", np.reshape([steps, zeros], (2, -1)), dtypes.FLOAT64)


def dequantizing(codes: Tensor, grid: Tensor, out: Tensor, channel_axis: int) -> OpDesc:
    return node("lite_recode", {"X": codes, "InputGrid": grid}, {"Out": out}, {"channel_axis": channel_axis})


def quantizing(x: Tensor, grid: Tensor, codes: Tensor, channel_axis: int, **attrs: Any) -> OpDesc:
    return node("lite_recode", {"X": x, "OutputGrid": grid}, {"Out": codes}, {"channel_axis": channel_axis, **attrs})


def _fits(grid: Tensor | None, grid_axis: int, channel_axis: int) -> bool:
    """Whether an op whose channels lie along one axis can use a grid that varies along another."""
    return grid is not None and grid.is_weight and grid.rank == 2 and (grid.shape[1] == 1 or grid_axis == channel_axis)


def _codes_behind(graph: Graph, tensor: Tensor | None, channel_axis: int) -> tuple[Tensor, Tensor] | None:
    """The codes that a tensor is dequantised from, and their grid."""
    op = graph.writer(tensor, Recode)
    if op is None or op.input_grid is None or not op.only_dequantizes():
        return None
    return (op.x, op.input_grid) if _fits(op.input_grid, op.channel_axis, channel_axis) else None


def _keeps_channels(graph: Graph, op: Weighted) -> bool:
    """Whether the residual's channels are the result's, and not broadcast from or to them."""
    residual = op.residual
    return residual is None or (graph.infer(op) and residual.shape == op.out.shape == op.result_shape)


@rewrites(Weighted, LOWER)
def use_integer_layer(graph: Graph, op: Weighted) -> bool:
    source = _codes_behind(graph, op.inputs[0], op.channel_axis) if isinstance(op, Conv2d | Product) else None
    filters = filters_of(graph, op) if source and not (isinstance(op, Conv2d) and op.is_gated) else None
    if source is None or filters is None:
        return False
    codes, grid = source
    steps, zeros = grid.array
    if len(steps) not in (1, filters.shape[1] * (op.groups if isinstance(op, Conv2d) else 1)):
        return False
    found = as_integers(times_steps(op, filters, steps))
    if found is None or not is_grid(grid.array):
        return False
    inputs = {
        "Input": codes,
        "Filter": graph.constant(op.weights, found[0], dtypes.INT8),
        "InputZero": graph.constant(f"{codes.name}.zero", zeros, dtypes.UINT8),
        "Scale": graph.constant(f"{op.weights.name}.scale", found[1]),
        "Bias": op.bias,
        "ResidualData": op.residual,
    }
    if isinstance(op, Conv2d):
        op_type, attrs = "lite_int8_conv2d", {key: op.desc.attrs[key] for key in _GEOMETRY if key in op.desc.attrs}
    else:
        op_type, attrs = "lite_int8_fc", {"row_axes": op.x_row_axes if isinstance(op, Mul) else -1}
    graph.replace(op, node(op_type, inputs, {"Output": op.out}, attrs | op.activation.as_attrs()))
    return True


@rewrites(Recoding, LOWER)
def add_codes(graph: Graph, op: Recoding) -> bool:
    source = _codes_behind(graph, op.residual, op.channel_axis)
    if source is None or not _keeps_channels(graph, op):
        return False
    graph.replace(op, changed(op, {"ResidualData": source[0], "ResidualGrid": source[1]}))
    return True


@rewrites(Recode, LOWER)
def reuse_codes(graph: Graph, op: Recode) -> bool:
    """Codes that exist already are not made again."""
    grid = op.output_grid
    if grid is None or not op.only_quantizes() or not grid.is_weight:
        return False

    def is_same_grid(other: Tensor | None) -> bool:
        return other is not None and other.is_weight and np.array_equal(other.array, grid.array)

    for twin in graph.readers(op.x):
        is_alike = graph.runs_before(twin, op) and twin.desc.attrs == op.desc.attrs
        if is_alike and isinstance(twin, Recode) and twin.only_quantizes() and is_same_grid(twin.output_grid):
            return graph.forward(op, twin.out)
    source = _codes_behind(graph, op.x, op.channel_axis)
    if source is None:
        return False
    if is_same_grid(source[1]) and op.code_range == (0, LARGEST_CODE):
        return graph.forward(op, source[0])
    graph.replace(op, changed(op, {"X": source[0], "InputGrid": source[1]}, {"round_type": -1}))
    return True


@rewrites(Recode, LOWER)
def quantize_in_epilogue(graph: Graph, op: Recode) -> bool:
    producer = graph.private_writer(op.x, Recoding) if op.only_quantizes() else None
    if producer is None or not producer.writes_values or producer.activation.kind not in EXACT_KINDS:
        return False
    if not _fits(op.output_grid, op.channel_axis, producer.channel_axis) or not _keeps_channels(graph, producer):
        return False
    fused = changed(producer, {"OutputGrid": op.output_grid}, {"code_range": list(op.code_range)})
    graph.replace(op, writing(producer, op.out, fused))
    return True


def _pooling_codes(op: Pool2d, codes: Tensor, out: Tensor) -> OpDesc:
    return node("lite_int8_max_pool2d", {"X": codes}, {"Out": out}, op.desc.attrs)


@rewrites(Pool2d, LOWER)
def dequantize_after_pooling(graph: Graph, op: Pool2d) -> bool:
    axis = -1 if op.is_channels_last else 1
    source = _codes_behind(graph, op.x, axis) if is_sliding_max(op) else None
    if source is None:
        return False
    pooled = graph.variable(op.out)
    graph.replace(op, _pooling_codes(op, source[0], pooled), dequantizing(pooled, source[1], op.out, axis))
    return True


@rewrites(Recode, LOWER)
def quantize_before_pooling(graph: Graph, op: Recode) -> bool:
    """Only where that brings it next to an integer op, since it then has more pixels to quantise."""
    pool = graph.private_writer(op.x, Pool2d) if op.only_quantizes() else None
    if pool is None or not is_sliding_max(pool):
        return False
    if not (graph.private_writer(pool.x, Recoding) or graph.private_writer(pool.x, Concat)):
        return False
    if not _fits(op.output_grid, op.channel_axis, -1 if pool.is_channels_last else 1):
        return False
    codes = graph.variable(pool.x)
    graph.replace(op, writing(op, codes, changed(op, {"X": pool.x})), _pooling_codes(pool, codes, op.out))
    return True


@rewrites(Recode, LOWER)
def quantize_before_joining(graph: Graph, op: Recode) -> bool:
    concat, grid = graph.private_writer(op.x, Concat) if op.only_quantizes() else None, op.output_grid
    if concat is None or grid is None or not grid.is_weight or concat.axis_tensor or not graph.infer(concat):
        return False
    is_by_channel = grid.shape[1] > 1 and concat.along == op.channel_axis % op.x.rank
    if not all(part.size for part in concat.parts):
        return False
    descs, parts = [], []
    for part, start, end in zip(concat.parts, concat.starts, concat.starts[1:]):
        own = new_grid(graph, part, *grid.array[:, start:end]) if is_by_channel else grid
        parts.append(graph.variable(part))
        descs.append(writing(op, parts[-1], changed(op, {"X": part, "OutputGrid": own})))
    graph.replace(op, *descs, node("concat", {"X": parts}, {"Out": op.out}, concat.desc.attrs))
    return True
