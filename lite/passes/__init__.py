"""Brings a program into single-assignment form, and rewrites it to run faster."""
