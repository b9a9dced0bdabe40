"""Spells Paddle-Lite's fused ops out as ordinary ones, which lite's own rewrites fuse again."""

from collections.abc import Callable, Mapping
from typing import Any

from ...core import ModelError, OpDesc, Tensor, UnsupportedOpError

Weights = dict[str, Tensor]
# For each activation, its own attributes and the names that they have on the op that it was fused into.
Activations = Mapping[str, Mapping[str, str]]

_IN_CONVOLUTION: Activations = {
    "relu": {},
    "sigmoid": {},
    "tanh": {},
    "abs": {},
    "relu6": {"threshold": "fuse_brelu_threshold"},
    "leaky_relu": {"alpha": "leaky_relu_alpha"},
    "swish": {"beta": "swish_scale"},
    "hard_swish": {name: f"hard_swish_{name}" for name in ("threshold", "scale", "offset")},
    "hard_sigmoid": {"slope": "slope", "offset": "offset"},
    "prelu": {"mode": "prelu_mode"},
}
_ELSEWHERE: Activations = {
    "relu": {},
    "sigmoid": {},
    "tanh": {},
    "abs": {},
    "gelu": {},
    "relu6": {"threshold": "alpha"},
    "leaky_relu": {"alpha": "alpha"},
    "prelu": {"mode": "prelu_mode"},
}
# opt copies an op's attributes to the one that replaces it, where they mean nothing.
_LEFT_BY_MATMUL = ("alpha", "trans_x", "trans_y", "transpose_X", "transpose_Y")
_FC_PADDING = 4
_FLOAT32 = 5


def _take(desc: OpDesc, *names: str) -> dict[str, Any]:
    """Removes attributes from an op, and gives those that it had."""
    return {name: desc.attrs.pop(name) for name in names if name in desc.attrs}


def follow(ops: list[OpDesc], op_type: str, attrs: Mapping[str, Any] | None = None, **others: list[str]) -> None:
    """Adds an op that takes the last one's result as X, and writes the variable which that one did."""
    outputs = ops[-1].outputs
    slot = next((slot for slot in ("Output", "Out", "Y") if slot in outputs), None)
    if slot is None:
        raise ModelError(f"{ops[-1].type}: it has no output")
    result, outputs[slot] = outputs[slot], [f"{outputs[slot][0]}/before_{op_type}"]
    ops.append(OpDesc(op_type, {"X": outputs[slot], **others}, {"Out": result}, attrs))


def _activate(ops: list[OpDesc], kind: Any, table: Activations, alpha_slot: str = "") -> None:
    """Moves an activation from the first op to a new last one."""
    fused = ops[0]
    stored = _take(fused, *(name for names in table.values() for name in names.values()))
    alpha = fused.inputs.pop(alpha_slot, [])
    if not kind:
        return
    if str(kind) not in table:
        raise UnsupportedOpError(f"{fused.type}: the fused activation {kind!r} is not supported")
    follow(ops, kind, {own: stored[name] for own, name in table[kind].items() if name in stored}, Alpha=alpha)


