"""float32 weights that a .lite file stores in fewer bits. They become float32 again at load."""

from typing import NamedTuple

import numpy as np

from ..core import Array, Shape, dtypes

STORED_TYPES = {"int8": dtypes.INT8, "int16": dtypes.INT16, "fp16": dtypes.FLOAT16}
_MIN_SIZE = 256
_MIN_VALUES_FOR_A_SCALE = 8


class Narrowed(NamedTuple):
    values: Array
    scales: Array
    """float32 factors, shaped to broadcast against the values."""

    def widened(self) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.values * self.scales, np.float32)


def scales_fit(scale_shape: Shape, shape: Shape) -> bool:
    return len(scale_shape) == len(shape) and all(own in (1, size) for own, size in zip(scale_shape, shape))


def narrow(weight: Array, stored_as: str) -> Narrowed | None:
    """None for a weight that is too small to matter, or that the type cannot hold."""
    if weight.dtype != dtypes.FLOAT32 or weight.size < _MIN_SIZE or not np.isfinite(weight).all():
        return None
    dtype, sizes = STORED_TYPES[stored_as], np.abs(weight)
    if dtype == dtypes.FLOAT16:
        fits = sizes.max() <= np.finfo(np.float16).max
        return Narrowed(weight.astype(dtype), np.ones((1,) * weight.ndim, np.float32)) if fits else None
    # A scale for each index of one of the first two axes: whichever makes the steps finer.
    axes = [axis for axis in range(min(weight.ndim, 2)) if weight.size >= weight.shape[axis] * _MIN_VALUES_FOR_A_SCALE]
    choices = [sizes.max(tuple(other for other in range(weight.ndim) if other != axis), keepdims=True) for axis in axes]
    peaks = min([*choices, sizes.max(keepdims=True)], key=lambda each: np.square(each, dtype=np.float64).mean())
    scales = np.maximum(peaks / np.iinfo(dtype).max, np.finfo(np.float32).tiny).astype(np.float32)
    return Narrowed(np.rint(weight / scales).astype(dtype), scales)
