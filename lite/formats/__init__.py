"""One reader for each file format. Each gives a Program with its weights."""

from .detect import open_model, read_model
from .paths import Source

__all__ = ["Source", "open_model", "read_model"]
