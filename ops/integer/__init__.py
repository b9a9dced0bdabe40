"""lite's own ops on codes, which are quantised activations of one byte. Rewrites put them in the place of float ops."""

from . import kernels, layers, lowering, pool, recode

__all__ = ["kernels", "layers", "lowering", "pool", "recode"]
