"""A model's files, on disk or in memory. Names from a model file never lead outside the model's folder."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TypeAlias

from ..core import ModelError, Program
from ..core.limits import require_room

HEAD_BYTES = 4096
"""How much of a file is read to tell what it is."""

Bytes: TypeAlias = bytes | bytearray | memoryview
Source: TypeAlias = str | os.PathLike[str] | Bytes | tuple[Bytes, Bytes] | Mapping[str, Bytes] | Program
"""A model's folder or main file; one file's content; a (graph, weights) pair; files' contents by name; or a
program that has been read already."""


class ModelFile(ABC):
    """A file that may belong to a model. `str` gives its name for messages."""

    name: str

    @abstractmethod
    def is_file(self) -> bool: ...

    @abstractmethod
    def open(self) -> BinaryIO:
        """Opens it to read. The stream can seek."""

    @abstractmethod
    def how_to_add(self, name: str) -> str:
        """Advice on supplying a file that this one needs."""

    @abstractmethod
    def neighbours(self) -> list[str]:
        """The names of the other files in its folder."""

    @abstractmethod
    def _sibling(self, name: str) -> ModelFile: ...

    @property
    def stem(self) -> str:
        return os.path.splitext(self.name)[0]

    def read_bytes(self, limit: int = -1) -> bytes:
        with self.open() as file:
            if limit < 0 and file.seekable():  # a config may come through a pipe
                require_room(file.seek(0, io.SEEK_END), self)
                file.seek(0)
            return file.read(limit)

    def beside(self, name: str) -> ModelFile:
        """The file that this one refers to by `name`, which may not exist."""
        parts = PurePosixPath(name)
        if parts.is_absolute() or ".." in parts.parts or "\x00" in name:
            raise ModelError(f"{self} refers to {name!r}, which is not inside its folder")
        return self._sibling(str(parts))

    def first_beside(self, *names: str) -> ModelFile | None:
        return next((file for name in names if (file := self.beside(name)).is_file()), None)


class DiskFile(ModelFile):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self.name = self._path.name

    def __str__(self) -> str:
        return str(self._path)

    def is_file(self) -> bool:
        return os.path.isfile(self._path)

    def open(self) -> BinaryIO:
        return self._path.open("rb")

    def how_to_add(self, name: str) -> str:
        others = ", ".join([other for other in self.neighbours() if other.endswith(".pdiparams")][:4])
        return f"put {name} beside it" + (f" (the folder has {others}; the names must match)" if others else "")

    def neighbours(self) -> list[str]:
        return sorted(path.name for path in self._path.parent.glob("*") if path != self._path)

    def _sibling(self, name: str) -> ModelFile:
        return DiskFile(self._path.parent / name)


class MemoryFile(ModelFile):
    """One of `files`. With `other`, every name that it refers to means that file, as in a (graph, weights) pair."""

    def __init__(self, key: str, files: Mapping[str, bytes], other: str | None = None) -> None:
        self._key, self._files, self._other = key, files, other
        self.name = PurePosixPath(key).name

    def __str__(self) -> str:
        return f"{self._key} (in memory)"

    def is_file(self) -> bool:
        return self._key in self._files

    def open(self) -> BinaryIO:
        if not self.is_file():
            raise ModelError(f"{self._key} is needed, but only {', '.join(self._files)} was given")
        return io.BytesIO(self._files[self._key])

    def how_to_add(self, name: str) -> str:
        return f"give a (graph, weights) pair, or a mapping that also has {name!r}"

    def neighbours(self) -> list[str]:
        return [key for key in self._files if key != self._key]

    def _sibling(self, name: str) -> ModelFile:
        return MemoryFile(self._other or str(PurePosixPath(self._key).parent / name), self._files)
