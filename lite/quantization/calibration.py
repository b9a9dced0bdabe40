"""Sample inputs, and what they make of a model's tensors."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core import Array, InputError, InputSpec, ModelError, Value
from ..core.errors import require_inputs
from ..core.values import data_of
from ..formats.arrays import read_arrays
from ..formats.paths import DiskFile
from ..runtime.feeds import check_feeds

Calibration = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]
Sample = dict[str, Value]


def _unstack(specs: Sequence[InputSpec], stacks: Mapping[str, Any]) -> list[dict[str, Array]]:
    names = [spec.name for spec in specs]
    require_inputs(stacks, names)
    if missing := [name for name in names if name not in stacks]:
        raise InputError(f"the samples have no array for the input {missing[0]!r}")
    arrays = {name: np.asarray(stacks[name]) for name in names}
    for spec in specs:
        shape = arrays[spec.name].shape
        if not shape or (spec.shape is not None and len(shape) != len(spec.shape) + 1):
            raise InputError(
                f"the samples of {spec.name!r} have shape {list(shape)}; stack whole inputs, batch axis included, "
                f"on a new first axis, to give a shape like {['samples', *(spec.shape or ['...'])]}"
            )
    counts = {name: len(array) for name, array in arrays.items()}
    if len(set(counts.values())) > 1:
        raise InputError(f"the inputs have different numbers of samples: {counts}")
    return [dict(zip(names, values)) for values in zip(*arrays.values())]


def read_samples(specs: Sequence[InputSpec], calibration: Calibration) -> list[Sample]:
    if isinstance(calibration, str | os.PathLike):
        try:
            calibration = read_arrays(DiskFile(os.path.expanduser(calibration)))
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        except ModelError as error:
            raise InputError(str(error)) from error
    if not isinstance(calibration, Iterable):
        raise InputError(f"calibration must be a path, a dict or a list of dicts, not {type(calibration).__name__}")
    feeds = _unstack(specs, calibration) if isinstance(calibration, Mapping) else calibration
    samples = [check_feeds(specs, each) for each in feeds]
    if not samples:
        raise InputError("there are no samples to calibrate with")
    for number, sample in enumerate(samples):
        for name, value in sample.items():
            if not np.isfinite(data_of(value)).all():
                raise InputError(f"sample {number} of {name!r} holds NaN or infinity")
    return samples


class Ranges:
    """The extremes and the mean of each channel of a tensor, over all that it has been shown."""

    def __init__(self, channel_axis: int | None) -> None:
        self._axis = channel_axis
        self.low, self.high, self._sum = np.full(1, np.inf), np.full(1, -np.inf), np.zeros(1)
        self.rows = 0

    def add(self, data: Array) -> None:
        if not data.size:
            return
        others = tuple(axis for axis in range(data.ndim) if self._axis is None or axis != self._axis % data.ndim)
        self.low, self.high = np.minimum(self.low, data.min(others)), np.maximum(self.high, data.max(others))
        self._sum = self._sum + data.sum(others, np.float64)
        self.rows += data.size // len(self.low)

    @property
    def mean(self) -> Array:
        return self._sum / self.rows

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).all())


class Distance:
    """The L2 distance between two series of tensors, relative to how much the expected ones vary."""

    def __init__(self) -> None:
        self._gaps = self._spread = self._size = 0.0

    def add(self, found: Value, expected: Value) -> None:
        own, wanted = (data_of(value).astype(np.float64).ravel() for value in (found, expected))
        if own.shape != wanted.shape:  # such as another number of boxes: what is missing counts as zeros
            own, wanted = (np.pad(each, (0, max(own.size, wanted.size) - each.size)) for each in (own, wanted))
        own, wanted = own[np.isfinite(wanted)], wanted[np.isfinite(wanted)]
        if wanted.size:
            self._gaps += float(np.square(own - wanted).sum())
            self._spread += float(wanted.var()) * wanted.size
            self._size += float(np.square(wanted).sum())

    @property
    def value(self) -> float:
        # Values that hardly vary are measured against a thousandth of their size.
        relative = self._gaps / (max(self._spread, 1e-6 * self._size) or 1)
        return float(np.sqrt(relative)) if np.isfinite(relative) else np.inf
