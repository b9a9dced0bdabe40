"""Loops, branches and tensor arrays."""

from . import arrays, blocks, routing

__all__ = ["arrays", "blocks", "routing"]
