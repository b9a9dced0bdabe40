"""One reader for each file format. Each gives a Program with its weights."""

from .detect import read_model

__all__ = ["read_model"]
