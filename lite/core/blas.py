"""NumPy's linear algebra, kept on the calling thread. Reference kernels use these in place of `@`.

Left alone, a BLAS takes every core whatever a model's `threads` says, and its workers spin on afterwards.
"""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from .values import Array


@functools.cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Limit:
    """A BLAS has one setting for the whole process, so the first user lowers it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: set[int] = set()
        self._original: Any = None
        os.register_at_fork(after_in_child=self._forget_users)

    def enter(self) -> None:
        with self._lock:
            self._users.add(threading.get_ident())
            if self._original is None:
                self._original = _libraries().limit(limits=1)

    def leave(self) -> None:
        with self._lock:
            self._users.discard(threading.get_ident())
            if not self._users and self._original is not None:
                self._original.restore_original_limits()
                self._original = None

    def _forget_users(self) -> None:
        self._lock, self._users = threading.Lock(), set()
        self.leave()


_limit = _Limit()


def _on_one_thread(function: Callable[..., Any]) -> Callable[..., Array]:
    def limited(*arguments: Any, **options: Any) -> Array:
        try:
            _limit.enter()
            return np.asarray(function(*arguments, **options))
        finally:
            _limit.leave()

    return limited


matmul = _on_one_thread(np.matmul)
tensordot = _on_one_thread(np.tensordot)
einsum = _on_one_thread(np.einsum)
inverse = _on_one_thread(np.linalg.inv)
