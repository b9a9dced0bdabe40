"""Compiles the C library. The package build imports this on its own, so it uses nothing else from lite."""