def _convolution(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    ops = [desc]
    flags = _take(desc, "with_act", "act_type", "fuse_relu", "fuse_sigmoid", "fuse_tanh", "fuse_swish", "fuse_abs")
    # The first versions could fuse only relu, and had only its flag.
    kind = flags.get("act_type") if flags.get("with_act") else "relu" if flags.get("fuse_relu") else None
    _activate(ops, kind, _IN_CONVOLUTION, "Prelu_alpha")
    _activate(ops, desc.attrs.pop("scale_activation_type", None), {"relu6": {}})
    desc.inputs.pop("ResidualData", None)  # its kernels never read it
    if addition := desc.attrs.pop("fuse_elementwise_op_type", None):
        if addition not in ("elementwise_add", "fusion_elementwise_add_activation"):
            raise UnsupportedOpError(f"{desc.type}: the fused op {addition!r} is not supported")
        follow(ops, "elementwise_add", Y=desc.inputs.pop("SecondInput", []))
        if addition != "elementwise_add":
            follow(ops, "relu")
    return ops


def _strip_padding(desc: OpDesc, weights: Weights) -> None:
    name = "".join(desc.inputs.get("W", ()))
    if name not in weights or weights[name].rank != 2 or min(weights[name].shape) <= _FC_PADDING:
        raise ModelError(f"fc: its padded weights {name!r} must be a parameter, a matrix larger than the padding")
    bare = f"{name}/unpadded"
    if bare not in weights:
        weights[bare] = Tensor.weight(bare, weights[name].array[:-_FC_PADDING, :-_FC_PADDING].copy())
    desc.inputs["W"] = [bare]


def _fully_connected(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    ops = [desc]
    if desc.attrs.pop("padding_weights", False):
        _strip_padding(desc, weights)
    _activate(ops, desc.attrs.pop("activation_type", None), _ELSEWHERE, "Alpha")
    _take(desc, "x_num_col_dims", "y_num_col_dims", *_LEFT_BY_MATMUL)
    # One that was made from a matmul multiplies the last axis, whatever in_num_col_dims says.
    if desc.attrs.pop("op_type", None) in ("matmul", "matmul_v2"):
        desc.type = "matmul"
        desc.inputs = {{"Input": "X", "W": "Y"}.get(slot, slot): names for slot, names in desc.inputs.items()}
        _take(desc, "in_num_col_dims", "scale_x", "scale_y", "scale_out")
    return ops


def _mul(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    _take(desc, *_LEFT_BY_MATMUL)
    return [desc]


def _with_activation_type(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    ops = [desc]
    _take(desc, "fuse_relu", "threshold")
    _activate(ops, desc.attrs.pop("activation_type", None), _ELSEWHERE)
    second = _take(desc, "fuse_scaleact", "scale1", "bias1")
    if second.get("fuse_scaleact"):
        follow(ops, "scale", {"scale": second.get("scale1"), "bias": second.get("bias1")})
    return ops


def _elementwise(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    ops = [desc]
    if desc.attrs.pop("fuse_scale", False):
        follow(ops, "scale", _take(desc, "scale", "bias"))
        _activate(ops, desc.attrs.pop("activation_type", None), _ELSEWHERE)
    if desc.type.startswith("fusion_"):
        desc.type = desc.type.removeprefix("fusion_").removesuffix("_activation")
        _activate(ops, desc.attrs.pop("act_type", None), _ELSEWHERE)
    return ops


def _greater_than(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    ops = [desc]
    if desc.attrs.pop("fuse_greater_than", False):
        follow(ops, "cast", {"out_dtype": _FLOAT32})
    return ops


def _with_values(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    """opt cannot read the lists of scalars that Paddle 2.5 introduced, and writes a 0 in their place."""
    if not isinstance(desc.attrs.get("values", []), list):
        del desc.attrs["values"]
        if "ValueTensor" not in desc.inputs and not any(desc.attrs[key] for key in desc.attrs if "_values" in key):
            raise ModelError(f"{desc.type}: opt lost its values; load the Paddle model that this file was made from")
    return [desc]


_ARITHMETIC = ("add", "sub", "mul", "div", "max", "min")
_EXPANSIONS: dict[str, Callable[[OpDesc, Weights], list[OpDesc]]] = {
    **dict.fromkeys(("conv2d", "depthwise_conv2d", "conv2d_transpose", "depthwise_conv2d_transpose"), _convolution),
    **dict.fromkeys((f"elementwise_{name}" for name in _ARITHMETIC), _elementwise),
    **dict.fromkeys((f"fusion_elementwise_{name}_activation" for name in _ARITHMETIC), _elementwise),
    **dict.fromkeys(("assign_value", "set_value"), _with_values),
    **dict.fromkeys(("conv3d", "sparse_conv2d", "deformable_conv"), _convolution),
    "fc": _fully_connected,
    "greater_than": _greater_than,
    "instance_norm": _with_activation_type,
    "mul": _mul,
    "scale": _with_activation_type,
}


def unfuse(desc: OpDesc, weights: Weights) -> list[OpDesc]:
    """The ops that compute what `desc` does. It is changed, and is the first of them."""
    return _EXPANSIONS[desc.type](desc, weights) if desc.type in _EXPANSIONS else [desc]
