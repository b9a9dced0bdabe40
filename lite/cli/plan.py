"""Show the kernel that runs each op, and why it was chosen."""

import argparse

from ..core.registry import REFERENCE
from .inputs import add_input_options, gather_inputs
from .options import add_load_options, load_model
from .table import print_table, shape_text, size_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_load_options(parser)
    add_input_options(parser, may_be_made_up=True)


def run(args: argparse.Namespace) -> None:
    model = load_model(args)
    report = model.profile(gather_inputs(model, args), runs=0)
    print_table(
        ("node", "op", "output", "kernel", "why"),
        [(op.name, op.type, shape_text(op.shape), op.kernel, op.reason) for op in report.ops],
    )
    in_numpy = sum(op.kernel == REFERENCE for op in report.ops)
    print(
        f"\ntarget: {report.target}, threads: {report.threads}, ops: {len(report.ops)}, in NumPy: {in_numpy}, "
        f"calls into C: {report.c_calls}, working memory: {size_text(report.arena_bytes)}"
    )
