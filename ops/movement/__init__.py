"""Ops that move elements without computing on them. On a tape, most only describe another view of their input."""

from . import concat, pad, repeat, reshape, slice, transpose

__all__ = ["concat", "pad", "repeat", "reshape", "slice", "transpose"]
