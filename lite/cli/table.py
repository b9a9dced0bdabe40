"""Tables for a terminal."""

from collections.abc import Sequence


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def size_text(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def printable(text: str) -> str:
    """Names come from model files, and must not drive the terminal."""
    return text if text.isprintable() else ascii(text)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A heading that starts with > aligns its column to the right."""
    lines = [[heading.removeprefix(">") for heading in headings], *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    aligners = [str.rjust if heading.startswith(">") else str.ljust for heading in headings]
    for line in lines:
        print("  ".join(align(cell, width) for align, cell, width in zip(aligners, line, widths)).rstrip())
