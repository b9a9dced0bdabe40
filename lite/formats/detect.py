"""Finds the model among what was given, and tells its format from its content."""

import importlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core import ModelError, Program
from .paths import Bytes, DiskFile, MemoryFile, ModelFile, Source

HEAD_BYTES = 4096


class Format(NamedTuple):
    """Where a format's reader is. It is imported only for a model in that format."""

    module: str
    reader: str

    def read(self, file: ModelFile) -> Program:
        program: Program = getattr(importlib.import_module(self.module, __package__), self.reader)(file)
        return program


LITE = Format(".lite_file", "read_lite")
PROTOBUF = Format(".pdmodel", "read_pdmodel")
NB = Format(".nb", "read_nb")
TWO_FILE_NB = Format(".nb", "read_two_file_nb")
OP_LIST = Format(".op_list", "read_op_list")


def _is_paddle_program(head: bytes) -> bool:
    """A ProgramDesc opens with its first block (field 1), and that with its index (field 1), which is 0."""
    return head[:1] == b"\x0a" and b"\x08\x00\x10" in head[2:9]


def _nb_format(head: bytes) -> Format | None:
    """Neither form has a signature. One opens with a count of blocks and the indices of the first and of its parent;
    the other with a small meta version, opt's version as text in 16 bytes, and the length of the graph."""
    if len(head) < 26:
        return None
    if head[0] and not any(head[1:12]) and head[12:16] in (b"\xff" * 4, bytes(4)) and any(head[16:20]):
        return TWO_FILE_NB if not any(head[20:24]) else None
    version = head[2:18].partition(b"\0")[0]
    is_text = all(32 <= letter < 127 for letter in version) and (version or head[0])
    return NB if head[0] < 8 and not head[1] and is_text and any(head[18:22]) and not any(head[22:26]) else None


def _is_text(head: bytes) -> bool:
    return bool(head) and b"\x00" not in head


def _looks_like_op_list(file: ModelFile) -> bool:
    import re

    return bool(re.search(rb'\[\[\s*ops\s*\]\]|"ops"\s*:|^\s*ops\s*=', file.read_bytes(), re.MULTILINE))


def format_of(file: ModelFile, is_named: bool) -> Format | None:
    """`is_named` says that the user pointed at this very file, so any text is taken for an op list."""
    head = file.read_bytes(HEAD_BYTES)
    if head.startswith(b"\x89LITE"):
        return LITE
    if _is_paddle_program(head):
        return PROTOBUF
    if nb := _nb_format(head):
        return nb
    if _is_text(head) and (is_named or _looks_like_op_list(file)):
        return OP_LIST
    return None


def _read_among(files: Sequence[ModelFile], where: str) -> Program:
    models = [(file, found) for file in files if (found := format_of(file, is_named=False))]
    # What `lite opt` or Paddle-Lite's opt wrote beside its source does not make the folder ambiguous.
    models = [model for model in models if model[1] not in (LITE, NB)] or models
    if len(models) > 1:
        names = ", ".join(file.name for file, _ in models)
        raise ModelError(f"{where} holds {len(models)} models ({names}); name the file of the one to load")
    if not models:
        names = ", ".join(file.name for file in files[:8]) + ", ..." * (len(files) > 8)
        raise ModelError(f"{where} holds no model that lite can read; it has {names or 'no files'}")
    file, found = models[0]
    return found.read(file)


def _read_named(file: ModelFile) -> Program:
    found = format_of(file, is_named=True)
    if found is None:
        what = "is not the main file of a model that lite can read" if file.read_bytes(1) else "is empty"
        raise ModelError(f"{file} {what}; name a .pdmodel, a __model__, a .lite file, an op list, or a model's folder")
    return found.read(file)


def _read_path(path: Path) -> Program:
    try:
        if path.is_dir():
            return _read_among([DiskFile(entry) for entry in sorted(path.iterdir()) if entry.is_file()], str(path))
        if not path.is_file():
            raise ModelError(f"{path}: no such file or folder")
        return _read_named(DiskFile(path))
    except OSError as error:
        raise ModelError(f"{error.filename or path}: {error.strerror or error}") from error


def _contents(files: Mapping[str, Bytes]) -> dict[str, bytes]:
    for name, content in files.items():
        if not isinstance(name, str) or not isinstance(content, bytes | bytearray | memoryview):
            raise ModelError(f"files in memory are bytes by name, but {name!r} is given as {type(content).__name__}")
    return {name: bytes(content) for name, content in files.items()}


def read_model(source: Source) -> Program:
    """Reads the model in a folder, the one whose main file this is, or one whose files are in memory."""
    if isinstance(source, str | os.PathLike):
        return _read_path(Path(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return _read_named(MemoryFile("model", {"model": bytes(source)}))
    if isinstance(source, tuple | list) and len(source) == 2:
        return _read_named(MemoryFile("graph", _contents({"graph": source[0], "weights": source[1]}), "weights"))
    if isinstance(source, Mapping):
        contents = _contents(source)
        return _read_among([MemoryFile(name, contents) for name in sorted(contents)], "the mapping")
    raise ModelError(
        "a model is given as a path, as bytes, as a (graph, weights) pair of bytes or as bytes by file name, "
        f"not as {type(source).__name__}"
    )
