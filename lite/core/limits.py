"""Sizes past which lite refuses, so that a damaged model fails quickly and offsets in C cannot overflow."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from numbers import Real

from .errors import ConfigError, LiteError, ModelError, suggestion

# These two are built into the kernels, which index one thread's workspace with 32 bits.
MAX_RANK = 16
MAX_SCRATCH_BYTES = 1 << 31

_LARGEST = sys.maxsize // 2
# A tape's offsets have 40 bits. Bodies are read and run by recursion, which has to fit Python's stack.
_CEILINGS = {"tensor_bytes": min(1 << 39, _LARGEST), "nesting": 100}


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
        most = _CEILINGS.get(name, _LARGEST)
        if isinstance(value, bool) or not isinstance(value, Real) or not 1 <= value <= most or value % 1:
            raise ConfigError(f"the limit {name} must be a whole number from 1 to {most}, not {value!r}")
    vars(limits).update({name: int(value) for name, value in changes.items()})
    return before


def the_limit(name: str) -> str:
    """The end of a refusal: the limit, and how to raise it."""
    return f"the limit {name}={getattr(limits, name)}; raise it with lite.set_limits({name}=N) or --limit {name}=N"


def require_room(size: int, what: object) -> None:
    """Refuses a file, or a model's weights, of more bytes than a model may hold."""
    if size > limits.memory_bytes:
        raise ModelError(f"{what}: {size} bytes are past {the_limit('memory_bytes')}")


@contextmanager
def within_resources() -> Iterator[None]:
    """Reports a model for which the process has too little memory or stack as a LiteError."""
    try:
        yield
    except MemoryError as error:
        raise LiteError(f"out of memory: {error}") from error
    except RecursionError as error:
        raise ModelError("the model is nested too deeply for Python's stack") from error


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
