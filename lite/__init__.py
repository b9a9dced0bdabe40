"""lite: a lightweight inference runtime for Paddle models."""

from .core import (
    ConfigError,
    InputError,
    LiteError,
    LoDTensor,
    ModelError,
    SelectedRows,
    ShapeError,
    UnsupportedOpError,
)
from .core.limits import set_limits
from .runtime.model import Model, load, optimize

__version__ = "0.1.0"
__all__ = [
    "ConfigError",
    "InputError",
    "LiteError",
    "LoDTensor",
    "Model",
    "ModelError",
    "SelectedRows",
    "ShapeError",
    "UnsupportedOpError",
    "load",
    "optimize",
    "set_limits",
]
