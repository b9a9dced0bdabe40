"""Ops that pick, place and order elements by index, and the rarer ways of moving them."""

from . import crop, gather, reorder, scatter, select, sort

__all__ = ["crop", "gather", "reorder", "scatter", "select", "sort"]
