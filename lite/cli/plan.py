"""Show the kernel that runs each op, and why it was chosen."""

import argparse

from ..core.registry import REFERENCE
from .inputs import add_input_options, gather_inputs
from .options import add_load_options, load_model
from .output import Output, shape_text, size_text, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_load_options(parser)
    add_input_options(parser, may_be_made_up=True)


def run(args: argparse.Namespace) -> Output:
    model = load_model(args)
    report = model.profile(gather_inputs(model, args), runs=0)
    rows = [(op.name, op.type, shape_text(op.shape), op.kernel, op.reason) for op in report.ops]
    in_numpy = sum(op.kernel == REFERENCE for op in report.ops)
    totals = (
        f"target: {report.target}, threads: {report.threads}, ops: {len(report.ops)}, in NumPy: {in_numpy}, "
        f"calls into C: {report.c_calls}, working memory: {size_text(report.arena_bytes)}"
    )
    facts = {key: getattr(report, key) for key in ("target", "threads", "c_calls", "arena_bytes", "ops")}
    return Output(facts, [table(("node", "op", "output", "kernel", "why"), rows), totals])
