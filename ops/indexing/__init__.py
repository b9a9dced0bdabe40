"""Ops that pick, place and order elements by index, and the rarer ways of moving them."""

from . import crop, diagonals, gather, put, reorder, scatter, search, select, sort

__all__ = ["crop", "diagonals", "gather", "put", "reorder", "scatter", "search", "select", "sort"]
