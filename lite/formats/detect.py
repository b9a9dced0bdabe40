"""Finds the model among what was given, and tells its format from its content."""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core import ModelError, Program
from .paths import HEAD_BYTES, Bytes, DiskFile, MemoryFile, ModelFile, Source

# Of a text file that lies beside a model, only this much of each end is searched for the keys of an op list.
_SEARCHED_BYTES = 1 << 16
_MOST_FILES_BELOW = 1000
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Format(NamedTuple):
    """Where a format's reader is. It is imported only for a model in that format."""

    module: str
    reader: str
    title: str

    def read(self, file: ModelFile) -> Program:
        program: Program = getattr(importlib.import_module(self.module, __package__), self.reader)(file)
        return program._replace(format=self.title)


LITE = Format(".lite_file", "read_lite", "lite")
PROTOBUF = Format(".pdmodel", "read_pdmodel", "Paddle protobuf")
NB = Format(".nb", "read_nb", "Paddle-Lite .nb")
TWO_FILE_NB = Format(".nb", "read_two_file_nb", "Paddle-Lite .nb")
PIR = Format(".pir", "read_pir", "Paddle PIR JSON")
OP_LIST = Format(".op_list", "read_op_list", "op list")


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


def _opens_as_json(head: bytes) -> bool:
    return head.removeprefix(_BYTE_ORDER_MARK).lstrip()[:1] == b"{"


def _is_pir(head: bytes) -> bool:
    """Paddle writes base_code first, but a tool that reformats the file may put the program before it."""
    return _opens_as_json(head) and bool(re.match(rb'[^"]*"(base_code"|program"\s*:\s*\{\s*"regions")', head))


def _is_text(head: bytes) -> bool:
    return bool(head) and b"\x00" not in head


def _looks_like_op_list(file: ModelFile) -> bool:
    with file.open() as stream:
        text = stream.read(_SEARCHED_BYTES)
        stream.seek(max(len(text), stream.seek(0, os.SEEK_END) - _SEARCHED_BYTES))
        text += stream.read()
    if b"ops" not in text:
        return False
    if _opens_as_json(text):
        return bool(re.search(rb'"ops"\s*:\s*\[\s*[{\]]', text)) and b'"outputs"' in text
    # Notes and scripts may quote an op list, but do not open with a key or a table.
    opens_as_toml = re.match(rb"(\s|#[^\n]*\n)*(\[\[|[\w\"']+\s*=)", text.removeprefix(_BYTE_ORDER_MARK))
    has_ops = re.search(rb"(?m)^[ \t]*(\[\[ *ops *\]\]|ops *= *\[\s*\{)", text)
    return bool(opens_as_toml and has_ops)


def format_of(file: ModelFile) -> Format | None:
    head = file.read_bytes(HEAD_BYTES)
    if head.startswith(b"\x89LITE"):
        return LITE
    if _is_paddle_program(head):
        return PROTOBUF
    if nb := _nb_format(head):
        return nb
    if _is_pir(head):
        return PIR
    if _is_text(head) and _looks_like_op_list(file):
        return OP_LIST
    return None


def _models_among(files: Sequence[ModelFile]) -> list[tuple[ModelFile, Format]]:
    models = []
    for file in files:
        with contextlib.suppress(PermissionError):  # reported if no other file is a model
            if found := format_of(file):
                models.append((file, found))
    # Paddle 3 may write one model in both of its formats, with one weights file.
    pir_stems = {file.stem for file, found in models if found is PIR}
    models = [(file, found) for file, found in models if found is not PROTOBUF or file.stem not in pir_stems]
    # What `lite opt` or Paddle-Lite's opt wrote beside its source does not make the folder ambiguous.
    return [model for model in models if model[1] not in (LITE, NB)] or models


def _files_in(folder: Path) -> list[ModelFile]:
    with os.scandir(folder) as entries:
        return [DiskFile(path) for path in sorted(entry.path for entry in entries if entry.is_file())]


def _listed(names: Sequence[object]) -> str:
    return ", ".join(map(str, names[:8])) + ", ..." * (len(names) > 8)


