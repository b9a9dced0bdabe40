"""Rewrites about particular ops. Importing this registers them, in the order in which they are tried."""

from . import attention, decomposed, fusion, gates, pointwise, upsampled, zeros

__all__ = ["attention", "decomposed", "fusion", "gates", "pointwise", "upsampled", "zeros"]
