"""Paddle 3's JSON programs. `syntax` parses them; `table`, `special` and `control` say what each op becomes."""

from .reader import read_pir

__all__ = ["read_pir"]
