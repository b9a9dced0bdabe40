"""Paddle 3's JSON programs. `syntax` parses them, and `reader` gathers the translations of their ops."""

from .reader import read_pir

__all__ = ["read_pir"]
