"""Loops, branches, tensor arrays and printing."""

from . import arrays, blocks, printing, routing

__all__ = ["arrays", "blocks", "printing", "routing"]
