"""Ops of text-matching models."""

from . import hash, padding_mask, planes, search, similarity

__all__ = ["hash", "padding_mask", "planes", "search", "similarity"]
