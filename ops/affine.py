"""The trait of ops that only scale and shift, through which rewrites fold them into their neighbours."""

from typing import NamedTuple

import numpy as np

from lite.core import Array, Op, Tensor


class Affine(NamedTuple):
    """x * scale + shift. The arrays have the rank of x, and broadcast against it."""

    scale: Array
    shift: Array

    def is_scalar(self) -> bool:
        return self.scale.size == 1 and self.shift.size == 1

    def along(self, axis: int, size: int) -> tuple[Array, Array] | None:
        """The scale and shift as vectors, if they vary along no axis but this one."""
        if any(part.size != part.shape[axis] or part.size not in (1, size) for part in self):
            return None
        return np.broadcast_to(self.scale.ravel(), size), np.broadcast_to(self.shift.ravel(), size)


class MaybeAffine(Op):
    """An op that, for some of its attributes and inputs, only scales and shifts one input by constants."""

    out: Tensor

    def affine_source(self) -> Tensor:
        """The input that would be scaled and shifted."""
        return self.inputs[0]

    def as_affine(self, rank: int) -> Affine | None:
        """What it does to a float32 source of this rank, or None if that is anything else."""
        raise NotImplementedError


def affine(scale: Array | float, shift: Array | float, rank: int, axis: int | None = None) -> Affine | None:
    """An Affine for a source of `rank`: from arrays that broadcast from the right, or from vectors along `axis`."""
    parts = [np.asarray(part, np.float64) for part in (scale, shift)]
    if axis is not None:
        if not -rank <= axis < rank:
            return None
        parts = [part.reshape(-1, *[1] * (rank - 1 - axis % rank)) for part in parts]
    if any(part.ndim > rank or not np.isfinite(part).all() for part in parts):
        return None
    return Affine(*(part.reshape((1,) * (rank - part.ndim) + part.shape) for part in parts))
