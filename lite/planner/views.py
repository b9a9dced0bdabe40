"""Where a tensor's elements lie. Layouts are only strides, so transposes, slices and most reshapes move nothing."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING

from ..core import Shape

if TYPE_CHECKING:
    from .steps import Step

# As in kernels_c/runtime/tape.h.
IN_ARENA, IN_SCRATCH, IN_CONSTANT, IN_EXTERNAL = range(4)
OFFSET_BITS = 40
WEIGHT_INDEX = 1 << 22


class Buffer:
    """A block of memory. Its position is settled after the steps that use it are written."""

    __slots__ = ("first", "last", "place", "position", "ref", "size", "uses", "writer")

    def __init__(self, index: int, place: int, size: int, position: int = 0) -> None:
        self.ref = index << OFFSET_BITS
        self.place = place
        self.size = size
        self.position = position
        self.uses = 0
        self.writer: Step | None = None
        """The last stage that wrote to it."""
        self.first = self.last = -1


@functools.lru_cache(maxsize=1024)
def dense_strides(shape: Shape) -> Shape:
    strides, stride = [], 1
    for size in reversed(shape):
        strides.append(stride)
        stride *= size
    strides.reverse()
    return tuple(strides)


def merge_axes(shape: Sequence[int], *strides: Sequence[int]) -> list[list[int]]:
    """Drops axes of size 1, and joins neighbours that every operand walks as one. Gives [size, *strides] for each."""
    merged: list[list[int]] = []
    for size, *steps in zip(shape, *strides):
        if size == 1:
            continue
        if merged and merged[-1][1:] == [step * size for step in steps]:
            merged[-1] = [merged[-1][0] * size, *steps]
        else:
            merged.append([size, *steps])
    return merged


class View:
    """A strided window on a buffer. Strides count elements, and the offset counts bytes."""

    __slots__ = ("buffer", "itemsize", "offset", "shape", "strides")

    def __init__(self, buffer: Buffer, offset: int, shape: Shape, strides: Shape, itemsize: int = 4) -> None:
        self.buffer = buffer
        self.offset = offset
        self.shape = shape
        self.strides = strides
        self.itemsize = itemsize

    @property
    def is_dense(self) -> bool:
        """Whether it is laid out as a C array."""
        expected = 1
        for size, stride in zip(reversed(self.shape), reversed(self.strides)):
            if size != 1 and stride != expected:
                return False
            expected *= size
        return True

    def is_dense_along(self, axis: int) -> bool:
        return self.strides[axis] == 1 or self.shape[axis] == 1

    def same_as(self, other: View) -> bool:
        return self is other or (
            self.buffer is other.buffer
            and self.offset == other.offset
            and self.shape == other.shape
            and self.strides == other.strides
        )

    def axis_order(self) -> list[int]:
        """The axes from the outermost in memory to the innermost."""
        strides = self.strides
        return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))

    def strided(self, shape: Shape, strides: Shape) -> View:
        """Another window that starts at the same element."""
        return View(self.buffer, self.offset, shape, strides, self.itemsize)

    def permuted(self, axes: Sequence[int]) -> View:
        shape, strides = self.shape, self.strides
        return self.strided(tuple([shape[axis] for axis in axes]), tuple([strides[axis] for axis in axes]))

    def sliced(self, axis: int, start: int, count: int, step: int = 1) -> View:
        shape, strides = list(self.shape), list(self.strides)
        offset = self.offset + start * strides[axis] * self.itemsize
        shape[axis] = count
        strides[axis] *= step if count > 1 else 1
        return View(self.buffer, offset, tuple(shape), tuple(strides), self.itemsize)

    def broadcast(self, shape: Shape) -> View:
        """Stretched to `shape` by NumPy's rules, which the caller has checked."""
        if shape == self.shape:
            return self
        strides = [0 if size == 1 else stride for size, stride in zip(self.shape, self.strides)]
        return self.strided(shape, (0,) * (len(shape) - len(strides)) + tuple(strides))

    def reshaped(self, shape: Shape) -> View | None:
        """The same elements in the same order under another shape, or None if strides cannot express that."""
        if shape == self.shape:
            return self
        if self.strides == dense_strides(self.shape):
            return View(self.buffer, self.offset, shape, dense_strides(shape), self.itemsize)
        old = [axis for axis in zip(self.shape, self.strides) if axis[0] != 1]
        strides, stride, left = [], 1, 1  # `left` elements, `stride` apart, remain of the run being divided
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, stride = old.pop()
            while left % size:
                outer_size, outer_stride = old.pop()
                if outer_stride != stride * left:
                    return None
                left *= outer_size
            strides.append(stride)
            stride *= size
            left //= size
        strides.reverse()
        return self.strided(shape, tuple(strides))

    def split_as(self, shape: Shape) -> View:
        """Like `reshaped`, where it cannot fail: axes are only split, or added or dropped at size 1."""
        view = self.reshaped(shape)
        assert view is not None
        return view

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.itemsize
