"""Writes a file so that readers see the old one or the new one, never a part."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..core import LiteError


def write_atomically(path: str | os.PathLike[str], parts: Iterable[bytes | memoryview]) -> None:
    target = Path(os.path.realpath(path))
    draft = target.parent / f".lite-{os.urandom(8).hex()}.part"
    try:
        if target.exists() and not target.is_file():
            raise LiteError(f"cannot write {path}: it is not a regular file")
        try:
            with draft.open("xb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LiteError(f"cannot write {path}: {error.strerror}") from error
