"""Write a model, rewritten and with its weights, as one .lite file that loads quickly on any target."""

import argparse

from ..runtime.model import optimize
from .options import add_model_argument
from .output import Output, written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-o", "--output", metavar="OUT.lite", required=True)


def run(args: argparse.Namespace) -> Output:
    optimize(args.model, args.output)
    return written(args.output)
