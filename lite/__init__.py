"""lite: a lightweight inference runtime for Paddle models."""

from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from .quantization import quantize

__version__ = "0.2.0"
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
    "quantize",
    "set_limits",
]


def __getattr__(name: str) -> Any:
    """`quantize` is imported when it is first asked for, so that it costs other programs no start-up time."""
    if name != "quantize":
        raise AttributeError(f"module 'lite' has no attribute {name!r}")
    from .quantization import quantize

    return quantize
