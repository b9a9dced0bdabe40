"""One reader for each file format. Each gives a Program with its weights."""

from .detect import read_model
from .paths import Source

__all__ = ["Source", "read_model"]
