"""Reads little-endian files, comparing every length with the bytes that are left before allocating."""

import io
import math
import struct
from typing import Any, BinaryIO

import numpy as np

from ..core import Array, ModelError, Shape
from ..core.dtypes import DType
from ..core.limits import MAX_RANK, require_room, shape_fault


class Reader:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self.name = name
        self.subject = "its header"
        """What is being read, for messages."""
        start = file.tell()
        self.left = file.seek(0, io.SEEK_END) - start
        file.seek(start)
        require_room(self.left, name)

    def error(self, message: str) -> ModelError:
        return ModelError(f"{self.name}: {self.subject}: {message}")

    def _claim(self, size: int) -> None:
        if not 0 <= size <= self.left:
            raise self.error(f"the file is truncated or damaged: {size} bytes are needed, but {self.left} are left")
        self.left -= size

    def _fill(self, buffer: Any, size: int) -> None:
        if self._file.readinto(buffer) != size:  # type: ignore[attr-defined]
            raise self.error("the file was truncated while it was being read")

    def take(self, size: int) -> bytes:
        self._claim(size)
        data = bytearray(size)
        self._fill(data, size)
        return bytes(data)

    def integer(self, code: str) -> int:
        """`code` is the struct module's letter for the type."""
        value: int = struct.unpack(f"<{code}", self.take(struct.calcsize(f"<{code}")))[0]
        return value

    def array(self, shape: Shape, dtype: DType) -> Array:
        if fault := shape_fault(shape, dtype.itemsize):
            raise self.error(f"the file may be damaged: the shape {list(shape[:MAX_RANK])} {fault}")
        size = math.prod(shape) * dtype.itemsize
        self._claim(size)
        array = np.empty(shape, dtype)
        self._fill(array.reshape(-1).view(np.uint8), size)
        return array
