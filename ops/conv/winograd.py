"""3x3 convolution at stride 1 with 2.25 (F(2,3)) or 4 (F(4,3)) times fewer multiplications."""

from functools import partial
from itertools import pairwise

import numpy as np

from lite.core import Array
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import CODE_SLACK, WORK_PER_ELEMENT, spaced
from lite.runtime.native import floats, lib
from lite.toolchain.instruction_sets import FLOAT, kernel_name

from ..gemm import blocking, round_up
from .conv2d import Conv2d, Ending, Filtering, conv_kernel

# Weights that fit in no cache come from memory once for each block of tiles, so blocks then grow up to this.
_MAX_BLOCK = 64
_MIN_BLOCK = 12
_MAX_DILATION = 48
_STRIP_BYTES = 16384  # of integer sums that wait for the epilogue


Phase = tuple[View, Ending, tuple[int, ...]]
"""The input, the ending and the pads of a convolution without dilation."""


def refusal(op: Filtering) -> str | None:
    is_plain = op.weights.shape[2:] == (3, 3) and op.strides == (1, 1) and op.groups == 1
    return None if is_plain and max(op.dilations) <= _MAX_DILATION else "it is not a plain 3x3 at stride 1"


def every(view: View, axis: int, start: int, step: int) -> View:
    return view.sliced(axis, start, len(range(start, view.shape[axis], step)), step)


def _phases(op: Filtering, source: View, ending: Ending) -> list[Phase]:
    """A dilated convolution is a plain one for each phase of the dilation."""
    phases: list[Phase] = [(source, ending, ())]
    for axis, step, (pad, _) in zip((2, 3), op.dilations, op.pads):
        phases = [
            (
                every(view, axis, (start - pad) % step, step),
                end._replace(
                    out=every(end.out, axis, start, step),
                    residual=end.residual and every(end.residual, axis, start, step),
                ),
                (*pads, -((start - pad) // step)),
            )
            for view, end, pads in phases
            for start in range(min(step, ending.out.shape[axis]))
        ]
    return phases


def _as_batches(phases: list[Phase]) -> list[Phase]:
    """Phases of one image that are alike and begin at evenly spaced pixels become a batch, whose tiles share a GEMM."""

    def views_of(phase: Phase) -> list[View]:
        return [view for view in (phase[0], phase[1].out, phase[1].residual) if view]

    def steps(before: Phase, after: Phase) -> list[int] | None:
        pairs = list(zip(views_of(before), views_of(after)))
        is_alike = before[2] == after[2] and all(a.shape == b.shape for a, b in pairs)
        return [(b.offset - a.offset) // a.itemsize for a, b in pairs] if is_alike else None

    runs = [phases[:1]]
    for before, phase in pairwise(phases):
        apart = steps(before, phase)
        if apart is not None and (len(runs[-1]) == 1 or apart == steps(*runs[-1][:2])):
            runs[-1].append(phase)
        else:
            runs.append([phase])
    batches = []
    for run in runs:
        (_, ending, pads), apart = run[0], steps(run[0], run[:2][-1]) or []
        source, out, *residual = (
            view.strided((len(run), *view.shape[1:]), (step, *view.strides[1:]))
            for view, step in zip(views_of(run[0]), apart)
        )
        batches.append((source, ending._replace(out=out, residual=next(iter(residual), None)), pads))
    return batches


def packed_filter(op: Conv2d, tape: TapeBuilder, tile: int, taps: tuple[range, ...] = (range(3), range(3))) -> View:
    """`taps` picks up to three rows and columns of the kernel."""
    filters, channels, _, _ = op.weights.shape
    lanes, panel, positions = tape.instruction_set.lanes, blocking(tape, channels, filters).panel, (tile + 2) ** 2

    def pack(data: Array, packed: Array) -> None:
        rows, columns = (slice(each.start, each.stop, each.step) for each in taps)
        picked = data[:, :, rows, columns]
        if picked.shape[2:] != (3, 3):
            picked = np.pad(picked, [(0, 0), (0, 0), *((0, 3 - len(each)) for each in taps)])
        dense = np.require(picked, requirements=("C", "A"))
        lib.lite_pack_winograd(floats(dense), filters, channels, tile, panel, lanes, floats(packed))

    size = positions * channels * round_up(filters, lanes)
    return tape.packed(op.weights, ("winograd", tile, panel, taps), size, pack)


def _emit(op: Conv2d, tape: TapeBuilder, tile: int) -> None:
    weights, source, ending = packed_filter(op, tape, tile), op.input_image(tape, op.x), op.ending(tape)
    emit_phases(op, tape, weights, tile, source, ending)
    op.finish(tape, ending)


def emit_phases(
    op: Filtering, tape: TapeBuilder, weights: View, tile: int, source: View, ending: Ending, arithmetic: str = FLOAT
) -> None:
    phases = _phases(op, source, ending)
    for phase in _as_batches(phases) if len(phases) > 1 and source.shape[0] == 1 else phases:
        add_stage(tape, weights, tile, *phase, arithmetic)


def add_stage(
    tape: TapeBuilder,
    weights: View,
    tile: int,
    source: View,
    ending: Ending,
    pads: tuple[int, ...],
    arithmetic: str = FLOAT,
) -> None:
    batch, filters, height, width = ending.out.shape
    channels, lanes, positions = source.shape[1], tape.instruction_set.lanes, (tile + 2) ** 2
    depth = channels if arithmetic == FLOAT else -(-channels // 2)
    blocks = blocking(tape, depth, filters, arithmetic=arithmetic)
    tiles = batch * -(-height // tile) * -(-width // tile)
    input_stride, product_stride = spaced(round_up(depth, lanes)), spaced(round_up(filters, lanes))
    budget = max(tape.tuning["winograd_bytes"], weights.nbytes // 2)
    block = budget // (positions * (input_stride + product_stride) * 4)
    block = round_up(min(max(block, _MIN_BLOCK), _MAX_BLOCK, tiles), 4)
    # An odd number of cache lines apart, so that the positions of one tile spread over the cache's sets.
    input_plane, product_plane = (round_up(block * stride, 32) + 16 for stride in (input_stride, product_stride))
    scratch, strip = 4 * (input_stride + positions * (input_plane + product_plane)), []
    if arithmetic != FLOAT:
        tile_bytes = 4 * tile * tile * product_stride
        strip = [scratch, max(_STRIP_BYTES // tile_bytes, 1)]
        scratch += strip[1] * tile_bytes + CODE_SLACK
    tape.stage(
        kernel_name("winograd", arithmetic),
        (ending.out, source, ending.residual, weights, ending.bias, *ending.tables),
        Window(3, 1, pads[0], tile),
        (
            *(pads[1], block, input_stride, input_plane, product_stride, product_plane),
            *blocks,
            *strip,
            *ending.activation,
        ),
        work=tiles * positions * (depth * filters + (channels + filters) * WORK_PER_ELEMENT),
        multiply_adds=tiles * positions * channels * filters,
        scratch=scratch,
        weight_bytes=weights.nbytes,
        channel_slices=-(-filters // blocks.panel),
    )


conv_kernel("winograd4", refusal)(partial(_emit, tile=4))
conv_kernel("winograd2", refusal)(partial(_emit, tile=2))
