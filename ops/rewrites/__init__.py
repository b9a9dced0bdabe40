"""Rewrites about particular ops. Importing this registers them, in the order in which they are tried."""

from . import attention, fusion

__all__ = ["attention", "fusion"]
