"""PaddleSlim's quantisation ops, with their meaning in floating point: a code is a float that holds a whole number."""

from . import dequantize, quantize, rewrites

__all__ = ["dequantize", "quantize", "rewrites"]
