"""Scales that a quantised model keeps where no op of lite's looks: in attributes named after weights, or in outputs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core import Array, ModelError, OpDesc, Tensor

_SUFFIX = "_quant_scale"


def scales_of(desc: OpDesc, name: str) -> Array:
    """An attribute that holds one scale or a list of them, as a float32 vector."""
    value: Any = desc.attrs.get(name)
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(each, float) for each in values):
        raise ModelError(f"{desc.type}: attribute {name} must hold scales, but is {str(value)[:80]}")
    with np.errstate(over="ignore"):
        return np.array(values, np.float32)


def scale_axis(desc: OpDesc, weight: Tensor, count: int, *axes: int) -> int:
    """The first of `axes` that has one entry for each scale, or -1 for a single scale."""
    if count == 1:
        return -1
    for axis in axes:
        if 0 <= axis < weight.rank and weight.shape[axis] == count:
            return axis
    raise ModelError(f"{desc.type}: the quantised weight {weight!r} has {count} scales, not one for each channel")


def _restore_weight(desc: OpDesc, attribute: str, weights: dict[str, Tensor]) -> None:
    name = attribute.removesuffix(_SUFFIX)
    weight = weights.get(name)
    # A weight that is float has been restored for another op, or was saved so for testing.
    if weight is None or weight.dtype.kind != "i":
        return
    scales = scales_of(desc, attribute)
    axis = scale_axis(desc, weight, scales.size, 0 if "conv" in desc.type or weight.rank == 1 else 1)
    shape = (-1, *[1] * (weight.rank - 1 - axis)) if axis >= 0 else ()
    with np.errstate(all="ignore"):
        weights[name] = Tensor.weight(name, np.asarray(weight.array.astype(np.float32) * scales.reshape(shape)))


def apply_stored_scales(ops: Iterable[OpDesc], weights: dict[str, Tensor]) -> None:
    """Makes floats of the weights that post-training weight-only quantisation stored as integers."""
    for desc in ops:
        if desc.attrs.pop("quantize_weight_bits", None) is not None:
            for attribute in [name for name in desc.attrs if name.endswith(_SUFFIX)]:
                _restore_weight(desc, attribute, weights)
                del desc.attrs[attribute]
        # At inference, Paddle 2 reads this op's scales from the parameter that training wrote them to.
        if desc.type == "fake_channel_wise_quantize_abs_max":
            stored = [name for name in desc.outputs.get("OutScale", ()) if name in weights]
            desc.inputs |= {"InScale": stored} if stored else {}
