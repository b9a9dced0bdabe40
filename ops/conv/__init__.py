"""Convolutions."""

from . import conv2d, depthwise, direct, transposed, winograd

__all__ = ["conv2d", "depthwise", "direct", "transposed", "winograd"]
