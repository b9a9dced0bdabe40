#!/usr/bin/env python3
"""Runs the thread pool under ThreadSanitizer, and the kernels' tests under AddressSanitizer and UBSan. It needs GCC.

Each sanitizer must first report a planted fault, so that one which is blind cannot pass.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from lite.runtime.native import cpu_has
from lite.toolchain.build import FLAGS, SOURCES, build_library, host_compiler
from lite.toolchain.instruction_sets import INSTRUCTION_SETS

TESTS = Path(__file__).resolve().parents[1] / "tests"
PROGRAMS = TESTS / "sanitizers"
KERNEL_TESTS = ["kernels", "ops", "planner", "runtime/test_random_graphs.py"]
# Older sanitizers cannot lay out their shadow memory under the wider address randomisation of newer kernels.
FIXED_ADDRESSES = ["setarch", platform.machine(), "--addr-no-randomize"]

Command = list[str | Path]


def run(title: str, command: Command, environment: dict[str, str]) -> None:
    print(title, flush=True)
    if subprocess.run([*FIXED_ADDRESSES, *command], env=os.environ | environment).returncode:
        sys.exit(f"failed: {title}")


def expect_report(report: str, command: Command, environment: dict[str, str]) -> None:
    result = subprocess.run([*FIXED_ADDRESSES, *command], env=os.environ | environment, capture_output=True, text=True)
    if not result.returncode or report not in result.stderr:
        sys.exit(f"a planted fault was not reported as {report!r}:\n{result.stderr}")
    print(f"a planted fault was found: {report}", flush=True)


def check_pool(folder: Path) -> None:
    def program(pool: Path) -> Command:
        sources = (PROGRAMS / "pool.c", pool, SOURCES / "runtime" / "cores.c")
        flags = (*FLAGS, "-g", "-fsanitize=thread", f"-I{SOURCES}", f"-I{SOURCES / 'runtime'}", "-pthread")
        host_compiler().run(*flags, *sources, "-o", folder / pool.stem)
        return [folder / pool.stem]

    real, planted = SOURCES / "runtime" / "pool.c", folder / "unordered.c"
    ordered = "atomic_fetch_add(&pool->parts_done, 1)"
    unordered = "atomic_fetch_add_explicit(&pool->parts_done, 1, memory_order_relaxed)"
    planted.write_text(real.read_text().replace(ordered, unordered))
    environment = {"TSAN_OPTIONS": "halt_on_error=1"}
    expect_report("ThreadSanitizer: data race", program(planted), environment)
    run("the thread pool", program(real), environment)


def check_kernels(folder: Path, script: list[str]) -> None:
    compiler = host_compiler()
    flags = (*compiler.flags, "-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    sets = [entry for entry in INSTRUCTION_SETS.values() if entry.machine in (compiler.machine, None)]
    sets = [entry for entry in sets if all(map(cpu_has, entry.features))]
    environment = {
        "LITE_LIBRARY": str(build_library(compiler._replace(flags=flags), folder, sets)),
        "LD_PRELOAD": compiler.run("-print-file-name=libasan.so").strip(),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python frees little at exit
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "LITE_TEST_REAL_TARGETS_ONLY": "1",
        "PYTHONPATH": str(TESTS),
    }
    for fault, report in (("overrun", "heap-buffer-overflow"), ("misalignment", "misaligned address")):
        expect_report(report, [sys.executable, PROGRAMS / "planted.py", fault], environment)
    # Captured at the level of files, a report would die with the process.
    pytest: Command = [sys.executable, "-m", "pytest", "-q", "--capture=sys", *(TESTS / name for name in KERNEL_TESTS)]
    run("the kernels' tests", pytest, environment)
    if script:
        run(script[0], [sys.executable, PROGRAMS / "guarded.py", *script], environment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a Python script to run too, and its arguments")
    script = parser.parse_args().script
    with tempfile.TemporaryDirectory() as folder:
        check_pool(Path(folder))
        check_kernels(Path(folder), script)


if __name__ == "__main__":
    main()
