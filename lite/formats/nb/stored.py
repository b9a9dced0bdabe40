"""A .nb file's content as it is stored, whichever encoding it had."""

from math import prod
from typing import NamedTuple

import numpy as np

from ...core import Array, LoDTensor, ModelError, OpDesc, Shape, Tensor
from ...core.dtypes import DType
from ...core.limits import MAX_RANK, shape_fault


class Variable(NamedTuple):
    is_tensor: bool
    is_array: bool
    is_persistable: bool
    dtype: DType | None
    shape: Shape
    """Empty where the file does not say."""


class Block(NamedTuple):
    variables: dict[str, Variable]
    ops: list[OpDesc]


def text_of(data: bytes | memoryview) -> str:
    return str(data, "utf-8", "replace")


def weight_from(
    where: str, name: str, shape: Shape, dtype: DType | None, data: Array, lod: list[list[int]] | None = None
) -> Tensor:
    """Copies a parameter out of the file's bytes. opt writes a tensor's whole buffer, which may be larger than it."""
    subject = f"{where}: parameter {name!r}"
    if dtype is None:
        raise ModelError(f"{subject} has a data type that is not supported")
    if fault := shape_fault(shape, dtype.itemsize):
        raise ModelError(f"{subject} may be damaged: the shape {list(shape[:MAX_RANK])} {fault}")
    if not shape and not data.size:
        shape = (0,)
    size = prod(shape) * dtype.itemsize
    if size > data.size:
        raise ModelError(f"{subject} is damaged: {dtype} {list(shape)} needs {size} bytes, but it has {data.size}")
    array = np.array(data[:size]).view(dtype).reshape(shape)
    return Tensor.weight(name, LoDTensor(array, lod) if lod else array)
