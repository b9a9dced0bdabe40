#!/usr/bin/env python3
"""Time lite beside its peers on work that it was not tuned to, as scoreboard.py does, but in shorter bursts.

After ./setup, run it once with --build. It also shows how lite's time and memory grow with the input.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from scoreboard import CACHE, make_parser, measure_all, summarise

# One model on a smaller input and on a larger one.
GROWTH = [
    ("ocr_det_544x384", "ocr_det_1920x1088"),
    ("mobilenet_v2_96_batch_6", "mobilenet_v2_96_batch_32"),
    ("lstm_50_tokens", "lstm_500_tokens"),
]


def print_growth(rows, zoo):
    print()
    for pair in GROWTH:
        small, large = (rows.get(model, {}).get("lite") for model in pair)
        if isinstance(small, dict) and isinstance(large, dict):
            few, many = (np.load(zoo / model / "io.npz")["in0"].size for model in pair)
            print(
                f"{' to '.join(pair)}: {many / few:.1f} times the input takes {large['ms'] / small['ms']:.1f} times "
                f"the time and {large['rss_mb'] / small['rss_mb']:.1f} times the memory"
            )


def main():
    parser = make_parser(__doc__)
    parser.add_argument(
        "--build", nargs="*", metavar="CASE", help="only write the models, with these recorded cases among them"
    )
    parser.add_argument("--single-ops", action="store_true", help="models of one op each, in place of whole networks")
    # MNN's Winograd is just past the scoreboard's tolerance on several of these, and is often the peer to beat.
    parser.set_defaults(zoo=CACHE / "untuned", rounds=3, burst=0.1, drop_at=1.5, peer_tolerance=1e-3)
    args = parser.parse_args()
    if args.single_ops:
        args.zoo, args.burst = CACHE / "single_ops", 0.03
    if args.build is not None:
        builder = Path(__file__).with_name("build_single_ops.py" if args.single_ops else "build_untuned.py")
        return subprocess.run([CACHE / "paddle2/bin/python", builder, CACHE, *args.build]).returncode
    models = args.models or sorted(path.parent.name for path in args.zoo.glob("*/io.npz"))
    if not models:
        parser.error(f"{args.zoo} holds no models; run this with --build first")
    rows = measure_all(models, args)
    if args.show == "ms":
        print_growth(rows, args.zoo)
    return summarise(rows, args)


if __name__ == "__main__":
    sys.exit(main())
