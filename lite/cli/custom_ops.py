"""Runs the Python files that `--ops` names, so that they register their ops."""

import sys
import traceback
import types
from pathlib import Path

from ..core import LiteError


def run_op_file(path: str) -> None:
    # The module has to outlive this call, and must not hide another of the same name.
    module = types.ModuleType(f"lite_custom_ops_{len(sys.modules)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    except Exception as error:  # it is the user's code, and may raise anything
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise LiteError(f"--ops {where}: {type(error).__name__}: {error}") from error
