#!/usr/bin/env python3
"""Checks the ARM inner loops without a board: their rate under llvm-mca's models of some cores, and that none spills.

A GEMM tile's rate is relative to a loop of as many multiply-adds as the largest tile's, with only a counter and a
branch besides. The figure in brackets leaves out those two as well, and so is relative to the arithmetic units.
The models assume that every load hits the L1 cache. This needs llvm-mca, from Debian's llvm-19.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lite.toolchain.build import FLAGS, SOURCES, set_flags
from lite.toolchain.compilers import zig_compiler
from lite.toolchain.instruction_sets import INSTRUCTION_SETS

REQUIRED_RATES = {"cortex-a72": 0.9, "neoverse-n1": 0.9, "cortex-a53": 0.7, "cortex-a55": 0.7}
MULTIPLY_ADD = re.compile(r"\s*(fmla|vmla|vfma|vmlal|smlal2?|sdot)\b")
# The compiler marks each of its own moves to and from the stack.
SPILL = re.compile(r"\b(Spill|Reload)\b")


def assembly(set_name, source, arithmetic="float"):
    entry = INSTRUCTION_SETS[set_name]
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "listing.s")
        flags = (*FLAGS, *set_flags(entry, arithmetic), "-S", "-fverbose-asm", "-Wno-unused-command-line-argument")
        zig_compiler(entry.machine, static=False).run(*flags, SOURCES / "kernels" / source, "-o", listing)
        return listing.read_text()


def inner_loops(text):
    """The function and the instructions of each innermost loop that multiplies, by the compiler's notes on blocks."""
    loops, innermost = defaultdict(list), set()
    function = label = loop = None
    for line in text.splitlines():
        if found := re.match(r"(\w+):", line):
            function = found[1]
        if found := re.match(r"\.L(BB\w+):|(?://|@) %bb", line):
            label, loop = found[1], None
        if "This Inner Loop Header" in line:
            loop = label
            innermost.add(loop)
        elif found := re.search(r"in Loop: Header=(\w+)", line):
            loop = found[1]
        if re.match(r"\t[a-z]", line):
            loops[function, loop].append(line)
    return [(name, body) for (name, loop), body in loops.items() if loop in innermost and multiply_adds(body)]


def multiply_adds(body):
    return sum(bool(MULTIPLY_ADD.match(line)) for line in body)


def rate(mca, body, cpu):
    """Multiply-adds in a cycle."""
    command = [mca, "-mtriple=aarch64", f"-mcpu={cpu}", "-iterations=200", "-all-views=false", "-summary-view"]
    report = subprocess.run(command, input="\n".join(body), capture_output=True, text=True, check=True).stdout
    return 200 * multiply_adds(body) / int(re.search(r"Total Cycles:\s*(\d+)", report)[1])


def pure_loop(count):
    """A counted loop of multiply-adds alone, into enough sums that none waits for another."""
    return [*(f"fmla v{n % 28}.4s, v30.4s, v31.s[0]" for n in range(count)), "subs x0, x0, 1", "b.ne loop"]


def check_rates(mca, gemm_loops):
    """The tallest tile of each width is shown. The widest does nearly all the work, and has to reach the rates."""
    tiles = [(rows, vectors) for vectors, rows in enumerate(INSTRUCTION_SETS["neon64"].tile_rows, 1) if rows]
    pure = pure_loop(4 * tiles[-1][0] * tiles[-1][1])
    loop_rates = {cpu: rate(mca, pure, cpu) for cpu in REQUIRED_RATES}
    unit_rates = {cpu: rate(mca, pure[:-2], cpu) for cpu in REQUIRED_RATES}
    faults = []
    print(f"{'AArch64 GEMM tile':18}" + "".join(f"{cpu:>17}" for cpu in REQUIRED_RATES))
    for kind in ("direct", "gathered"):
        for rows, vectors in reversed(tiles):
            name = f"{kind}_{rows}x{vectors}"
            # One function has the loops of both kinds. Those that gather load a 32-bit offset.
            bodies = [body for function, body in gemm_loops if function == f"direct_{rows}x{vectors}"]
            body = max((b for b in bodies if ("ldrsw" in "".join(b)) == (kind == "gathered")), key=multiply_adds)
            body = body[:-1] if body[-1].split()[0] == "b" else body  # the jump that follows the loop
            rates = {cpu: rate(mca, body, cpu) for cpu in REQUIRED_RATES}
            cells = (f"{rates[cpu] / loop_rates[cpu]:.1%} ({rates[cpu] / unit_rates[cpu]:.1%})" for cpu in rates)
            print(f"{name:18}" + "".join(f"{cell:>17}" for cell in cells))
            slow = [cpu for cpu, required in REQUIRED_RATES.items() if rates[cpu] < required * loop_rates[cpu]]
            faults += [f"{name} is too slow on {cpu}" for cpu in slow if (rows, vectors) == tiles[-1]]
    return faults


def check_spills(what, loops):
    spilling = [(function, lines) for function, body in loops if (lines := [*filter(SPILL.search, body)])]
    print(f"{what}: {len(loops)} inner loops, of which {len(spilling)} spill")
    faults = [f"{what}: {function} has {len(lines)} stack moves, such as{lines[0]}" for function, lines in spilling]
    return faults if loops else [f"{what}: found no loops"]


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    mca = shutil.which("llvm-mca-19") or shutil.which("llvm-mca")
    if mca is None:
        return "llvm-mca is not installed"
    units = [(name, source) for name in ("neon64", "neon32") for source in ("gemm.c", "depthwise.c")]
    units += [(name, "gemm.c", kind) for name in ("neon64", "neon32") for kind in INSTRUCTION_SETS[name].narrow]
    with ThreadPoolExecutor(2) as pool:
        loops = dict(zip(units, pool.map(lambda unit: inner_loops(assembly(*unit)), units)))
    (_), *_ = inner_loops(assembly("neon64", "peak.c"))
    faults = check_rates(mca, loops["neon64", "gemm.c"])
    for unit in units:
        faults += check_spills(" ".join(unit), loops[unit])
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main())
