"""Loads and runs mutated model files and target configs, and reports all that ends in anything but a LiteError.

    python tools/fuzz/fuzz.py examples tests/formats/nb/files --count 10000

Seeds are the small models under the folders given. Each case follows from --seed and its number, so `--first N
--count 1` repeats one. A child process runs the cases under a cap on time and memory, with a guard page after every
buffer that C sees. When it dies, the next child goes on from the next case.
"""

import argparse
import faulthandler
import multiprocessing
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random

sys.path.append(str(Path(__file__).parents[2] / "tests"))

from cases import Case, Fuzzers
from seeds import find_seeds

import lite
from lite.runtime.tape import Tape

from support.guards import guarded_tapes
from support.targets import REAL_TARGETS

RAN_C, RAN, REFUSED_RUN, REFUSED_LOAD = OUTCOMES = ("ran in C", "ran in NumPy", "refused at run", "refused at load")
# Low, so that whatever is within them is quick. What then passes a cap has escaped the limits.
_LIMITS = {"tensor_bytes": 1 << 20, "memory_bytes": 1 << 26, "loop_iterations": 100, "array_length": 1000}
_SHARES = {"op-list": 30, "lite": 35, "pdmodel": 12, "pir": 12, "nb": 7, "config": 4}


class Campaign:
    def __init__(self, fuzzers: Fuzzers, args: argparse.Namespace, folder: Path) -> None:
        self._fuzzers, self._args, self._folder = fuzzers, args, folder
        self._names = [name for name in args.readers if name in fuzzers.by_name]
        self._plays = 0

    def _reader_of(self, number: int) -> tuple[str, Random]:
        rng = Random(f"{self._args.seed}/{number}")
        return rng.choices(self._names, [_SHARES[name] for name in self._names])[0], rng

    def _try(self, case: Case, rng: Random) -> str:
        if self._args.save:
            _save(case, self._args.save)
        config = self._folder / "config.toml" if case.config is not None else None
        if config:
            config.write_bytes(case.config)
        target = rng.choice((*REAL_TARGETS * 4, "reference"))
        options = {"target": target, "threads": rng.choice((1, 1, 1, 3)), "optimize": rng.random() < 0.7}
        outcome, plays = REFUSED_LOAD, self._plays
        try:
            model = lite.load(case.files, config=config, **options)
            outcome = REFUSED_RUN
            model.run({name: value for name, value in case.feeds.items() if name in model.input_names})
        except lite.LiteError as error:
            if isinstance(error.__cause__, MemoryError):
                raise error.__cause__ from None
            return outcome
        return RAN_C if self._plays > plays else RAN

    def _work(self, numbers: range, pipe: Connection) -> None:
        """Sends an outcome or a fault for each case, with details."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if self._args.megabytes:
            resource.setrlimit(resource.RLIMIT_DATA, (self._args.megabytes << 20,) * 2)
        log = (self._folder / "log").open("w")
        faulthandler.enable(log)
        faulthandler.register(signal.SIGPROF, log, chain=True)
        warnings.simplefilter("error", RuntimeWarning)
        lite.set_limits(**_LIMITS)
        play = Tape.play

        def counted_play(*arguments: object) -> object:
            self._plays += 1
            return play(*arguments)

        Tape.play = counted_play
        with guarded_tapes():
            for number in numbers:
                # CPU time, so that a busy machine makes no false report; and ten times that for a wait.
                signal.setitimer(signal.ITIMER_PROF, self._args.seconds)
                signal.alarm(10 * self._args.seconds)
                name, rng = self._reader_of(number)
                try:
                    pipe.send((self._try(self._fuzzers.make(name, rng), rng), ""))
                except Exception as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    frame = next((each for each in reversed(frames) if "-packages" not in each.filename), frames[-1])
                    place = f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}"
                    pipe.send((f"{type(error).__name__} at {place}", traceback.format_exc(-6)))

    def results(self, numbers: range) -> Iterator[tuple[int, str, str, str]]:
        """For each case: its number, its reader, an outcome or a fault, and details."""
        while numbers:
            receiver, sender = multiprocessing.Pipe(duplex=False)
            child = multiprocessing.get_context("fork").Process(target=self._work, args=(numbers, sender), daemon=True)
            child.start()
            sender.close()
            while numbers and not receiver.closed:
                try:
                    outcome, details = receiver.recv()
                except EOFError:
                    receiver.close()
                    child.join()
                    is_hang = child.exitcode in (-signal.SIGPROF, -signal.SIGALRM)
                    outcome = f"{'hang' if is_hang else 'crash'} in case {numbers[0]}, status {child.exitcode}"
                    details = "".join((self._folder / "log").read_text().splitlines(keepends=True)[:10])
                yield numbers[0], self._reader_of(numbers[0])[0], outcome, details
                numbers = numbers[1:]
            child.join()


def _save(case: Case, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in (case.files | ({"config.toml": case.config} if case.config else {})).items():
        (folder / name).write_bytes(data)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--readers", nargs="+", choices=_SHARES, default=list(_SHARES))
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seed-bytes", type=int, default=40_000, help="larger weights or inputs make no seed")
    parser.add_argument("--seconds", type=int, default=10, help="the cap on one case's CPU time")
    parser.add_argument("--megabytes", type=int, default=1500, help="the cap on memory; 0 under a sanitizer")
    parser.add_argument("--save", type=Path, help="with --count 1, a folder for the case's files")
    return parser.parse_args()


def main() -> int:
    args = _parse_arguments()
    seeds = [seed for folder in args.folders for seed in find_seeds(folder, args.seed_bytes)]
    if not seeds:
        sys.exit("the folders hold no model that is small enough")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    faults: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign(Fuzzers(seeds), args, Path(folder))
        for number, reader, outcome, details in campaign.results(range(args.first, args.first + args.count)):
            counts[reader][outcome if outcome in OUTCOMES else "faults"] += 1
            if outcome not in OUTCOMES:
                faults[outcome] += 1
            if faults[outcome] == 1:
                print(f"FAULT {outcome}: {reader} case {number}\n{details}", flush=True)
    for reader, count in sorted(counts.items()):
        print(f"{reader}: {', '.join(f'{count[outcome]} {outcome}' for outcome in (*OUTCOMES, 'faults'))}")
    print(f"{args.count} files from {len(seeds)} seeds: {faults.total()} faults")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
