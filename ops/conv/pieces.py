"""A large or strided kernel as a sum of 3x3 ones at stride 1, each of which Winograd computes."""

from itertools import product

from lite.planner import TapeBuilder

from ..epilogue import NO_ACTIVATION_WORDS
from .conv2d import Conv2d, Ending, conv_kernel
from .winograd import add_stage, every, packed_filter

_TILE = 4
# What a piece costs for each output, transforms included, in taps of a direct convolution.
_PIECE_COST = 3.5


def _cuts(taps: int, stride: int) -> list[range]:
    """The taps of each piece along an axis. They lie a stride apart, so they meet one phase of the input."""
    phases = (range(phase, taps, stride) for phase in range(min(stride, taps)))
    return [phase[first : first + 3] for phase in phases for first in range(0, len(phase), 3)]


def _refusal(op: Conv2d) -> str | None:
    if op.groups != 1 or op.dilations != (1, 1):
        return "it has groups or a dilation"
    rows, columns = map(_cuts, op.weights.shape[2:], op.strides)
    pieces, taps = len(rows) * len(columns), op.weights.shape[2] * op.weights.shape[3]
    return None if 1 < pieces <= taps / _PIECE_COST else "3x3 pieces would save it nothing"


@conv_kernel("winograd_pieces", _refusal)
def winograd_pieces(op: Conv2d, tape: TapeBuilder) -> None:
    image, ending = op.input_image(tape, op.x), op.ending(tape)
    pieces = list(product(*map(_cuts, op.weights.shape[2:], op.strides)))
    total = ending.residual
    for piece in pieces:
        source, pads = image, []
        for axis, taps, stride, (pad, _) in zip((2, 3), piece, op.strides, op.pads):
            source = every(source, axis, (taps.start - pad) % stride, stride)
            pads.append(-((taps.start - pad) // stride))
        weights = packed_filter(op, tape, _TILE, piece)
        if piece == pieces[-1]:
            end = ending._replace(residual=total)
        else:
            end = Ending(tape.new_image(ending.out.shape), total, None, NO_ACTIVATION_WORDS)
        add_stage(tape, weights, _TILE, source, end, tuple(pads))
        total = end.out
    op.finish(tape, ending)
