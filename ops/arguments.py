"""Paddle lets many integer attributes come from tensors instead."""

from collections.abc import Sequence

from lite.core import Op, Tensor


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


def integer_from(op: Op, attribute: int, tensor: Tensor | None) -> int:
    return attribute if tensor is None else integers_from(op, (), parts=[tensor])[0]
