"""The PIR ops whose translation takes more than new names: constants, lists, and those with a training mode."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core import Array, dtypes
from ...core.limits import MAX_RANK
from .builder import Call, Operand
from .rules import UNUSED, Rule, constants_of, number

# A larger `full` stays an op, so that a small file cannot ask for much memory before its ops are checked.
_MAX_FILLED_CONSTANT = 64
_INT64_MAX = 2**63 - 1


def _shape(call: Call) -> list[int]:
    shape = call.take("shape", list)
    if len(shape) > MAX_RANK or not all(type(size) is int and 0 <= size < 2**62 for size in shape):
        raise call.error(f"attribute shape must hold up to {MAX_RANK} sizes, but is {shape[:MAX_RANK]}")
    return shape


def _array(call: Call, values: list[Any], shape: list[int]) -> Array:
    code = call.attrs.pop("dtype", None)
    if not isinstance(code, int) or code not in dtypes.BY_PADDLE_CODE:
        raise call.unsupported(f"the dtype {code!r} is not supported")
    if not all(isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**63) for value in values):
        raise call.error("its values must be numbers")
    call.finish()
    dtype = dtypes.BY_PADDLE_CODE[code]
    if dtype == dtypes.INT64:  # they are stored as doubles, in which the largest int64 rounds up and out of range
        values = [int(min(max(value, -_INT64_MAX - 1), _INT64_MAX)) if value == value else 0 for value in values]
    try:
        with np.errstate(all="ignore"):
            return np.array(values).astype(dtype).reshape(shape)
    except ValueError:
        raise call.error(f"it has {len(values)} values, which do not fill shape {shape}") from None


def _give_constant(call: Call, array: Array) -> None:
    constant = call.builder.constant(array)
    if call.target or call.declared().id in call.builder.overwritten:
        call.emit("assign", {"X": constant})
    else:
        call.bind(constant)


def _full(call: Call) -> None:
    shape = _shape(call)
    if (size := math.prod(shape)) > _MAX_FILLED_CONSTANT:
        call.emit("fill_constant", {}, shape=shape)
    else:
        _give_constant(call, _array(call, [call.attrs.pop("value", None)] * size, shape))


def _full_int_array(call: Call) -> None:
    values = call.take("value", list)
    _give_constant(call, _array(call, values, [len(values)]))


def _assign_value(call: Call) -> None:
    array = _array(call, call.take("values", list), _shape(call))
    builder, ids = call.builder, call.operation.operands
    # This is how Paddle writes a literal: in place, over a `full` that nothing else writes to.
    if call.target and builder.overwritten[ids[0]] == 1 and call.declared().id not in builder.overwritten:
        call.emit("assign", {"X": builder.constant(array)})
        call.target = None
    _give_constant(call, array)


def _stack(call: Call) -> None:
    """Paddle builds shapes by stacking single numbers."""
    parts = call.tensors(0)
    arrays = [part.constant for part in parts if part.constant is not None and part.constant.ndim == 0]
    if len(arrays) == len(parts) and len({array.dtype for array in arrays}) == 1 and call.attrs == {"axis": 0}:
        call.attrs.clear()
        _give_constant(call, np.stack(arrays))
    else:
        call.emit("stack", {"X": parts}, "Y")


def _combine(call: Call) -> None:
    call.finish()
    call.bind(call.all_operands())


def _split_list(call: Call) -> None:
    call.finish()
    call.bind_all(call.tensors(0))


def _item_of_list(call: Call) -> None:
    items, index = call.tensors(0), call.take("index", int)
    if not 0 <= index < len(items):
        raise call.error(f"index {index} is out of range for a list of {len(items)}")
    call.finish()
    call.bind(items[index])


def _batch_norm(call: Call) -> None:
    is_test, learns = call.take("is_test", bool), call.take("trainable_statistics", bool, False)
    if not call.take("use_global_stats", bool, False) and (learns or not is_test):
        raise call.unsupported("it normalises by the batch, as in training; call eval() on the model before saving it")
    inputs = {slot: call.operand(index) for index, slot in enumerate(("X", "Mean", "Variance", "Scale", "Bias"))}
    for slot, value in (("Scale", 1), ("Bias", 0)):
        inputs[slot] = inputs[slot] or call.builder.compute("fill_any_like", {"X": inputs["Mean"]}, value=value)
    call.emit("batch_norm", inputs, "Y", data_layout=call.take("data_format", str))


# Until Paddle 3.1, p was an attribute.
_DROPOUT = Rule(
    "dropout", "X", UNUSED, number("dropout_prob"), rename={"p": "dropout_prob", "mode": "dropout_implementation"}
)


def _dropout(call: Call) -> None:
    is_test = call.take("is_test", bool)
    _DROPOUT(call)
    if not is_test and call.attrs.get("dropout_prob") != 0:
        raise call.unsupported("it drops values, as in training; call eval() on the model before saving it")


def _interpolate(call: Call) -> None:
    inputs = {slot: call.operand(index) for index, slot in enumerate(("X", "OutSize", "SizeTensor", "Scale"))}
    # With OutSize, a scale still decides where the samples are taken.
    has_scale = inputs["Scale"] or call.attrs.get("scale")
    given = inputs["SizeTensor"] or (None if has_scale else inputs["OutSize"])
    sizes = constants_of(given) if given else None
    if sizes and len(sizes) == len(call.tensor(0).type.shape) - 2:
        inputs = {"X": inputs["X"]}
        call.attrs.update(zip(("out_w", "out_h", "out_d"), reversed(sizes)), scale=[])
    call.emit(f"{call.operation.name}_v2", inputs, data_layout=call.take("data_format", str))


def _deformable_conv(call: Call) -> None:
    inputs: dict[str, Operand] = {
        slot: call.operand(index) for index, slot in enumerate(("Input", "Offset", "Filter", "Mask"))
    }
    call.emit("deformable_conv" if inputs["Mask"] else "deformable_conv_v1", inputs, "Output")


def _nothing(call: Call) -> None:
    """For ops that have no bearing on any output."""


SPECIAL: dict[str, Callable[[Call], None]] = {
    "builtin.combine": _combine,
    "builtin.slice": _item_of_list,
    "builtin.split": _split_list,
    "assign_value": _assign_value,
    "batch_norm": _batch_norm,
    "deformable_conv": _deformable_conv,
    "dropout": _dropout,
    "full": _full,
    "full_int_array": _full_int_array,
    "stack": _stack,
    "sync_batch_norm": _batch_norm,
    **{f"{method}_interp": _interpolate for method in ("nearest", "linear", "bilinear", "trilinear", "bicubic")},
    **dict.fromkeys(("assert", "builtin.shadow_output", "cf.stack_create", "cf.tuple_push"), _nothing),
}
