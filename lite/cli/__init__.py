"""The `lite` command. Each module beside this one that COMMANDS names is a subcommand.

It has `add_arguments(parser)`, and `run(args)`, which prints nothing and returns an `Output`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..core import LiteError
from .custom_ops import run_op_file
from .limits import add_limit_option, apply_limit

COMMANDS = ("run", "inspect", "bench", "compare", "targets", "plan", "profile", "opt", "export", "build-kernels")


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lite", description="Run Paddle models.", epilog="`lite COMMAND --help` lists a command's options."
    )
    parser.add_argument("--version", action="version", version=f"lite {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f".{name.replace('-', '_')}", __name__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        add_limit_option(command)
    return parser


def set_up(args: argparse.Namespace) -> None:
    """Applies the options that change the whole process."""
    for setting in args.limit:
        apply_limit(setting)
    for path in getattr(args, "ops", ()):
        run_op_file(path)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _make_parser()
    args = parser.parse_args(argv)
    if "run" not in args:
        parser.print_help(sys.stderr)
        return 2
    try:
        set_up(args)
        output = args.run(args)
        print(output.as_json() if args.json else output.as_text(), flush=True)
        return int(output.status)
    except LiteError as error:
        print(f"lite: error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
