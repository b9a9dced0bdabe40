"""Paddle-Lite's int8 ops, as float ops between quantize_linear and dequantize_linear.

A scale in these files is the value of one step. Paddle's ops take the value of the largest code.
"""

import re

import numpy as np

from ...core import Array, ModelError, OpDesc, Tensor, dtypes
from ..stored_scales import scale_axis, scales_of

_LARGEST_CODE = 127
_SCALE_ATTRIBUTE = re.compile(r"[A-Z]\w*\d_scale|(input|weight|output)_scale|enable_int(8|16)")
_TRANSPOSES_Y = ("trans_y", "transpose_Y")


def _holds_codes(weight: Tensor, op_is_int8: bool) -> bool:
    """Some of Paddle's exporters store codes as floats, and opt leaves them so."""
    if weight.dtype.kind == "f":
        return op_is_int8 and np.array_equal(weight.array, np.rint(weight.array))
    return weight.dtype in (dtypes.INT8, dtypes.INT16)


class Codes:
    """Follows which variables hold int8 codes, as the ops go by."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self._weights = weights
        self._steps: dict[str, Array] = {}
        """The step that each was quantised with."""

    def _scale(self, name: str, steps: Array) -> str:
        scale = f"{name}/scale_{len(self._weights)}"
        with np.errstate(all="ignore"):
            self._weights[scale] = Tensor.weight(scale, steps * np.float32(_LARGEST_CODE))
        return scale

    def quantize(self, source: str, name: str, step: Array) -> OpDesc:
        """Like Paddle-Lite's kernels, it takes ties away from zero and stops at -127."""
        self._steps[name] = step[:1]
        inputs = {"X": source, "Scale": self._scale(name, step[:1])}
        return OpDesc("quantize_linear", inputs, {"Y": name}, {"quant_axis": -1, "round_type": 1})

    def dequantize(self, source: str, name: str, steps: Array, axis: int = -1) -> OpDesc:
        inputs = {"X": source, "Scale": self._scale(source, steps if axis >= 0 else steps[:1])}
        return OpDesc("dequantize_linear", inputs, {"Y": name}, {"quant_axis": axis})

    def forget(self, names: list[str]) -> None:
        """These variables are overwritten with something other than codes."""
        for name in names:
            self._steps.pop(name, None)

    def carry(self, source: str, name: str) -> None:
        """A variable is overwritten with a copy of another."""
        if source in self._steps:
            self._steps[name] = self._steps[source]
        else:
            self.forget([name])

    def _weight_axis(self, desc: OpDesc, weight: Tensor, steps: Array) -> int:
        if (steps == steps[0]).all():
            return -1
        is_first = desc.type in ("conv2d", "depthwise_conv2d") or any(map(desc.attrs.get, _TRANSPOSES_Y))
        return scale_axis(desc, weight, steps.size, *((0, 1) if is_first else (1, 0)))

    def restore_inputs(self, desc: OpDesc, is_int8: bool) -> list[OpDesc]:
        """Gives the ops that dequantise its inputs, and makes it read their results."""
        ops = []
        if desc.type == "sparse_conv2d" and is_int8:  # only the op can tell which filter a weight is in
            name = f"{desc.type}/steps_{len(self._weights)}"
            self._weights[name] = Tensor.weight(name, scales_of(desc, "Filter0_scale"))
            desc.inputs["FilterScale"] = [name]
        for slot, names in desc.inputs.items():
            for index, name in enumerate(names):
                weight = self._weights.get(name)
                # Up to version 2.6, scales are named by role and not by slot.
                known = (f"{slot}{index}_scale", "input_scale" if weight is None else "weight_scale")
                stated = next((scales_of(desc, each) for each in known if each in desc.attrs), None)
                if name in self._steps:
                    steps, axis = self._steps[name] if stated is None else stated, -1
                elif stated is not None and weight and _holds_codes(weight, is_int8):
                    steps, axis = stated, self._weight_axis(desc, weight, stated)
                else:
                    continue
                names[index] = f"{name}/float_{len(self._weights)}"
                ops.append(self.dequantize(name, names[index], steps, axis))
        return ops

    def quantize_output(self, desc: OpDesc) -> OpDesc:
        """For an op whose kernel writes codes. Makes it write floats, and gives the op that quantises them."""
        for slot, names in desc.outputs.items():
            for attribute in (f"{slot}0_scale", "output_scale"):
                if attribute in desc.attrs:
                    name, names[0] = names[0], f"{names[0]}/unrounded"
                    return self.quantize(names[0], name, scales_of(desc, attribute))
        raise ModelError(f"{desc.type}: it writes int8, but has no scale for its output")


def drop_scales(desc: OpDesc) -> None:
    desc.attrs = {name: value for name, value in desc.attrs.items() if not _SCALE_ATTRIBUTE.fullmatch(name)}
