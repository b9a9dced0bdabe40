"""Files that hold named arrays."""

import io
import os
from collections.abc import Mapping

import numpy as np

from ..core import Array, LoDTensor, ModelError, SelectedRows, Value
from ..core.limits import require_room
from ..core.values import data_of
from .atomic import write_atomically
from .paths import ModelFile


def read_arrays(path: ModelFile) -> dict[str, Array]:
    """The arrays of a .npz or .safetensors file."""
    is_zip = path.read_bytes(2) == b"PK"
    try:
        if is_zip:
            with path.open() as file, np.load(file, allow_pickle=False) as archive:
                require_room(sum(member.file_size for member in archive.zip.infolist()), f"{path}, unpacked")
                return {name: np.asarray(archive[name]) for name in archive.files}
        from safetensors.numpy import load

        return load(path.read_bytes())
    except ModelError:
        raise
    except Exception as error:  # each layer of these libraries has error classes of its own
        raise ModelError(f"{path} is not a whole .npz or .safetensors file: {error}") from error


def _arrays(name: str, value: Value) -> dict[str, Array]:
    if isinstance(value, SelectedRows):
        return {f"{name}.rows": value.rows, f"{name}.height": np.array(value.height), f"{name}.value": value.value}
    levels = value.lod if isinstance(value, LoDTensor) else []
    return {name: data_of(value)} | {f"{name}.lod{index}": np.array(level) for index, level in enumerate(levels)}


def write_npz(values: Mapping[str, Value], path: str | os.PathLike[str]) -> None:
    """Not np.savez, whose own keyword arguments a name could collide with."""
    import zipfile

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, value in values.items():
            for key, array in _arrays(name, value).items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
    write_atomically(path, [content.getbuffer()])
