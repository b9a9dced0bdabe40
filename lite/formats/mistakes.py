"""Recognises what people give in place of a model, and says what to do. Nothing is unpickled or unpacked."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from .paths import HEAD_BYTES, ModelFile

_EXPORT = "export it for inference with paddle.jit.save, or with its toolkit's export_model script"
_CHECKPOINT = f"is a training checkpoint, which holds weights but no graph; {_EXPORT}"
_ONNX = "is an ONNX model; lite reads Paddle's formats, so use the Paddle model from which it was converted"
_WEIGHTS = (
    "holds weights but no graph; load the .json, .pdmodel or __model__ file that was saved with it, "
    "with both files in one folder"
)
# A dense variable without a LoD: three zero counts, the description's length, and the tag of its data type.
_PADDLE_WEIGHTS = rb"\x00{16}.\x00{3}\x08"

# What a file's first bytes show, the most certain first.
_BY_CONTENT = {
    rb"version https://git-lfs": "is a Git LFS pointer, not the file itself; run `git lfs pull`, or download it again",
    rb"(?i)\s*<(!doctype html|html)": "is a web page, as a failed download leaves; download the raw file again",
    rb"\xff\xfe|\xfe\xff|([\t-~]\x00){8}|(\x00[\t-~]){8}": "is UTF-16 text; if it is a model, save it as UTF-8",
    rb"PK\x03\x04.{26}[^/\x00]*/data\.pkl": "is a PyTorch file; lite reads Paddle's formats",
    rb"PK\x03\x04.{26}[ -~]*?\.npy": "holds NumPy arrays but no graph",
    rb"PK\x03\x04|\x1f\x8b|BZh[1-9]|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|.{257}ustar": (
        "is an archive; unpack it, and load the folder that holds the model"
    ),
    rb"\x80[\x02-\x05]": _CHECKPOINT,
    rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]": _ONNX,
    rb".{4}TFL3": "is a TensorFlow Lite model; lite reads Paddle's formats",
    _PADDLE_WEIGHTS: _WEIGHTS,
    rb'.{4}\x00{4}\{"': "holds safetensors weights but no graph",
}
_MAIN_FILES = (".json", ".toml", ".pdmodel", "__model__", ".nb", ".lite")
_MOST_SUBFOLDERS = 64


def mistake_in(file: ModelFile, as_weights: bool = False) -> str | None:
    """What the file is and what to do, if it is a known thing other than a graph or, with `as_weights`, weights."""
    head = file.read_bytes(HEAD_BYTES)
    if not head:
        return "is empty"
    found = next((what for pattern, what in _BY_CONTENT.items() if re.match(pattern, head, re.DOTALL)), None)
    if found is _CHECKPOINT and file.name.endswith(".info"):
        return "holds only notes on a model's parameters; load the model's folder"
    return None if as_weights and found is _WEIGHTS else found


def mistakes_among(files: Sequence[ModelFile]) -> list[str]:
    """A sentence for each kind of mistake, about the first file that shows it. Weights alone explain least."""
    found: dict[str, str] = {}
    for file in files:
        what = None if file.name.endswith(".info") else mistake_in(file)
        if what and (what != "is empty" or file.name.endswith(_MAIN_FILES)):
            found.setdefault(what, file.name)
    return [f"{found[what]} {what}" for what in sorted(found, key=lambda what: what is _WEIGHTS)]


def folders_below(folder: Path, depth: int = 2) -> Iterator[Path]:
    """A bounded number of the folders in which an unpacked archive may have left the model."""
    with os.scandir(folder) as entries:
        inner = sorted(islice((e.path for e in entries if e.is_dir() and e.name[0] != "."), _MOST_SUBFOLDERS))
    yield from map(Path, inner)
    if depth > 1:
        for path in inner[:4]:
            yield from folders_below(Path(path), depth - 1)
