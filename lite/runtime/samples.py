"""Made-up inputs, for looking at a model when the user gives none."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..core import Array, InputError, InputSpec, Kind, LoDTensor, SelectedRows, Shape, Value
from ..core.dtypes import DType
from ..core.limits import shape_fault


def _noise(shape: Shape, dtype: DType) -> Array:
    """Integers may be ids, of which only 0 is sure to be in range."""
    data = np.random.default_rng(0).standard_normal(shape) if dtype.kind == "f" else np.zeros(shape)
    return np.asarray(data, dtype)


def _sample_value(spec: InputSpec, shape: Shape | None, fill: Callable[[Shape, DType], Array]) -> Value:
    shape = spec.sample_shape() if shape is None else shape
    if shape is None:
        raise InputError(f"the model declares no shape for input {spec.name!r}, so one must be given")
    if fault := shape_fault(shape, 8):  # noise is drawn in float64
        raise InputError(f"input {spec.name!r} of shape {list(shape)} {fault}")
    data = fill(shape, spec.dtype)
    if spec.kind is Kind.SELECTED_ROWS:
        return SelectedRows(np.arange(len(data)), len(data), data)
    lod = spec.sample_lod(shape)
    return LoDTensor.of(data, lod) if lod else data


def sample_inputs(
    specs: Sequence[InputSpec], shapes: Mapping[str, Shape] = {}, fill: Callable[[Shape, DType], Array] = _noise
) -> dict[str, Value]:
    return {spec.name: _sample_value(spec, shapes.get(spec.name), fill) for spec in specs}
