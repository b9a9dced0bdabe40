"""Tensors, scopes, programs, the op lifecycle and the registry: what an op is written against."""

from . import blas, dtypes, fields
from .errors import ConfigError, InputError, LiteError, ModelError, ShapeError, UnsupportedOpError
from .op import Op
from .program import Body, InputSpec, OpDesc, Program
from .registry import create_op, native_kernel, register
from .scope import Scope
from .tensor import Kind, Tensor
from .values import Array, LoD, LoDTensor, SelectedRows, Shape, Value

__all__ = [
    "Array",
    "Body",
    "ConfigError",
    "InputError",
    "InputSpec",
    "Kind",
    "LiteError",
    "LoD",
    "LoDTensor",
    "ModelError",
    "Op",
    "OpDesc",
    "Program",
    "Scope",
    "SelectedRows",
    "Shape",
    "ShapeError",
    "Tensor",
    "UnsupportedOpError",
    "Value",
    "blas",
    "create_op",
    "dtypes",
    "fields",
    "native_kernel",
    "register",
]
