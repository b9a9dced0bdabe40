"""Memory for weights and arenas, taken straight from the operating system so that it goes straight back."""

from __future__ import annotations

import contextlib
import mmap
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import Array, LiteError
from .native import ffi

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_HUGE_PAGE = 2 << 20
CACHE_LINE = 64


def map_bytes(size: int, huge_pages: bool) -> Array:
    """Zeroed, page-aligned memory that takes up room only where it is touched."""
    spare = _HUGE_PAGE if huge_pages else 1
    try:
        mapping = mmap.mmap(-1, size + spare, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except (OSError, OverflowError) as error:
        raise LiteError(f"out of memory: cannot get {size} bytes") from error
    block = np.frombuffer(mapping, np.uint8)
    if not huge_pages:
        return block[:size]
    # Only a hint: a kernel without transparent huge pages refuses it, and nothing is lost but speed.
    with contextlib.suppress(OSError, AttributeError):
        mapping.madvise(mmap.MADV_HUGEPAGE)
    start = -block.ctypes.data % _HUGE_PAGE
    return block[start : start + size]


class WeightStore:
    """Hands out memory in the order asked for, so that weights lie in execution order and prefetching finds them."""

    def __init__(self, expected_bytes: int) -> None:
        self._huge_pages = expected_bytes >= 2 * _HUGE_PAGE
        self._chunk_size = min(2 * expected_bytes + (1 << 16), 64 << 20)
        self._rest: Array = np.zeros(0, np.uint8)
        self.arrays: list[Array] = []
        """All that has been handed out. Tapes refer to a weight by its index here."""
        self.pointers: list[Any] = []

    def allocate(self, count: int, dtype: DTypeLike) -> Array:
        """A zeroed array that starts on a cache line."""
        size = count * np.dtype(dtype).itemsize
        taken = -(-size // CACHE_LINE) * CACHE_LINE
        if taken > len(self._rest):
            self._rest = map_bytes(max(taken, self._chunk_size), self._huge_pages)
        block, self._rest = self._rest[:size], self._rest[taken:]
        # The pointer goes first, over any that an interruption between these lines has left.
        self.pointers[len(self.arrays) :] = [ffi.from_buffer(block)]
        self.arrays.append(block.view(dtype))
        return self.arrays[-1]
