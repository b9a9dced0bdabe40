"""Recurrent layers. All of them are one scan of a cell over a batch of sequences."""

from . import layers, rnn, units

__all__ = ["layers", "rnn", "units"]
