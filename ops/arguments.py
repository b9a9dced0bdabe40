"""Paddle lets many numeric attributes come from tensors instead, and some tensors be of other kinds."""

from collections.abc import Sequence

from lite.core import Kind, Op, Tensor
from lite.core.limits import MAX_RANK


def integers_from(
    op: Op, attribute: tuple[int, ...], whole: Tensor | None = None, parts: Sequence[Tensor] = ()
) -> tuple[int, ...]:
    """The values of the tensor `whole`, else the one value of each of `parts`, else the attribute.

    Declare those inputs with `decides_shape=True` if `infer_shape_impl` asks for them.
    """
    for tensor in parts if whole is None else (whole,):
        if tensor.dtype.kind not in "iu" or (whole is None and tensor.size != 1):
            raise op.error(f"{op.label(tensor)} must hold {'one integer' if whole is None else 'integers'}")
    if whole is not None:
        return tuple(whole.array.ravel().tolist())
    return tuple([tensor.array.item() for tensor in parts]) if parts else attribute


def within_rank(op: Op, values: tuple[int, ...]) -> tuple[int, ...]:
    """Refuses more sizes or axes than a tensor can have, before work that is quadratic in their number."""
    if len(values) > MAX_RANK:
        raise op.error(f"{len(values)} sizes or axes are past the limit of rank {MAX_RANK}")
    return values


def integer_from(op: Op, attribute: int, tensor: Tensor | None) -> int:
    return attribute if tensor is None else integers_from(op, (), parts=[tensor])[0]


def number_from(attribute: float, tensor: Tensor | None) -> float:
    """The tensor's one value, else the attribute."""
    return attribute if tensor is None else tensor.array.item()


def constant_from(attribute: float, tensor: Tensor | None) -> float | None:
    """The same, if it is known at load."""
    if tensor is None:
        return attribute
    return float(tensor.array.item()) if tensor.is_weight and tensor.size == 1 else None


def unless_dense(op: Op) -> str | None:
    """Rules a C kernel out for an op that also takes tensor arrays or selected rows."""
    return None if all(tensor.kind is Kind.DENSE for tensor in op.inputs) else "its input is not dense"


def is_array(op: Op, tensor: Tensor) -> bool:
    """Tells apart the two kinds that an op on tensors and tensor arrays takes."""
    if tensor.kind is Kind.SELECTED_ROWS:
        raise op.model_error(f"{tensor.name!r} must be a tensor or a tensor array, not selected rows")
    return tensor.kind is Kind.ARRAY
