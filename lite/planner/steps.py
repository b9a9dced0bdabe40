"""The steps of a tape while it is being planned."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

from ..core import Op
from .views import View

# As in kernels_c/runtime/tape.h and stage.h.
SPLIT_NONE, SPLIT_PARTS, SPLIT_ROWS = range(3)
MAX_STAGES = 16

_DOUBLE_TO_FLOAT = struct.Struct("<f")
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103


def real_word(value: float) -> int:
    """A float32 argument as a word of the tape."""
    if abs(value) >= _FLOAT32_OVERFLOW:
        value *= float("inf")
    return int.from_bytes(_DOUBLE_TO_FLOAT.pack(value), "little")


class Window(NamedTuple):
    """Which input rows a stage reads: for output row y, `extent` rows from y * stride - pad on."""

    extent: int = 1
    """0 when it may read any row, so that its input has to be whole."""
    stride: int = 1
    pad: int = 0
    granule: int = 1
    """It computes output rows in groups of this many."""


class Step:
    """One kernel call. A stage's `views` begin with its output, its input and its other input."""

    failure = ""
    window: Window | None = None
    weight_bytes = 0
    channel_slices = 1
    # What the scheduler decides:
    split = SPLIT_NONE
    stages = 0
    band = 0
    feeders: Sequence[int] = (-1, -1)
    """The positions in its chain of the stages that fill its two inputs."""
    rings: Sequence[int] = (0, 0, 0)
    """The rows that are kept of its output and its two inputs; 0 for all."""

    def __init__(
        self,
        op: Op | None,
        kernel: str,
        views: tuple[View | None, ...],
        words: tuple[int, ...],
        work: int,
        multiply_adds: int,
        scratch: int,
    ) -> None:
        self.op = op
        self.kernel = kernel
        self.views = views
        self.words = words
        self.work = work
        self.multiply_adds = multiply_adds
        self.scratch = scratch
        first = views[0]
        assert first is not None
        self.out = first
