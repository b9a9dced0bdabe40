"""Finds the model at a path, and tells its format from its content."""

import os
from collections.abc import Callable
from pathlib import Path

from ..core import ModelError, Program

_HEAD_BYTES = 4096


def _read_paddle(path: Path) -> Program:
    from .pdmodel import read_pdmodel

    return read_pdmodel(path)


def _read_op_list(path: Path) -> Program:
    from .op_list import read_op_list

    return read_op_list(path)


def _read_lite(path: Path) -> Program:
    from .lite_file import read_lite

    return read_lite(path)


def _is_paddle_program(head: bytes) -> bool:
    """A ProgramDesc opens with its first block (field 1), and that with its index (field 1), which is 0."""
    return head[:1] == b"\x0a" and b"\x08\x00\x10" in head[2:9]


def _is_text(head: bytes) -> bool:
    return bool(head) and b"\x00" not in head


def _looks_like_op_list(path: Path) -> bool:
    import re

    return bool(re.search(rb'\[\[\s*ops\s*\]\]|"ops"\s*:|^\s*ops\s*=', path.read_bytes(), re.MULTILINE))


def _reader_for(path: Path, is_named: bool) -> Callable[[Path], Program] | None:
    """`is_named` says that the user pointed at this very file, so any text is taken for an op list."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"\x89LITE"):
        return _read_lite
    if _is_paddle_program(head):
        return _read_paddle
    if _is_text(head) and (is_named or _looks_like_op_list(path)):
        return _read_op_list
    return None


def _read_folder(folder: Path) -> Program:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    models = [(path, reader) for path in files if (reader := _reader_for(path, is_named=False))]
    # What `lite opt` wrote beside its source does not make the folder ambiguous.
    models = [model for model in models if model[1] is not _read_lite] or models
    if len(models) > 1:
        names = ", ".join(path.name for path, _ in models)
        raise ModelError(f"{folder} holds {len(models)} models ({names}); name the file of the one to load")
    if not models:
        names = ", ".join(path.name for path in files[:8]) + ", ..." * (len(files) > 8)
        raise ModelError(f"{folder} holds no model that lite can read; it has {names or 'no files'}")
    path, reader = models[0]
    return reader(path)


def read_model(source: str | os.PathLike[str]) -> Program:
    """Reads the model in a folder, or the one whose main file this is."""
    if not isinstance(source, str | os.PathLike):
        raise ModelError(f"a model is named by its path, not by {type(source).__name__}")
    path = Path(source)
    try:
        if path.is_dir():
            return _read_folder(path)
        if not path.is_file():
            raise ModelError(f"{path}: no such file or folder")
        reader = _reader_for(path, is_named=True)
        if reader is None:
            what = "is empty" if path.stat().st_size == 0 else "is not the main file of a model that lite can read"
            raise ModelError(
                f"{path} {what}; name a .pdmodel, a __model__, a .lite file, an op list, or a model's folder"
            )
        return reader(path)
    except OSError as error:
        raise ModelError(f"{error.filename or path}: {error.strerror or error}") from error
