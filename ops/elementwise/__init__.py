"""Ops that compute each output from the inputs at the same position."""

from . import binary, cast, logic, scale, unary

__all__ = ["binary", "cast", "logic", "scale", "unary"]
