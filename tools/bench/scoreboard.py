#!/usr/bin/env python3
"""Time lite beside its peers on the zoo that ./setup built. Run it with a Python that can import lite.

Engines take turns in short bursts, with the others suspended, so that a noisy machine slows all alike.
An engine whose output differs from Paddle's is shown as "wrong" and is not counted.
"lead" is the fastest peer's figure divided by lite's: above 1, lite is ahead.
"""

import argparse
import json
import math
import os
import signal
import statistics
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("LITE_BENCH_CACHE", Path.home() / ".cache/lite-bench"))
PEERS = {
    "onnxruntime": "peers",
    "openvino": "peers",
    "ncnn": "peers",
    "mnn": "peers",
    "paddle": "paddle2",
    "paddlelite": "paddlelite",
}
MODELS = [
    "ocr_det",
    "ocr_rec",
    "ocr_rec:widths",
    "ocr_cls",
    "mobilenet_v1",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "mobilenet_v3_small",
    "shufflenet_v2",
    "squeezenet",
    "resnet18",
    "resnet50",
    "text_encoder",
]
# Relative L2 distance from Paddle's output.
TOLERANCE = 1e-4
# Lower precisions only screen out nonsense, since seeded weights amplify rounding. Each has its own peers.
LOOSE_TOLERANCE = 0.8
PEERS_AT = {"fp32": list(PEERS), "int8": ["onnxruntime", "openvino"], "bf16": ["openvino", "ncnn"]}
QUANTISED = ["ocr_det", "mobilenet_v1", "mobilenet_v2", "squeezenet", "resnet18", "resnet50"]


