"""The PIR ops that become several classic ops."""

import math
from collections.abc import Callable

from ...core import dtypes
from .builder import Call, Variable
from .rules import Rule, constants_of, number

_INT64_CODE = 3


def _as_dtype(call: Call, x: Variable, code: int) -> Variable:
    is_ready = x.type.dtype is not None and x.type.dtype is dtypes.BY_PADDLE_CODE.get(code)
    return x if is_ready else call.builder.compute("cast", {"X": x}, out_dtype=code)


def _range(call: Call, bounds: list[Variable], code: int) -> dict[str, Variable]:
    return {slot: _as_dtype(call, bound, code) for slot, bound in zip(("Start", "End", "Step"), bounds)}


def _arange(call: Call) -> None:
    call.emit("range", _range(call, call.all_operands(), call.take("dtype", int)))


_CONSTANT_EYE = Rule("eye", number("num_rows"), number("num_columns"))


def _eye(call: Call) -> None:
    sizes, compute = [call.tensor(0), call.tensor(1)], call.builder.compute
    if constants_of(sizes) is not None:
        _CONSTANT_EYE(call)
        return
    zero, one = (compute("fill_constant", {}, value=value) for value in (0, 1))
    rows, columns = (compute("range", _range(call, [zero, size, one], _INT64_CODE)) for size in sizes)
    is_diagonal = compute("equal", {"X": compute("unsqueeze2", {"X": rows}, axes=[1]), "Y": columns})
    call.emit("cast", {"X": is_diagonal}, out_dtype=call.take("dtype", int))


def _broadcast_tensors(call: Call) -> None:
    """Indexing with several tensors starts with this."""
    builder, parts = call.builder, call.tensors(0)
    call.finish()
    common = builder.compute("fill_constant", {})
    for part in parts:
        zeros = builder.compute("fill_any_like", {"X": part}, dtype="float32")
        common = builder.compute("elementwise_add", {"X": common, "Y": zeros})
    call.bind([builder.compute("expand_as_v2", {"X": part, "Y": common}) for part in parts])


def _lerp(call: Call) -> None:
    start, compute = call.tensor(0), call.builder.compute
    distance = compute("elementwise_sub", {"X": call.tensor(1), "Y": start})
    call.emit("elementwise_add", {"X": start, "Y": compute("elementwise_mul", {"X": distance, "Y": call.tensor(2)})})


def _linear(call: Call) -> None:
    operands = {"X": call.tensor(0), "Y": call.tensor(1)}
    product = call.builder.compute("matmul_v2", operands, trans_y=call.take("transpose_weight", bool, False))
    call.emit("elementwise_add", {"X": product, "Y": call.tensor(2)})


def _masked_fill(call: Call) -> None:
    x, value = call.tensor(0), call.tensor(2)
    if value.type.dtype != x.type.dtype and x.type.dtype is not None:
        value = call.builder.compute("cast", {"X": value}, out_dtype=x.type.dtype.name)
    call.emit("where", {"Condition": call.tensor(1), "X": value, "Y": x})


def _masked_softmax(call: Call) -> None:
    call.emit("softmax", {"X": call.builder.compute("elementwise_add", {"X": call.tensor(0), "Y": call.tensor(1)})})


def _causal_softmax(call: Call) -> None:
    x, compute = call.tensor(0), call.builder.compute
    mask = compute("tril_triu", {"X": compute("fill_any_like", {"X": x}, value=-math.inf)}, diagonal=1, lower=False)
    call.emit("softmax", {"X": compute("elementwise_add", {"X": x, "Y": mask})})


COMPOSITE: dict[str, Callable[[Call], None]] = {
    "arange": _arange,
    "broadcast_tensors": _broadcast_tensors,
    "eye": _eye,
    "fused_softmax_mask": _masked_softmax,
    "fused_softmax_mask_upper_triangle": _causal_softmax,
    "lerp": _lerp,
    "linear_v2": _linear,
    "masked_fill": _masked_fill,
    "range_v2": _arange,
}
