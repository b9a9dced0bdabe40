"""List the targets, and say which of them this CPU runs."""

import argparse
import platform

from ..planner.targets import Config
from ..runtime.threads import choose_threads
from .options import add_config_option
from .output import Output, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run(args: argparse.Namespace) -> Output:
    config = Config(args.config)
    default = config.choose(None)
    threads = choose_threads(None, default.tuning["default_threads"])
    targets, rows = [], []
    for target in map(config.target, config.names):
        fault, needs = target.fault(), sorted(target.features)
        targets.append({"name": target.name, "needs": needs, "runs_here": not fault, "why_not": fault})
        verdict = f"no: {fault}" if fault else "yes, by default" if target.name == default.name else "yes"
        rows.append((target.name, " ".join(needs), verdict))
    return Output(
        {"machine": platform.machine(), "default": default.name, "threads": threads, "targets": targets},
        [table(("target", "needs", "runs here"), rows), f"machine: {platform.machine()}, threads: {threads}"],
    )
