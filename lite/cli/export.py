"""Write a model as a static library and a program, for a device that has no Python."""

import argparse
from pathlib import Path

from ..core import Shape
from ..formats import read_model
from ..passes.prepare import prepare
from ..planner.targets import Config
from ..runtime.threads import choose_threads
from .options import add_build_options, add_model_argument, named_integers
from .table import print_table, shape_text, size_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_build_options(parser)
    parser.add_argument(
        "--shape",
        type=named_integers,
        action="append",
        default=[],
        metavar="NAME=1,3,48,320",
        help="the shape of an input; repeat it for each shape that the input may have",
    )
    parser.add_argument("--name", default="model", help="names the library, the header and the C symbol")
    parser.add_argument("--threads", type=int, default=4, metavar="N", help="how many to plan for; by default 4")
    parser.add_argument("--no-optimize", dest="optimize", action="store_false", help="skip the graph rewrites")


def run(args: argparse.Namespace) -> None:
    from ..deploy.export import export

    target, threads = Config(args.config).target(args.target), choose_threads(args.threads, 1)
    shapes: dict[str, list[Shape]] = {}
    for name, shape in args.shape:
        shapes.setdefault(name, []).append(shape)
    program = prepare(read_model(args.model), args.optimize)
    result = export(program, target, shapes, Path(args.output), args.name, threads, args.cc)
    rows = [
        (str(number), role, port.name, str(port.dtype), shape_text(port.shape))
        for number, variant in enumerate(result.variants)
        for role, ports in (("input", variant.inputs), ("output", variant.outputs))
        for port in ports
    ]
    print_table(("variant", "role", "name", "dtype", "shape"), rows)
    print(f"\nweights: {size_text(result.weight_bytes)}, working memory: {size_text(result.working_bytes)}")
    for file in result.files:
        print(f"wrote {file} ({size_text(file.stat().st_size)})")
