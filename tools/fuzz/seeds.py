"""The sound models that mutations start from."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lite
from lite.core import Program, Value
from lite.formats import read_model
from lite.formats.detect import NB, TWO_FILE_NB, Format, format_of
from lite.formats.paths import DiskFile
from lite.runtime.samples import sample_inputs

Files = dict[str, bytes]
Feeds = dict[str, Value]

_NOT_THE_MODEL = (".py", ".md", ".sh", "case.json", "io.npz")
_SHAPE_IF_UNDECLARED = (1, 3, 4, 4)


class Seed(NamedTuple):
    path: Path
    format: Format
    files: Files
    """Its main file comes first."""
    feeds: Feeds

    def program(self) -> Program:
        return read_model(self.files)


def _feeds(folder: Path, program: Program) -> Feeds:
    """The inputs that tools/record_case.py left beside the model, or else made-up ones."""
    if not (folder / "io.npz").exists():
        undeclared = {spec.name: _SHAPE_IF_UNDECLARED for spec in program.inputs if spec.shape is None}
        return sample_inputs(program.inputs, undeclared)
    ports = json.loads((folder / "case.json").read_text(encoding="utf-8"))["inputs"]
    with np.load(folder / "io.npz") as recorded:
        arrays = [recorded[f"in{index}"] for index in range(len(ports))]
    return {port["name"]: lite.LoDTensor(x, port["lod"]) if "lod" in port else x for port, x in zip(ports, arrays)}


def find_seeds(root: Path, most_bytes: int) -> Iterator[Seed]:
    """Each model under `root` that can be read, and that with its inputs is no larger than `most_bytes`."""
    for path in sorted(root.rglob("*")):
        if not path.is_file() or not (found := format_of(DiskFile(path))):
            continue
        others = [] if found is NB else sorted(path.parent.iterdir())
        paths = [path, *(each for each in others if each.is_file() and not each.name.endswith(_NOT_THE_MODEL))]
        if sum(each.stat().st_size for each in paths[1:] or paths) > most_bytes:
            continue
        files = {each.name: each.read_bytes() for each in paths}
        try:
            feeds = _feeds(path.parent, read_model(files))
        except lite.LiteError:
            continue
        if sum(np.asarray(value).nbytes for value in feeds.values()) <= most_bytes:
            yield Seed(path, NB if found is TWO_FILE_NB else found, files, feeds)
