"""Sizes past which lite refuses, so that a damaged model fails quickly and offsets in C cannot overflow."""

import os
import sys
from math import prod

from .errors import ConfigError, suggestion

# These two are built into the kernels, which index one thread's workspace with 32 bits.
MAX_RANK = 16
MAX_SCRATCH_BYTES = 1 << 31

_LARGEST = sys.maxsize // 2
# Bodies are read and run by recursion, which has to fit Python's stack.
_DEEPEST = 100


class Limits:
    """The limits that users can change. Read one where it is checked, since it may have changed after import."""

    def __init__(self) -> None:
        self.tensor_bytes = min(1 << 34, _LARGEST)
        self.memory_bytes = min(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), _LARGEST)
        """Of a model's weights, and of the tensors that one run holds at a time."""
        self.ops = 200_000
        self.nesting = 32
        self.loop_iterations = 100_000
        self.array_length = 1 << 17


limits = Limits()


def set_limits(**changes: float) -> dict[str, int]:
    """Changes limits for the whole process, and returns all of them as they were before.

    They are tensor_bytes, memory_bytes, ops, nesting, loop_iterations and array_length.
    """
    before = dict(vars(limits))
    for name, value in changes.items():
        if name not in before:
            raise ConfigError(f"unknown limit {name!r}{suggestion(name, before)}")
        most = _DEEPEST if name == "nesting" else _LARGEST
        if isinstance(value, bool | str) or not hasattr(value, "__float__") or not 1 <= value <= most or value % 1:
            raise ConfigError(f"the limit {name} must be a whole number from 1 to {most}, not {value!r}")
    vars(limits).update({name: int(value) for name, value in changes.items()})
    return before


def the_limit(name: str) -> str:
    """The end of a refusal: the limit, and how to raise it."""
    return f"the limit {name}={getattr(limits, name)}; raise it with lite.set_limits({name}=N) or --limit {name}=N"


def shape_fault(shape: tuple[int, ...], itemsize: int) -> str | None:
    """Why no tensor may have this shape, as the rest of a sentence about the tensor."""
    if len(shape) > MAX_RANK:
        return f"is past the limit of rank {MAX_RANK}"
    if min(shape, default=0) < 0:
        return "has a negative size"
    # An empty tensor's other sizes count too: loops and index arrays are as long as they are.
    size = prod(size or 1 for size in shape) * itemsize
    for name in ("tensor_bytes", "memory_bytes"):
        if size > getattr(limits, name):
            return f"is past {the_limit(name)}"
    return None
