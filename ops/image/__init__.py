"""The less common ops on images and volumes."""

from . import group_norm, volumes, warp, windows

__all__ = ["group_norm", "volumes", "warp", "windows"]
