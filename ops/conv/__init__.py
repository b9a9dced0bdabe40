"""Convolutions."""

from . import conv2d, depthwise, direct, pieces, transposed, upsampled, winograd

__all__ = ["conv2d", "depthwise", "direct", "pieces", "transposed", "upsampled", "winograd"]
