"""Recognises activations and layer norm that a model spells out in elementary ops."""

import math

from lite.core import Tensor
from lite.passes.graph import Graph, node
from lite.passes.rewriter import SIMPLIFY, rewrites

from ..affine import MaybeAffine
from ..elementwise.binary import Arithmetic
from ..elementwise.unary import ActivationOp
from ..epilogue import IDENTITY, Activation
from ..reduce import Reduce
from .fusion import affine_of, float_rank

_MAX_SCALAR_OPS = 4


def before_scalars(graph: Graph, tensor: Tensor, stop: Tensor | None = None) -> tuple[Tensor, float, float]:
    """(source, scale, shift), such that tensor = source * scale + shift through ops that nothing else reads."""
    scale, shift = 1.0, 0.0
    for _ in range(_MAX_SCALAR_OPS):
        op = None if tensor is stop else graph.private_writer(tensor, MaybeAffine)
        affine = affine_of(graph, op)
        if op is None or affine is None or not affine.is_scalar():
            break
        tensor, scale, shift = op.affine_source(), scale * affine.scale.item(), shift + scale * affine.shift.item()
    return tensor, scale, shift


def _is(op: Arithmetic | None, operation: str) -> bool:
    return op is not None and op.operation == operation and op.activation == IDENTITY and op.axis == -1


def _as_self_gated(graph: Graph, first: Tensor, second: Tensor) -> tuple[Tensor, Activation] | None:
    """x and f, if first * second is f(x) with `first` a multiple of x and `second` a gate computed from x."""
    x, factor, added = before_scalars(graph, first)
    gate, scale, shift = before_scalars(graph, second)
    function = graph.private_writer(gate, ActivationOp)
    if added or function is None or not function.is_activation or not factor * scale:
        return None
    source, slope, offset = before_scalars(graph, function.x, stop=x)
    f = function.activation
    if source is not x or (f.scale, f.shift) != (1, 0):
        return None
    if f.kind == "sigmoid" and not offset and not shift:
        return x, Activation("swish", slope, scale=factor * scale)
    if f.kind in ("clamp", "ramp") and not shift:
        return x, Activation("gate", slope * f.slope, offset * f.slope + f.offset, f.low, f.high, factor * scale)
    if f.kind == "erf" and not offset and shift == scale and math.isclose(slope, math.sqrt(0.5), rel_tol=2e-7):
        return x, Activation("gelu", scale=2 * factor * scale)
    return None


@rewrites(Arithmetic, SIMPLIFY)
def recognise_self_gating(graph: Graph, op: Arithmetic) -> bool:
    """Swish, hard swish and GELU are each x times a function of x."""
    if not _is(op, "mul"):
        return False
    found = _as_self_gated(graph, op.x, op.y) or _as_self_gated(graph, op.y, op.x)
    if found is None or float_rank(graph, found[0]) is None:
        return False
    x, activation = found
    op_type = {"gate": "hard_swish"}.get(activation.kind, activation.kind)
    graph.replace(op, node(op_type, {"X": x}, {"Out": op.out}, activation.as_attrs()))
    return True


def _mean_of_last_axis(graph: Graph, tensor: Tensor) -> Tensor | None:
    op = graph.writer(tensor, Reduce)
    is_mean = op and op.operation == "mean" and op.keep_dim and op.out_dtype is None and float_rank(graph, op.x)
    return op.x if op and is_mean and op.axes() == (op.x.rank - 1,) else None


def _centred(graph: Graph, tensor: Tensor | None) -> Tensor | None:
    """x, if the tensor is x less its mean along the last axis."""
    op = graph.writer(tensor, Arithmetic)
    return op.x if op and _is(op, "sub") and _mean_of_last_axis(graph, op.y) is op.x else None


def _argument_of(graph: Graph, tensor: Tensor | None, kind: str) -> Tensor | None:
    op = graph.private_writer(tensor, ActivationOp)
    return op.x if op and op.is_activation and op.activation == Activation(kind) else None


@rewrites(Arithmetic, SIMPLIFY)
def recognise_layer_norm(graph: Graph, op: Arithmetic) -> bool:
    """(x - mean) / sqrt(mean((x - mean)^2) + epsilon)."""
    x = _centred(graph, op.x) if _is(op, "div") else None
    radicand = _argument_of(graph, op.y, "sqrt")
    if x is None or radicand is None:
        return False
    variance, scale, epsilon = before_scalars(graph, radicand)
    if scale != 1 or _centred(graph, _argument_of(graph, _mean_of_last_axis(graph, variance), "square")) is not x:
        return False
    attrs = {"begin_norm_axis": x.rank - 1, "epsilon": epsilon}
    graph.replace(op, node("layer_norm", {"X": x}, {"Y": op.out}, attrs))
    return True
