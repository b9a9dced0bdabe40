"""Builds the shared C library for a target's machine."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..core import LiteError
from ..planner.targets import Target
from ..toolchain.build import build_library
from ..toolchain.compilers import BuildError, choose_compiler


@contextlib.contextmanager
def build_errors(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Turns what can go wrong while building into `folder` into a LiteError."""
    try:
        yield
    except BuildError as error:
        raise LiteError(str(error)) from error
    except OSError as error:
        raise LiteError(f"cannot build into {folder}: {error}") from error


def build_kernels(target: Target, folder: Path, cc: str | None = None) -> Path:
    """The library holds every instruction set of the target's machine, as a wheel's does."""
    with build_errors(folder):
        return build_library(choose_compiler(target.require_instruction_set().machine, cc, static=False), folder)
