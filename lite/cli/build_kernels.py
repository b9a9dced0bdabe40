"""Compile the C library for a target's machine, which need not be this one."""

import argparse
from pathlib import Path

from ..planner.targets import Config
from .options import add_build_options
from .table import size_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_options(parser)


def run(args: argparse.Namespace) -> None:
    from ..deploy.library import build_kernels

    library = build_kernels(Config(args.config).target(args.target), Path(args.output), args.cc)
    print(f"wrote {library} ({size_text(library.stat().st_size)})")
