"""The less common arithmetic: products, vector norms and running totals."""

from . import einsum, norms, products, scans

__all__ = ["einsum", "norms", "products", "scans"]
