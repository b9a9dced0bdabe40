"""Compile the C library for a target's machine, which need not be this one."""

import argparse
from pathlib import Path

from ..planner.config import Config
from .options import add_build_options
from .output import Output, written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)


def run(args: argparse.Namespace) -> Output:
    from ..deploy.library import build_kernels

    return written(build_kernels(Config(args.config).target(args.target), Path(args.output), args.cc))
