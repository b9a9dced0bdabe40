"""Write a model as a static library and a program, for a device that has no Python."""

import argparse
from pathlib import Path
from typing import Any

from ..core import Shape
from ..formats import read_model
from ..passes.prepare import prepare
from ..planner.config import Config
from ..runtime.threads import choose_threads
from .options import (
    add_build_options,
    add_model_argument,
    add_optimize_option,
    add_precision_option,
    add_shape_option,
    for_inputs,
)
from .output import Output, shape_text, size_text, table, written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add_build_options(parser)
    add_shape_option(parser, "the shape of an input; repeat it for each shape that the input may have")
    parser.add_argument("--name", default="model", help="names the library, the header and the C symbol")
    parser.add_argument("--threads", type=int, default=4, metavar="N", help="how many to plan for; by default 4")
    parser.add_argument(
        "--feature",
        action="append",
        default=[],
        metavar="NAME",
        help="an extension that the device has, for int8 models: asimddp (ARM's dot product) or avx512vnni",
    )
    add_precision_option(parser)
    add_optimize_option(parser)


def run(args: argparse.Namespace) -> Output:
    from ..deploy.export import export

    target = Config(args.config).target(args.target).with_extensions(args.feature).at_precision(args.precision)
    threads = choose_threads(args.threads, 1)
    program = prepare(read_model(args.model), args.optimize)
    shapes: dict[str, list[Shape]] = {}
    for name, shape in for_inputs(args.shape, [spec.name for spec in program.inputs], "--shape"):
        shapes.setdefault(name, []).append(shape)
    result = export(program, target, shapes, Path(args.output), args.name, threads, args.cc)
    ports: list[dict[str, Any]] = [
        {"variant": number, "role": role, "name": port.name, "dtype": str(port.dtype), "shape": port.shape}
        for number, variant in enumerate(result.variants)
        for role, ports in (("input", variant.inputs), ("output", variant.outputs))
        for port in ports
    ]
    rows = [
        (str(port["variant"]), port["role"], port["name"], port["dtype"], shape_text(port["shape"])) for port in ports
    ]
    memory = f"weights: {size_text(result.weight_bytes)}, working memory: {size_text(result.working_bytes)}"
    files = written(*result.files)
    return Output(
        {"ports": ports, "weight_bytes": result.weight_bytes, "working_bytes": result.working_bytes, **files.facts},
        [table(("variant", "role", "name", "dtype", "shape"), rows), memory, *files.paragraphs],
    )
