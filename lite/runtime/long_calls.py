"""Keeps Ctrl-C working while C plays a long tape.

Python handles signals only on its main thread, and only between calls. So that thread hands the call to another, and
waits.
"""

import threading
from typing import Any

from .context import Context
from .native import lib


def run_interruptibly(plan: Any, context: Context, externals: list[Any], owner: object) -> int:
    """Like `lite_run`. `owner` holds the memory that `plan` points to."""
    if threading.current_thread() is not threading.main_thread():
        return int(lib.lite_run(plan, context.c, externals))
    c_context, statuses, done = context.c, [], threading.Event()

    def call(*kept_alive: object) -> None:
        try:
            statuses.append(lib.lite_run(plan, c_context, externals))
        finally:
            done.set()

    try:
        try:
            threading.Thread(target=call, args=(lib, owner, context.memory, context.pool), daemon=True).start()
        except RuntimeError:  # the process may have no more threads
            call()
        done.wait()
    except BaseException:
        # C goes on to the end of its step, in memory that it now has to itself.
        context.start_afresh()
        c_context.stop = 1
        raise
    return int(statuses[0])
