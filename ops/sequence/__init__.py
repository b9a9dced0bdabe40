"""Ops on the sequences that a LoD describes, and on their padded forms."""

from . import beam, erase, lod, pool, rows, viterbi, windows

__all__ = ["beam", "erase", "lod", "pool", "rows", "viterbi", "windows"]
