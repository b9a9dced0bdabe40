"""What one run needs for itself. A model keeps a pool of these, so that threads can share it."""

import math
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core import Array, LiteError, Op, Program, Scope, ShapeError, Value, create_op
from ..core.limits import limits, the_limit
from ..core.values import data_of
from .memory import map_bytes
from .native import ffi, lib

_HUGE_PAGES_FROM = 1 << 20
_LARGE_FROM = 32 << 20
_VERY_LARGE_FROM = 128 << 20
# Getting fresh pages takes a fraction of a very large run, which matters only if such runs follow each other closely.
_LONE_AFTER_SECONDS = 10
_OVERSIZED_BY, _OVERSIZED_RUNS = 6, 8
_NO_MEMORY: Array = np.empty(0, np.uint8)


def _bytes_held(values: Iterable[Value]) -> int:
    """Views of one array count once, and tensor arrays with their elements."""
    sizes, waiting = {}, list(values)
    while waiting:
        data = data_of(waiting.pop())
        if data.dtype.hasobject:
            waiting += [item for item in data if item is not None]
        whole = data.base if isinstance(data.base, np.ndarray) else data
        sizes[id(whole)] = whole.nbytes
    return sum(sizes.values())


class Context:
    """An arena, scratch, worker threads, and private copies of the ops that NumPy runs."""

    def __init__(self, program: Program, threads: int) -> None:
        self.threads = threads
        self.headroom = limits.memory_bytes
        """Each step takes off what it allocates. Nothing is added back until that runs out, and `recount` is called."""
        self._program = program
        self._scope: Scope | None = None
        self._ops: dict[Op, Op] = {}
        self._recent_need = self._oversized_runs = 0
        self._last_very_large = -math.inf
        self.c = ffi.new("lite_context *")
        self.pool: Any = None
        self.memory = _NO_MEMORY
        self.arena_size = self.scratch_size = -1
        self.is_large = False
        """Then tapes call `reserve` on every run, so that it sees what they need."""

    def start_afresh(self) -> None:
        """Lets go of all that C uses."""
        self._let_go()
        self.c, self.pool = ffi.new("lite_context *"), None

    def recount(self, values: Iterable[Value], wanted: int, what: object) -> None:
        """Refuses if the tensors of a run, with the `wanted` bytes that `what` is about to take, pass the limit."""
        total = _bytes_held(values) + wanted
        if total > limits.memory_bytes:
            raise ShapeError(f"{what}: the run needs {total} bytes, past {the_limit('memory_bytes')}")
        self.headroom = limits.memory_bytes - total

    def reserve(self, arena_size: int, scratch_size: int) -> None:
        """Grows to hold an arena, and scratch for each thread, of at least these sizes."""
        if self.threads > 1 and self.pool is None:
            self.pool = self._new_pool()
        self._recent_need = max(self._recent_need, arena_size + scratch_size * self.threads)
        arena_size, scratch_size = max(arena_size, self.arena_size), max(scratch_size, self.scratch_size)
        size = arena_size + scratch_size * self.threads
        self.arena_size = self.scratch_size = -1  # so that, if this is interrupted, the next run comes here again
        if size > len(self.memory):
            self._let_go()  # first, so that the old and the new are never held together
            # Pages that are never touched cost nothing, so leave room for the next slightly larger shape.
            self.memory = map_bytes(size + min(size // 2, _VERY_LARGE_FROM), huge_pages=size >= _HUGE_PAGES_FROM)
        self.c.pool = self.pool or ffi.NULL
        self.c.scratch = ffi.from_buffer(self.memory)
        self.c.scratch_stride = scratch_size
        self.c.arena = self.c.scratch + scratch_size * self.threads
        self.arena_size, self.scratch_size, self.is_large = arena_size, scratch_size, size >= _LARGE_FROM

    def _new_pool(self) -> Any:
        pool = lib.lite_pool_create(self.threads)
        if not pool:
            raise LiteError(f"out of memory: cannot make a pool of {self.threads} threads")
        return ffi.gc(pool, lib.lite_pool_destroy)

    def end_large_run(self) -> None:
        """Gives the memory back after a lone very large run, or once several in a row have used only a small part."""
        need, self._recent_need = self._recent_need, 0
        self._oversized_runs = self._oversized_runs + 1 if need * _OVERSIZED_BY < len(self.memory) else 0
        is_lone = False
        if need >= _VERY_LARGE_FROM:
            now = time.monotonic()
            is_lone, self._last_very_large = now - self._last_very_large > _LONE_AFTER_SECONDS, now
        if is_lone or self._oversized_runs >= _OVERSIZED_RUNS:
            self._let_go()

    def _let_go(self) -> None:
        self.arena_size = self.scratch_size = -1
        self.memory, self.is_large, self._oversized_runs = _NO_MEMORY, False, 0

    def own_copy(self, op: Op) -> Op:
        """The same op, attached to variables that no other run uses."""
        copy = self._ops.get(op)
        if copy is None:
            self._scope = self._scope or self._program.new_scope()
            for tensor in op.inputs:
                self._scope.var(tensor.name, tensor.kind)
            copy = create_op(op.type)
            copy.attach_impl(op.desc, self._scope)
            self._ops[op] = copy
        return copy
