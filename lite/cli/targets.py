"""List the targets, and say which of them this CPU runs."""

import argparse
import contextlib
import platform

from ..core import ConfigError
from ..planner.config import Config
from ..planner.targets import Target
from ..runtime.threads import choose_threads
from ..toolchain.instruction_sets import HALF_PRECISIONS
from .options import add_config_option
from .output import Output, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def _precisions(target: Target) -> list[str]:
    """Those that `lite.load` takes for it on this CPU."""
    usable = []
    for precision in ("fp32", *HALF_PRECISIONS):
        with contextlib.suppress(ConfigError):
            usable += [precision] * (target.at_precision(precision).fault() is None)
    return usable


def run(args: argparse.Namespace) -> Output:
    config = Config(args.config)
    default = config.choose(None)
    threads = choose_threads(None, default.tuning["default_threads"])
    targets, rows = [], []
    for target in map(config.target, config.names):
        fault, needs, precisions = target.fault(), sorted(target.features), _precisions(target)
        targets.append(
            {"name": target.name, "needs": needs, "runs_here": not fault, "why_not": fault, "precisions": precisions}
        )
        verdict = f"no: {fault}" if fault else "yes, by default" if target.name == default.name else "yes"
        rows.append((target.name, " ".join(needs), " ".join(precisions), verdict))
    extensions = sorted(default.features.intersection(default.extensions()))
    machine = {"machine": platform.machine(), "threads": threads}
    summary = "machine: {machine}, threads: {threads}".format_map(machine)
    return Output(
        {**machine, "extensions": extensions, "default": default.name, "targets": targets},
        [
            table(("target", "needs", "precisions", "runs here"), rows),
            f"{summary}, extensions for int8 and 16-bit kernels: {' '.join(extensions) or 'none'}",
        ],
    )
