"""Checks what a caller feeds against what the model declares, and converts it where the meaning stays the same."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..core import Array, InputError, InputSpec, Kind, LoDTensor, SelectedRows, Value
from ..core.errors import require_inputs
from ..core.values import as_array, data_of, lod_fault, with_data


def check_feeds(specs: Sequence[InputSpec], feeds: Mapping[str, object]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    try:
        for spec in specs:
            name, dtype, shape, _, kind = spec
            value = feeds[name]
            if type(value) is np.ndarray and value.dtype is dtype and kind is Kind.DENSE:
                values[name] = value if shape is None or value.ndim == len(shape) else _convert(spec, value)
            else:
                values[name] = _convert(spec, value)
    except (KeyError, TypeError, IndexError):
        _check_names(specs, feeds)
        raise
    if type(feeds) is not dict or len(feeds) != len(values):
        _check_names(specs, feeds)
    return values


def _check_names(specs: Sequence[InputSpec], feeds: object) -> None:
    names = [spec.name for spec in specs]
    if not isinstance(feeds, Mapping):
        raise InputError(f"inputs must be a dict with the keys {names}, not {type(feeds).__name__}") from None
    require_inputs(feeds, names)
    if missing := [name for name in names if name not in feeds]:
        raise InputError(f"no value was fed for {', '.join(map(repr, missing))}") from None


def _convert(spec: InputSpec, fed: object) -> Value:
    what = f"input {spec.name!r}"
    if isinstance(fed, SelectedRows) != (spec.kind is Kind.SELECTED_ROWS):
        wanted = "a SelectedRows" if spec.kind is Kind.SELECTED_ROWS else "an array or a LoDTensor"
        raise InputError(f"{what} must be {wanted}, not {type(fed).__name__}")
    value = fed if isinstance(fed, LoDTensor | SelectedRows) else as_array(fed, what)  # type: ignore[arg-type]
    data = data_of(value)
    if spec.shape is not None and data.ndim != len(spec.shape):
        raise InputError(
            f"{what} must have rank {len(spec.shape)}, like {list(spec.shape)}, but has shape {list(data.shape)}"
        )
    if isinstance(value, LoDTensor):
        if fault := lod_fault(value.levels, data.shape):
            raise InputError(f"{what} of shape {list(data.shape)}: {fault}")
        value = value if value.levels else data
    if data.dtype == spec.dtype:
        return value
    return with_data(value, _cast(spec, data, is_typed=not isinstance(fed, list | tuple | int | float)))


def _cast(spec: InputSpec, data: Array, is_typed: bool) -> Array:
    """`is_typed` is false for Python numbers, whose dtype the caller did not choose."""
    found, wanted = data.dtype.kind, spec.dtype.kind
    if data.size == 0 and found in "biuf":
        return data.astype(spec.dtype)
    if wanted == "f" and (found == "f" or (found in "iu" and not is_typed)):
        with np.errstate(over="ignore"):
            return data.astype(spec.dtype)
    if wanted in "iu" and found in "iu":
        limits = np.iinfo(spec.dtype)
        if int(data.min()) < limits.min or int(data.max()) > limits.max:
            raise InputError(f"input {spec.name!r} must be {spec.dtype}, but holds values that do not fit in it")
        return data.astype(spec.dtype)
    advice = f"convert it with .astype('{spec.dtype}') if these are the values that the model expects"
    if wanted == "f" and data.dtype == np.uint8:
        advice = f"scale and normalise pixels as in training, then {advice}"
    raise InputError(f"input {spec.name!r} must be {spec.dtype}, not {data.dtype}; {advice}")
