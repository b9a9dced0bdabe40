"""The errors that lite raises. Each names its cause."""

from collections.abc import Collection, Iterable

# Comparing names is slow, and a model may have hundreds of thousands.
_MOST_COMPARED = 5000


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


def suggestion(name: object, known: Iterable[str], lists: bool = True) -> str:
    """The end of a message about an unknown name: the nearest valid one, or, with `lists`, all if they are few."""
    from difflib import get_close_matches
    from unicodedata import normalize

    def plain(text: object) -> str:
        return normalize("NFKC", str(text)[:100]).casefold()

    choices = sorted(known)
    by_plain = {plain(choice): choice for choice in choices[:_MOST_COMPARED]}
    if nearest := get_close_matches(plain(name), by_plain, n=1):
        return f"; did you mean {by_plain[nearest[0]]!r}?"
    return f"; expected one of: {', '.join(choices)}" if lists and 0 < len(choices) <= 16 else ""


def require_inputs(given: Iterable[object], names: Collection[str]) -> None:
    for name in given:
        if name not in names:
            raise InputError(f"the model has no input {name!r}{suggestion(name, names)}") from None


def unsupported_ops(op_types: Collection[str], hint: str = "") -> UnsupportedOpError:
    listed = ", ".join(name if name.replace(".", "_").isidentifier() else repr(name) for name in op_types)
    return UnsupportedOpError(f"unsupported op{'s' * (len(op_types) > 1)}: {listed}{hint}")
