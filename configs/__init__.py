"""Targets and kernel preferences, as TOML."""
