"""The errors that lite raises. Each names its cause."""

from collections.abc import Iterable


class LiteError(Exception):
    """The base of every error that lite raises."""


class ModelError(LiteError):
    """A model is missing, damaged or inconsistent."""


class UnsupportedOpError(LiteError):
    """A model uses an op, or an attribute of one, that lite does not have."""


class ShapeError(LiteError):
    """An op cannot take the shape, dtype or LoD that reached it."""


class InputError(LiteError):
    """What was fed to a model does not suit it."""


class ConfigError(LiteError):
    """An option or a target config is wrong, or asks for what this CPU cannot do."""


def suggestion(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or all of them if they are few."""
    from difflib import get_close_matches

    choices = sorted(known)
    if nearest := get_close_matches(str(name)[:100], choices, n=1):
        return f"; did you mean {nearest[0]!r}?"
    return f"; expected one of: {', '.join(choices)}" if 0 < len(choices) <= 16 else ""
