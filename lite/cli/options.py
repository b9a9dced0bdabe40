"""Options that several commands share."""

import argparse
import math
import os
from collections.abc import Callable, Iterable
from typing import Any

from ..core import InputError, LiteError
from ..core.errors import require_inputs
from ..runtime.model import Model, load


def add_model_argument(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "model", nargs=None if required else "?", metavar="MODEL", help="a model's folder, or its main file"
    )
    parser.add_argument(
        "--ops", metavar="FILE.py", action="append", default=[], help="run this Python file, which registers custom ops"
    )


def add_config_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="a TOML file that overlays the built-in targets")


def add_optimize_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-optimize", dest="optimize", action="store_false", help="skip the graph rewrites")


def add_precision_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", default="fp32", help="what to multiply in: fp32 (the default), bf16 or fp16")


def add_shape_option(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--shape", type=named_integers, action="append", default=[], metavar="[NAME=]1,3,48,320", help=meaning
    )


def add_load_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--target", help="by default, the best that this CPU runs; `lite targets` lists them")
    parser.add_argument("--threads", type=int, metavar="N", help="by default, one for each big core, up to 8")
    add_precision_option(parser)
    add_config_option(parser)
    add_optimize_option(parser)


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", required=True, help="such as arm64_neon, armv7_neon or x86_avx2")
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
    parser.add_argument("--cc", metavar="COMMAND", help="your own C compiler; by default Zig's, from the extra [cross]")
    add_config_option(parser)


def load_options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `lite.load` that `add_load_options` gives."""
    return {name: getattr(args, name) for name in ("threads", "target", "precision", "optimize", "config")}


def load_model(args: argparse.Namespace) -> Model:
    return load(args.model, **load_options(args))


def positive(kind: Callable[[str], float], or_zero: bool = False) -> Callable[[str], float]:
    """An argument type: a finite int or float above 0."""

    def number(text: str) -> float:
        value = kind(text)
        if not (0 < value < math.inf or (or_zero and value == 0)):
            raise argparse.ArgumentTypeError(f"expected a number {'from' if or_zero else 'above'} 0, but got {text!r}")
        return value

    return number


def named(text: str) -> tuple[str, str]:
    """The argument type [NAME=]VALUE. The name is empty if none is given."""
    name, equals, value = text.partition("=")
    if equals and not value:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, but got {text!r}")
    return (name, value) if equals else ("", text)


def named_file(text: str) -> tuple[str, str]:
    """The argument type [NAME=]FILE."""
    return ("", text) if os.path.isfile(text) else named(text)


def named_integers(text: str) -> tuple[str, tuple[int, ...]]:
    """The argument type [NAME=]1,2,3. It also takes 1x2x3, as tables show a shape."""
    name, value = text.rpartition("=")[::2]
    parts = value.strip("[]() ").replace(",", " ").replace("x", " ").split()
    if not all(part.isdecimal() for part in parts) or not (name or parts):
        raise argparse.ArgumentTypeError(f"expected whole numbers with commas between them, but got {value!r}")
    return name, tuple(map(int, parts))


def for_inputs(pairs: Iterable[tuple[str, Any]], names: list[str], option: str) -> list[tuple[str, Any]]:
    """Checks the names that an option gives. It may leave out that of a model's only input."""
    checked = []
    for name, value in pairs:
        if not name and len(names) != 1:
            raise InputError(f"say which of the inputs {names} is meant, as in {option} NAME=...")
        require_inputs([name] if name else [], names)
        checked.append((name or names[0], value))
    return checked


def once_each(pairs: Iterable[tuple[str, Any]], option: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise LiteError(f"{option} names {name!r} twice")
        found[name] = value
    return found


def refuse_to_overwrite(output: str, sources: Iterable[str]) -> None:
    for source in sources:
        if os.path.exists(output) and os.path.exists(source) and os.path.samefile(output, source):
            raise LiteError(f"writing {output} would destroy {source}, which this command reads; choose another name")