def lite_file(folder, args):
    """The file that lite opens, written first where the run calls for a prepared one."""
    if args.precision == "int8":
        command = ["quantize", "model.pdmodel", "--calibration", "calibration.npz", "-o", "model.int8.lite"]
    elif args.prepared:
        command = ["opt", "model.pdmodel", "-o", "model.lite"]
    else:
        return "model.pdmodel"
    subprocess.run([sys.executable, "-m", "lite", *command], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return command[-1]


class Worker:
    def __init__(self, engine, model, args):
        name, _, workload = model.partition(":")
        python = sys.executable if engine == "lite" else CACHE / PEERS[engine] / "bin/python"
        threads = str(args.threads)
        env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
        env |= {
            "OMP_NUM_THREADS": threads,
            "MKL_NUM_THREADS": threads,
            "OPENBLAS_NUM_THREADS": threads,
            "ORT_DISABLE_TELEMETRY": "1",
            "LITE_BENCH_BURST": str(args.burst),
            "LITE_BENCH_PRECISION": args.precision,
        }
        self.bursts, self.fault, self.process = [], None, None
        if not Path(python).exists():
            self.fault = "absent"
            return
        if engine == "lite":
            env["LITE_BENCH_FILE"] = lite_file(args.zoo / name, args)
        if args.prepared:
            env["LITE_BENCH_PREPARED"] = "1"
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        cpus = sorted(os.sched_getaffinity(0))[-args.threads :]
        self.process = subprocess.Popen(
            [
                python,
                args.worker,
                engine,
                args.zoo / name,
                threads,
                workload or "fixed",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if engine == "lite" else subprocess.DEVNULL,
            text=True,
            env=env,
            preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        )
        self.facts = self.reply()
        tolerance = TOLERANCE if engine == "lite" else args.peer_tolerance
        if not self.fault and not self.facts["error"] <= (tolerance if args.precision == "fp32" else LOOSE_TOLERANCE):
            self.fault = "wrong"

    def reply(self):
        line = self.process.stdout.readline()
        if not line:
            self.fault = "fails"
            return {}
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def burst(self):
        if not self.fault:
            self.process.send_signal(signal.SIGCONT)
            print(file=self.process.stdin, flush=True)
            self.bursts.append(self.reply().get("ms"))

    def finish(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        if self.fault:
            return self.fault
        return self.facts | {"ms": statistics.median(self.bursts[1:] or self.bursts or [0])}


def median_start(results, figure):
    faults = [result for result in results if isinstance(result, str)]
    return faults[0] if faults else sorted(results, key=lambda result: result[figure])[len(results) // 2]


def still_contending(workers, ratio):
    """lite, and the peers whose best burst is within `ratio` of the best peer's."""
    best = {engine: min(worker.bursts) for engine, worker in workers.items() if engine != "lite" and not worker.fault}
    limit = ratio * min(best.values(), default=0)
    return {engine: worker for engine, worker in workers.items() if engine not in best or best[engine] <= limit}


def measure(model, args):
    if args.show in ("cold_ms", "rss_mb"):  # the first start only fills the caches
        starts = [{e: Worker(e, model, args).finish() for e in args.engines} for _ in range(args.rounds + 1)]
        return {engine: median_start([start[engine] for start in starts[1:]], args.show) for engine in args.engines}
    workers = {engine: Worker(engine, model, args) for engine in args.engines}
    contenders = workers
    for _ in range(args.rounds + 1 if args.show == "ms" else 0):
        for worker in contenders.values():
            worker.burst()
        contenders = still_contending(contenders, args.drop_at)
    return {engine: worker.finish() for engine, worker in workers.items()}


def lead(row, figure):
    figures = {engine: result[figure] for engine, result in row.items() if isinstance(result, dict)}
    own = figures.pop("lite", None)
    return min(figures.values()) / own if own and figures else 0.0


def make_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--zoo", type=Path, default=CACHE / "zoo", help="the folder that holds the models")
    parser.add_argument("--engines", type=lambda text: text.split(","))
    parser.add_argument("--precision", choices=PEERS_AT, default="fp32")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--prepared", action="store_true", help="each engine starts from its own optimised file or cache"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer-tolerance", type=float, default=TOLERANCE, help="a peer further from Paddle is wrong")
    parser.add_argument("--burst", type=float, default=0.25, metavar="SECONDS")
    parser.add_argument(
        "--drop-at", type=float, default=math.inf, metavar="RATIO", help="stop timing a peer this far behind the best"
    )
    parser.add_argument(
        "--show",
        choices=["ms", "cold_ms", "rss_mb", "error"],
        default="ms",
        help="latency; import + load + first run; peak memory added by then; distance from Paddle",
    )
    parser.add_argument("--need", type=float, help="exit 1 unless the geometric mean lead reaches this")
    parser.add_argument("--json", type=Path, help="also write every figure to this file")
    parser.set_defaults(worker=Path(__file__).with_name("engines.py"))
    return parser


def measure_all(models, args):
    """Prints a row for each model as it is measured, and returns them all."""
    args.engines = args.engines or ["lite", *PEERS_AT[args.precision]]
    print(f"{args.show}, {args.precision}, {args.threads} thread(s)\n")
    print("| model |", " | ".join(args.engines), "| lead |\n|" + "---|" * (len(args.engines) + 2))
    rows = {}
    for model in models:
        row = rows[model] = measure(model, args)
        cells = [r if isinstance(r, str) else f"{r[args.show]:.4g}" for r in row.values()]
        print(f"| {model} |", " | ".join(cells), f"| {lead(row, args.show):.2f} |", flush=True)
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))
    return rows


def summarise(rows, args):
    """Prints the mean lead, and returns the exit status."""
    unmeasured = {
        model: [engine for engine, result in row.items() if engine != "lite" and isinstance(result, str)]
        for model, row in rows.items()
    }
    for model, engines in unmeasured.items():
        if engines:
            print(f"not compared on {model}: {', '.join(engines)}")
    peers = len(set(args.engines) - {"lite"})
    leads = [lead(row, args.show) for model, row in rows.items() if len(unmeasured[model]) < peers] or [0.0]
    mean = statistics.geometric_mean(leads) if all(leads) else 0.0
    print(f"\nlead over the best peer: geometric mean {mean:.2f}, worst {min(leads):.2f}")
    return int(args.need is not None and mean < args.need)


if __name__ == "__main__":
    args = make_parser(__doc__).parse_args()
    sys.exit(summarise(measure_all(args.models or (QUANTISED if args.precision == "int8" else MODELS), args), args))
