"""The `lite` command. Each module beside this one that COMMANDS names is a subcommand.

It has `add_arguments(parser)`, and `run(args)`, which prints nothing and returns an `Output`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..core import LiteError, ShapeError
from .custom_ops import run_op_file
from .inputs import input_advice
from .limits import add_limit_option, apply_limit

COMMANDS = (
    "run",
    "inspect",
    "bench",
    "compare",
    "targets",
    "plan",
    "profile",
    "opt",
    "quantize",
    "export",
    "build-kernels",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Without the usage, which would bury the message."""
        self.exit(2, f"{self.prog}: error: {message}; see `{self.prog} --help`\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="lite", description="Run Paddle models.", epilog="`lite COMMAND --help` lists a command's options."
    )
    parser.add_argument("--version", action="version", version=f"lite {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f".{name.replace('-', '_')}", __name__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        add_limit_option(command)
    if not argv:
        parser.exit(2, parser.format_help())
    # Only a command's own parser lets options stand between its positional arguments.
    chosen = commands.choices.get(argv[0])
    return chosen.parse_intermixed_args(argv[1:]) if chosen else parser.parse_args(argv)


def set_up(args: argparse.Namespace) -> None:
    """Applies the options that change the whole process."""
    for setting in args.limit:
        apply_limit(setting)
    for path in getattr(args, "ops", ()):
        run_op_file(path)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(sys.argv[1:] if argv is None else argv)
    try:
        set_up(args)
        output = args.run(args)
        print(output.as_json() if args.json else output.as_text(), flush=True)
        return int(output.status)
    except LiteError as error:
        advice = input_advice(args) if isinstance(error, ShapeError) and "input" in args else ""
        print(f"lite: error: {error}{advice}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
