"""The `lite` command. Each module beside this one that COMMANDS names is a subcommand.

It has `add_arguments(parser)`, and `run(args)`, which prints nothing and returns an `Output`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from ..core import LiteError
from .custom_ops import run_op_file
from .limits import add_limit_option, apply_limit

COMMANDS = ("run", "plan", "profile", "opt", "export", "build-kernels")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="lite", description="Run Paddle models.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f".{name.replace('-', '_')}", __name__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        add_limit_option(command)
    args = parser.parse_args(argv)
    try:
        for setting in args.limit:
            apply_limit(setting)
        for path in getattr(args, "ops", ()):
            run_op_file(path)
        output = args.run(args)
        print(output.as_json() if args.json else output.as_text(), flush=True)
    except LiteError as error:
        print(f"lite: error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
