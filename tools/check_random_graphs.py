#!/usr/bin/env python3
"""Compares optimised native runs of seeded random graphs with the reference, as the tests do for the first few seeds.

python tools/check_random_graphs.py 20000
python tools/check_random_graphs.py 1 --first 4711 --target generic --show
"""

import argparse
import collections
import faulthandler
import sys
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.random_graphs import RandomGraph, check_random_graph
from support.targets import FOREIGN_TARGETS, NATIVE_TARGETS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--target", action="append", choices=NATIVE_TARGETS, help="by default, all that need no qemu")
    parser.add_argument("--guarded", action="store_true", help="also play each tape with guard pages round its buffers")
    parser.add_argument("--show", action="store_true", help="print each graph's ops")
    options = parser.parse_args()
    targets = options.target or [name for name in NATIVE_TARGETS if name not in FOREIGN_TARGETS]

    faulthandler.enable()
    failures, shapes, op_types = 0, 0, collections.Counter[str]()
    for seed in range(options.first, options.first + options.count):
        if sys.stderr.isatty():
            print(f"seed {seed}", end="\r", file=sys.stderr)  # a crash leaves it on the screen
        if options.show:
            for desc in RandomGraph(seed).ops:
                print(desc.type, desc.inputs, desc.outputs, desc.attrs)
        try:
            graph, taken = check_random_graph(seed, targets, options.guarded)
        except Exception as error:
            failures += 1
            print(f"FAIL {seed}: {traceback.format_exc() if options.show else repr(error)}", flush=True)
            continue
        shapes += taken
        op_types.update(desc.type for desc in graph.ops)
    print(f"{failures} of {options.count} graphs failed on {', '.join(targets)}")
    print(f"the others had {op_types.total()} ops of {len(op_types)} types, and took {shapes} input shapes")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
