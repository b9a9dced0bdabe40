"""The --limit option, which every command takes."""

import argparse

from ..core import ConfigError
from ..core.limits import limits, set_limits


def add_limit_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--limit", action="append", default=[], metavar="NAME=N", help=f"change a limit: {', '.join(vars(limits))}"
    )


def apply_limit(setting: str) -> None:
    name, _, text = setting.partition("=")
    try:
        value = float(text)
    except ValueError:
        raise ConfigError(f"--limit takes a name and a number, as in memory_bytes=8e9, not {setting!r}") from None
    set_limits(**{name.strip(): value})
