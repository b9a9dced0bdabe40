"""Paddle-Lite's Python interface, over lite's. A script changes only its import: `from lite.paddlelite import *`."""

from .config import CxxConfig, MobileConfig
from .opt import Opt
from .places import DataLayoutType, Place, PowerMode, PrecisionType, TargetType
from .predictor import CxxPredictor, LightPredictor, create_paddle_predictor
from .tensor import Tensor

__all__ = [
    "CxxConfig",
    "CxxPredictor",
    "DataLayoutType",
    "LightPredictor",
    "MobileConfig",
    "Opt",
    "Place",
    "PowerMode",
    "PrecisionType",
    "TargetType",
    "Tensor",
    "create_paddle_predictor",
]