def _faults_of_op_lists(files: Sequence[ModelFile]) -> Iterator[str]:
    """About the files that seem meant as op lists, but are too far from one to be taken for the folder's model."""
    for file in [each for each in files if each.name.lower().endswith((".toml", ".json"))][:8]:
        head = file.read_bytes(_SEARCHED_BYTES)
        if b"outputs" in head and b"inputs" in head and b"type" in head:
            try:
                OP_LIST.read(file)
                yield f"name {file.name} itself to load it as an op list"
            except ModelError as error:
                yield str(error)


def _why_no_model(files: Sequence[ModelFile], folder: Path | None) -> str:
    from .mistakes import folders_below, mistakes_among

    below = []
    with contextlib.suppress(OSError):
        for inner in folders_below(folder) if folder else ():
            if _models_among(_files_in(inner)[:_MOST_FILES_BELOW]):
                below.append(inner)
    if below:
        return f"load {'one of the folders' if len(below) > 1 else 'the folder'} further down: {_listed(below)}"
    return (
        ". ".join([*_faults_of_op_lists(files), *mistakes_among(files)])
        or f"it has {_listed([file.name for file in files]) or 'no files'}"
    )


def _read_among(files: Sequence[ModelFile], folder: Path | None) -> Program:
    models, where = _models_among(files), folder or "the mapping"
    if len(models) > 1:
        names = _listed([file.name for file, _ in models])
        raise ModelError(f"{where} holds {len(models)} models ({names}); name the file of the one to load")
    if not models:
        raise ModelError(f"{where} holds no model that lite can read; {_why_no_model(files, folder)}")
    file, found = models[0]
    return found.read(file)


def _read_named(file: ModelFile) -> Program:
    if found := format_of(file):
        return found.read(file)
    from .mistakes import mistake_in

    if mistake := mistake_in(file):
        raise ModelError(f"{file} {mistake}")
    advice = "name a model's folder, or its .json, .pdmodel, __model__, .nb or .lite file, or an op list"
    if not _is_text(file.read_bytes(HEAD_BYTES)):
        raise ModelError(f"{file} is not the main file of a model that lite can read; {advice}")
    if file.name.endswith((".yml", ".yaml")):
        raise ModelError(f"{file} holds settings, not a model; {advice}")
    # The user pointed at this very file, so the reader of op lists should say what is wrong with it.
    return OP_LIST.read(file)


def _read_path(path: Path) -> Program:
    try:
        if path.is_dir():
            return _read_among(_files_in(path), path)
        if path.is_file():
            return _read_named(DiskFile(path))
        # Paddle's own loaders take the files' common prefix.
        meant = next((f"{path}{end}" for end in (".json", ".pdmodel") if os.path.isfile(f"{path}{end}")), None)
        raise ModelError(f"{path}: no such file or folder" + (f"; did you mean {meant}?" if meant else ""))
    except OSError as error:
        raise ModelError(f"{error.filename or path}: {error.strerror or error}") from error


def _contents(files: Mapping[str, Bytes]) -> dict[str, bytes]:
    for name, content in files.items():
        if not isinstance(name, str) or not isinstance(content, bytes | bytearray | memoryview):
            raise ModelError(f"files in memory are bytes by name, but {name!r} is given as {type(content).__name__}")
    return {name: bytes(content) for name, content in files.items()}


def read_model(source: Source) -> Program:
    """Reads the model in a folder, the one whose main file this is, or one whose files are in memory."""
    program = open_model(source)
    if program.finish_reading:
        program.finish_reading()
    return program._replace(finish_reading=None)


def open_model(source: Source) -> Program:
    """Like `read_model`, but it may leave the weights in their file until the program's `finish_reading` is called."""
    if isinstance(source, Program):
        return source
    if isinstance(source, str | os.PathLike):
        return _read_path(Path(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return _read_named(MemoryFile("model", {"model": bytes(source)}))
    if isinstance(source, tuple | list) and len(source) == 2:
        return _read_named(MemoryFile("graph", _contents({"graph": source[0], "weights": source[1]}), "weights"))
    if isinstance(source, Mapping):
        contents = _contents(source)
        return _read_among([MemoryFile(name, contents) for name in sorted(contents)], None)
    raise ModelError(
        "a model is given as a path, as bytes, as a (graph, weights) pair of bytes or as bytes by file name, "
        f"not as {type(source).__name__}"
    )
