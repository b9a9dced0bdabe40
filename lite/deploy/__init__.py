"""Builds for other machines: the C library, and models as programs that need no Python."""
