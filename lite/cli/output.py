"""What commands print: tables for a terminal, or JSON for a program."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tqdm import tqdm


class Output(NamedTuple):
    """A command's result, in both of its forms."""

    facts: Mapping[str, Any]
    paragraphs: Sequence[str]
    status: int = 0
    """The exit status."""

    def as_json(self) -> str:
        return json.dumps(_plain(self.facts), indent=2)

    def as_text(self) -> str:
        return "\n\n".join(filter(None, self.paragraphs))


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become text. Named tuples keep their names."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(str(size) if size >= 0 else "?" for size in shape) or "scalar"


def size_text(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def printable(text: str) -> str:
    """Names come from model files, and must not drive the terminal."""
    return text if text.isprintable() else ascii(text)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A heading that starts with > aligns its column to the right. Headings that are all empty are left out."""
    titles = [heading.removeprefix(">") for heading in headings]
    lines = [titles] * any(titles) + [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    aligners = [str.rjust if heading.startswith(">") else str.ljust for heading in headings]
    return "\n".join(
        "  ".join(align(cell, width) for align, cell, width in zip(aligners, line, widths)).rstrip() for line in lines
    )


def progress(title: str, items: Iterable[Any] | None = None, total: float | None = None) -> "tqdm[Any]":
    """A bar on standard error, if that is a terminal and the work takes long enough to need one."""
    from tqdm import tqdm

    shown = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    options: dict[str, Any] = {"leave": False, "disable": None, "delay": 0.5, "bar_format": shown}
    return tqdm(items, title, total, **options)


def written(*paths: str | os.PathLike[str]) -> Output:
    """The result of a command that wrote these files."""
    sizes = {os.fspath(path): os.path.getsize(path) for path in paths}
    lines = [f"wrote {path} ({size_text(size)})" for path, size in sizes.items()]
    return Output({"files": [{"path": path, "bytes": size} for path, size in sizes.items()]}, ["\n".join(lines)])
