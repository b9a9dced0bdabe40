"""Plays tapes with every buffer on its own, ending at a page that cannot be touched.

A read or write past the end of a buffer then kills the test run, and a write before its start changes a canary.
Buffers start out as NaN, so a read of something that was never written shows in the result.
Under AddressSanitizer each buffer is an allocation of its exact size instead, so the bytes on both sides are poisoned.
"""

import contextlib
import ctypes
import mmap
import weakref
from array import array
from unittest import mock

import numpy as np

from lite import InputError
from lite.planner.planner import Planner
from lite.planner.views import IN_ARENA, IN_EXTERNAL, OFFSET_BITS
from lite.runtime.native import ffi, lib
from lite.runtime.tape import Tape

from .targets import foreign_player

_POISON = 0xFF
_CANARY_BYTES = 256
_PROT_NONE = 0
_libc = ctypes.CDLL(None)
_IS_SANITISED = hasattr(_libc, "__asan_init")


def _before_a_guard_page(size):
    """A canary, and the bytes that follow it."""
    length = -(-(size + _CANARY_BYTES) // mmap.PAGESIZE) * mmap.PAGESIZE
    whole = np.frombuffer(mmap.mmap(-1, length + mmap.PAGESIZE), np.uint8)
    end = ctypes.c_void_p(whole.ctypes.data + length)
    assert _libc.mprotect(end, ctypes.c_size_t(mmap.PAGESIZE), _PROT_NONE) == 0
    return whole[: length - size], whole[length - size : length]


def _between_red_zones(size):
    address = ctypes.c_void_p()
    assert _libc.posix_memalign(ctypes.byref(address), ctypes.c_size_t(64), ctypes.c_size_t(size)) == 0
    block = (ctypes.c_uint8 * size).from_address(address.value)
    weakref.finalize(block, _libc.free, address)
    return np.empty(0, np.uint8), np.frombuffer(block, np.uint8)


class Guarded:
    def __init__(self, size, content=None):
        self.canary, self.data = (_between_red_zones if _IS_SANITISED else _before_a_guard_page)(size)
        self.canary[:] = self.data[:] = _POISON
        self.original = None if content is None else content.reshape(-1).view(np.uint8)
        if content is not None:
            self.data[:] = self.original
        self.pointer = ffi.from_buffer(self.data)

    def check(self):
        assert (self.canary == _POISON).all(), "a kernel wrote before the start of a buffer"
        assert self.original is None or (self.data == self.original).all(), "a kernel wrote to an input or a weight"


def _without_arena(tape, first_external):
    """The tape's words with each buffer of the arena as a further external, and the sizes of those."""
    words, sizes = array("q", tape.words), []
    for buffer in {view.buffer for group in tape.groups for step in group for view in step.views if view}:
        if buffer.place == IN_ARENA:
            entry = 2 + 2 * (buffer.ref >> OFFSET_BITS)
            words[entry : entry + 2] = array("q", [IN_EXTERNAL, first_external + len(sizes)])
            sizes.append(buffer.size)
    return words, sizes


def _play(tape, inputs, context):
    context.reserve(0, 0)  # for its threads
    results = [np.empty(shape, dtype) for _, shape, dtype, _ in tape.outputs]
    externals = [*(Guarded(x.nbytes, x) for x in inputs), *(Guarded(result.nbytes) for result in results)]
    constants = [Guarded(constant.nbytes, constant) for constant in tape.constants]
    scratch = Guarded(tape.scratch_size * context.threads)
    words, sizes = _without_arena(tape, len(externals))
    externals += map(Guarded, sizes)
    owned = ffi.from_buffer("int64_t[]", words), ffi.new("void *[]", [each.pointer for each in constants])
    plan = ffi.new("lite_plan *", (tape._plan.kernels, *owned))
    memory = {"scratch": scratch.pointer, "scratch_stride": tape.scratch_size, "pool": context.c.pool}
    if lib.lite_run(plan, ffi.new("lite_context *", memory), [each.pointer for each in externals]):
        raise InputError("a kernel refused its data")
    for guarded in (*externals, *constants, scratch):
        guarded.check()
    for result, guarded in zip(results, externals[len(inputs) :]):
        result.reshape(-1).view(np.uint8)[:] = guarded.data
    return results


def _make_dirty(tape, context):
    context.reserve(tape.arena_size, tape.scratch_size)
    context.memory[: tape.arena_size + context.scratch_size * context.threads] = _POISON


def dirty_arenas():
    """Inside this, each tape starts with its arena and scratch full of NaN."""

    def play_dirty(tape, inputs, context, play=Tape.play):
        _make_dirty(tape, context)
        return play(tape, inputs, context)

    return mock.patch.object(Tape, "play", play_dirty)


@contextlib.contextmanager
def guarded_tapes():
    """Models planned and run inside this play each tape twice, under guards and as usual, and must agree."""
    finish, play = Planner._finish, Tape.play

    def play_both_ways(tape, inputs, context):
        if player := foreign_player(tape):  # once is enough: the arena's layout is the same on any machine
            return player.play(tape, inputs, context.threads, *_without_arena(tape, len(inputs) + len(tape.outputs)))
        _make_dirty(tape, context)
        results = play(tape, inputs, context)
        for usual, guarded in zip(results, _play(tape, inputs, context)):
            assert usual.tobytes() == guarded.tobytes(), "the result depends on where buffers lie"
        return results

    def keep_steps(planner, stretch, tape, keep_steps):
        return finish(planner, stretch, tape, True)

    with mock.patch.object(Planner, "_finish", keep_steps), mock.patch.object(Tape, "play", play_both_ways):
        yield
