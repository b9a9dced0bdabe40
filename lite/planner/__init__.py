"""Turns ops with known shapes into a tape: kernel choice, layouts, scheduling and memory placement."""

from .builder import TapeBuilder
from .steps import Window, real_word
from .views import View

__all__ = ["TapeBuilder", "View", "Window", "real_word"]
