"""Ops on the sequences that a LoD describes."""

from . import lod, pool

__all__ = ["lod", "pool"]
