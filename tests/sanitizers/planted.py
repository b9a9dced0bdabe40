"""Commits the fault that its argument names, which a sanitizer must report. tools/sanitize.py runs it."""

import sys
from unittest import mock

import numpy as np

from lite.planner.builder import TapeBuilder
from lite.runtime.native import ffi, lib

from support import build, noise, op, outputs_of


def overrun():
    """A tensor in the arena is given room for one value too few."""

    def new_buffer(builder, place, size, position=0, real=TapeBuilder._new_buffer):
        return real(builder, place, max(size - 4, 0), position)

    feeds = {"x": noise(3, 7)}
    with mock.patch.object(TapeBuilder, "_new_buffer", new_buffer):
        outputs_of(build([op("softmax", "x", "a"), op("softmax", "a", "y")], feeds), feeds)


def misalignment():
    """Floats are read from an odd address."""
    matrix, packed = (ffi.from_buffer(np.zeros(99, np.float32)) + offset for offset in (1, 0))
    lib.lite_pack_winograd(ffi.cast("float *", matrix), 1, 1, 2, 4, 4, ffi.cast("float *", packed))


{"overrun": overrun, "misalignment": misalignment}[sys.argv[1]]()
