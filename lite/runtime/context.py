"""What one run needs for itself. A model keeps a pool of these, so that threads can share it."""

from ..core import LiteError, Op, Program, Scope, create_op
from .memory import map_bytes
from .native import ffi, lib

_HUGE_PAGES_FROM = 1 << 20


class Context:
    """An arena, scratch, worker threads, and private copies of the ops that NumPy runs."""

    def __init__(self, program: Program, threads: int) -> None:
        self.c = ffi.new("lite_context *")
        self.arena_size = self.scratch_size = -1
        self.memory = map_bytes(0, huge_pages=False)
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
        arena_size, scratch_size = max(arena_size, self.arena_size), max(scratch_size, self.scratch_size)
        size = arena_size + scratch_size * self.threads
        if size > len(self.memory):
            # Pages that are never touched cost nothing, so leave room for the next slightly larger shape.
            self.memory = map_bytes(size + size // 2, huge_pages=size >= _HUGE_PAGES_FROM)
        self.c.scratch = ffi.from_buffer(self.memory)
        self.c.scratch_stride = scratch_size
        self.c.arena = self.c.scratch + scratch_size * self.threads
        self.arena_size, self.scratch_size = arena_size, scratch_size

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
