"""Write a model, rewritten and with its weights, as one .lite file that loads quickly on any target."""

import argparse
import os

from ..runtime.model import optimize
from .options import add_model_argument
from .table import size_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-o", "--output", metavar="OUT.lite", required=True)


def run(args: argparse.Namespace) -> None:
    optimize(args.model, args.output)
    print(f"wrote {args.output} ({size_text(os.path.getsize(args.output))})")
