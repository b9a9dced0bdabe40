"""Time each step of a model, against this core's peak rate."""

import argparse
import json

from ..formats.atomic import write_atomically
from ..runtime.report import Report, StepReport
from .inputs import add_input_options, gather_inputs
from .options import add_load_options, load_model, positive, refuse_to_overwrite
from .output import Output, shape_text, size_text, table

_FIGURES = (">ms", ">share", ">GMA/s", ">of peak", ">moved")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_load_options(parser)
    add_input_options(parser, may_be_made_up=True)
    parser.add_argument(
        "--runs", type=positive(int), default=20, metavar="N", help="each time is the median of N runs (20)"
    )
    parser.add_argument("--trace", metavar="FILE.json", help="also write a Chrome trace")


def _figures(report: Report, steps: list[StepReport]) -> tuple[str, ...]:
    seconds, multiply_adds = sum(step.seconds for step in steps), sum(step.multiply_adds for step in steps)
    rates = ("", "")
    if multiply_adds and seconds:
        core_seconds = sum(step.seconds * step.threads for step in steps)
        rates = (f"{multiply_adds / seconds / 1e9:.1f}", f"{multiply_adds / core_seconds / report.peak_rate:.0%}")
    share = seconds / report.seconds if seconds else 0
    return f"{seconds * 1e3:.3f}", f"{share:.1%}", *rates, size_text(sum(step.bytes_moved for step in steps))


def run(args: argparse.Namespace) -> Output:
    if args.trace:
        refuse_to_overwrite(args.trace, [args.model, *(path for _, path in args.input)])
    model = load_model(args)
    report = model.profile(gather_inputs(model, args), args.runs)
    if args.trace:
        write_atomically(args.trace, [json.dumps(report.chrome_trace()).encode()])
    by_step = table(
        ("node", "op", "output", "kernel", ">chain", *_FIGURES),
        [
            (
                step.name,
                step.type,
                shape_text(step.shape),
                step.kernel,
                str(step.chain or ""),
                *_figures(report, [step]),
            )
            for step in report.steps
        ],
    )
    groups: dict[tuple[str, str], list[StepReport]] = {}
    for step in report.steps:
        groups.setdefault((step.type, step.kernel), []).append(step)
    ranked = sorted(groups.items(), key=lambda entry: -sum(step.seconds for step in entry[1]))
    by_kernel = table(
        ("op", "kernel", ">steps", *_FIGURES),
        [(*key, str(len(steps)), *_figures(report, steps)) for key, steps in [*ranked, (("all", ""), report.steps)]],
    )
    peak = f", peak: {report.peak_rate / 1e9:.1f} G multiply-adds a second (GMA/s) on one core" * bool(report.peak_rate)
    totals = f"target: {report.target}, threads: {report.threads}{peak}"
    return Output({"seconds": report.seconds, **report._asdict()}, [by_step, by_kernel, totals])
