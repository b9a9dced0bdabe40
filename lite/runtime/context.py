"""What one run needs for itself. A model keeps a pool of these, so that threads can share it."""

from ..core import Array, LiteError, Op, Program, Scope, create_op
from .memory import map_bytes
from .native import ffi, lib

_HUGE_PAGES_FROM = 1 << 20
_LARGE_FROM = 32 << 20
_OVERSIZED_BY, _OVERSIZED_RUNS = 6, 8


class Context:
    """An arena, scratch, worker threads, and private copies of the ops that NumPy runs."""

    def __init__(self, program: Program, threads: int) -> None:
        self.c = ffi.new("lite_context *")
        self.memory: Array = map_bytes(0, huge_pages=False)
        self.arena_size = self.scratch_size = -1
        self.is_large = False
        """Then tapes call `reserve` on every run, so that it sees what they need."""
        self._recent_need = self._oversized_runs = 0
        self._program = program
        self.threads = threads
        self._pool = None
        self._scope: Scope | None = None
        self._ops: dict[Op, Op] = {}

    def reserve(self, arena_size: int, scratch_size: int) -> None:
        """Grows to hold an arena, and scratch for each thread, of at least these sizes."""
        if self.threads > 1 and self._pool is None:
            pool = lib.lite_pool_create(self.threads)
            if not pool:
                raise LiteError(f"out of memory: cannot make a pool of {self.threads} threads")
            self._pool = self.c.pool = ffi.gc(pool, lib.lite_pool_destroy)
        self._recent_need = max(self._recent_need, arena_size + scratch_size * self.threads)
        arena_size, scratch_size = max(arena_size, self.arena_size), max(scratch_size, self.scratch_size)
        size = arena_size + scratch_size * self.threads
        if size > len(self.memory):
            self._let_go()  # first, so that the old and the new are never held together
            # Pages that are never touched cost nothing, so leave room for the next slightly larger shape.
            self.memory = map_bytes(size + size // 2, huge_pages=size >= _HUGE_PAGES_FROM)
        self.c.scratch = ffi.from_buffer(self.memory)
        self.c.scratch_stride = scratch_size
        self.c.arena = self.c.scratch + scratch_size * self.threads
        self.arena_size, self.scratch_size, self.is_large = arena_size, scratch_size, size >= _LARGE_FROM

    def end_large_run(self) -> None:
        """Gives the memory back once several runs in a row have needed only a small part of it."""
        is_oversized = self._recent_need * _OVERSIZED_BY < len(self.memory)
        self._oversized_runs = self._oversized_runs + 1 if is_oversized else 0
        self._recent_need = 0
        if self._oversized_runs >= _OVERSIZED_RUNS:
            self._let_go()

    def _let_go(self) -> None:
        self.arena_size = self.scratch_size = -1
        self.memory, self.is_large, self._oversized_runs = map_bytes(0, huge_pages=False), False, 0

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
