"""Files that people write: TOML and JSON, read with messages that say where and what is wrong."""

from __future__ import annotations

import os
import re
import reprlib
from collections.abc import Callable, Collection
from typing import Any

import tomli

from ..core import LiteError
from ..core.errors import suggestion
from .paths import DiskFile, ModelFile

_LARGEST = 2**63 - 1


class Table:
    """A table from a file, with typed access."""

    def __init__(self, values: object, where: str, error_class: type[LiteError]) -> None:
        self._where = where
        self._error_class = error_class
        if not isinstance(values, dict):
            raise self.error(f"expected a table, but found {reprlib.repr(values)}")
        self.values: dict[str, Any] = values

    def error(self, message: str) -> LiteError:
        return self._error_class(f"{self._where}: {message}")

    def wrap(self, values: object, name: str) -> Table:
        """A table that stands inside this one."""
        return Table(values, f"{self._where}: {name}", self._error_class)

    def keys_in_order(self) -> list[str]:
        return list(self.values)

    def allow(self, *keys: str) -> None:
        """Refuses any other key."""
        for key in self.values:
            if key not in keys:
                raise self.error(f"unknown key {key!r}{suggestion(key, keys)}")

    def require_version(self, newest: int) -> None:
        version = self.integer("version", 1, low=1)
        if version > newest:
            raise self.error(f"version {version} is newer than this lite, which reads up to {newest}; upgrade lite")

    def _get(self, key: str, default: Any, is_right: Callable[[Any], bool], expected: str) -> Any:
        if key not in self.values:
            if default is None:
                raise self.error(f"{key} is missing")
            return default
        if not is_right(self.values[key]):
            raise self.error(f"{key} must be {expected}, but is {reprlib.repr(self.values[key])}")
        return self.values[key]

    def table(self, key: str) -> Table:
        return self.wrap(self.values.get(key, {}), key)

    def tables(self, key: str, required: bool = False) -> list[Table]:
        entries = self._get(key, None if required else [], lambda value: isinstance(value, list), "a list")
        return [self.wrap(entry, f"{key}[{index}]") for index, entry in enumerate(entries)]

    def one_or_many(self, key: str) -> list[Any]:
        value = self._get(key, [], lambda _: True, "")
        return value if isinstance(value, list) else [value]

    def text(self, key: str, default: str | None = None, choices: Collection[str] = ()) -> str:
        value: str = self._get(key, default, lambda value: isinstance(value, str), "text")
        if choices and key in self.values and value not in choices:
            raise self.error(f"unknown {key} {value!r}{suggestion(value, choices)}")
        return value

    def texts(self, key: str) -> list[str]:
        """One text or a list of them."""
        values = self.one_or_many(key)
        if not all(isinstance(value, str) for value in values):
            raise self.error(f"{key} must be a name or a list of names, but is {reprlib.repr(self.values[key])}")
        return values

    def number(self, key: str) -> float:
        return float(self._get(key, None, lambda value: _is_whole(value) or isinstance(value, float), "a number"))

    def integer(self, key: str, default: int | None = None, low: int = 0, high: int = _LARGEST) -> int:
        expected = f"a whole number from {low} {'up' if high == _LARGEST else f'to {high}'}"
        return int(self._get(key, default, lambda value: _is_whole(value) and low <= value <= high, expected))

    def integers(self, key: str, low: int) -> tuple[int, ...]:
        def is_right(values: Any) -> bool:
            return isinstance(values, list) and all(_is_whole(value) and value >= low for value in values)

        return tuple(map(int, self._get(key, None, is_right, f"a list of whole numbers from {low} up")))


def _is_whole(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**63 and value % 1 == 0


def _parse_toml(text: str) -> Any:
    # TOML allows no more than 64 bits, and Python cannot print a number of thousands of digits in a message.
    if re.search(r"\b0[xob][0-9a-fA-F_]{1000}", text):
        raise ValueError("it holds a number that is far too long")
    return tomli.loads(text)


def _parse_toml_or_json(text: str) -> Any:
    if not text.lstrip().startswith("{"):
        return _parse_toml(text)
    import json

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                raise ValueError(f"the key {key!r} appears twice in one object")
            table[key] = value
        return table

    return json.loads(text, object_pairs_hook=refuse_repeats)


def _quote_line(error: Exception, text: str) -> str:
    """The line that a parser's message names, escaped so that a stray no-break space or carriage return shows."""
    place = re.search(r"line (\d+),? column (\d+)", str(error))
    lines = text.split("\n")
    if place is None or not 0 < int(place[1]) <= len(lines):
        return ""
    start = max(int(place[2]) - 60, 0)
    return f": {lines[int(place[1]) - 1][start : start + 100]!r}"


def _read(path: ModelFile, parse: Callable[[str], Any], error_class: type[LiteError]) -> Table:
    text = ""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        return Table(parse(text), str(path), error_class)
    except OSError as error:
        raise error_class(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise error_class(f"{path} is not UTF-8 text; save it as UTF-8 ({error})") from error
    except RecursionError as error:
        raise error_class(f"{path} is nested too deeply") from error
    except (ValueError, TypeError) as error:
        raise error_class(f"{path}: {error}{_quote_line(error, text)}") from error


def read_toml(path: str | os.PathLike[str], error_class: type[LiteError]) -> Table:
    if not isinstance(path, str | os.PathLike):
        raise error_class(f"a file is named by its path, not by {type(path).__name__}")
    return _read(DiskFile(path), _parse_toml, error_class)


def read_toml_or_json(path: ModelFile, error_class: type[LiteError]) -> Table:
    return _read(path, _parse_toml_or_json, error_class)
