"""Names from a model file never lead outside the model's folder."""

from pathlib import Path, PurePosixPath

from ..core import ModelError


def file_beside(main_file: Path, name: str) -> Path:
    """The file that a model refers to by `name`."""
    parts = PurePosixPath(name)
    if parts.is_absolute() or ".." in parts.parts or "\x00" in name:
        raise ModelError(f"{main_file} refers to {name!r}, which is not inside its folder")
    return main_file.parent / parts
