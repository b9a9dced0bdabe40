"""The lock for work that other threads must not see half done: importing ops, and planning."""

import os
import threading

preparing = threading.RLock()

# A fork waits for it. The child would otherwise inherit it locked, by a thread that it does not have.
os.register_at_fork(before=preparing.acquire, after_in_parent=preparing.release, after_in_child=preparing.release)
