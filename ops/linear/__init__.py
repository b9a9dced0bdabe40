"""Matrix products."""

from . import attention, matmul

__all__ = ["attention", "matmul"]
