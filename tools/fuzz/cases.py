"""One fuzzer for each reader: each makes a mutated file from a seed."""

import io
import json
import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import tomli
import tomli_w
from damage import damage_bytes, damage_message, damage_tree, odd_like
from programs import Mutant
from seeds import Feeds, Files, Seed

import lite.configs
from lite import LiteError
from lite.core import Kind, Program
from lite.core.program import with_bodies
from lite.core.values import data_of
from lite.formats import lite_file
from lite.formats.detect import NB, PIR, PROTOBUF, Format
from lite.formats.narrow_weights import STORED_TYPES
from lite.formats.nb.files import read_one_file, read_two_files
from lite.formats.paddle_schema import ProgramMessage
from lite.formats.paths import MemoryFile
from lite.passes.prepare import prepare

from support import nb

_BUILT_IN_CONFIG = Path(lite.configs.__file__).with_name("targets.toml").read_text(encoding="utf-8")
_CONVOLUTIONS = ("depthwise", "winograd4", "winograd2", "sparse", "direct")
# What a writer raises when its format cannot hold a mutation, such as TOML for None.
_UNWRITABLE = (LookupError, TypeError, ValueError, OverflowError, struct.error, LiteError)


class Case(NamedTuple):
    seed: Seed
    files: Files
    feeds: Feeds
    config: bytes | None = None


def _repeats(rng: Random) -> range:
    return range(rng.choice((1, 1, 1, 2, 2, 3)))


def _damaged_files(rng: Random, files: Files) -> Files:
    name = next(iter(files)) if rng.random() < 0.7 else rng.choice(list(files))
    data = files[name]
    for _ in _repeats(rng):
        data = damage_bytes(rng, data)
    return files | {name: data}


def _damaged_tree(rng: Random, tree: Any) -> Any:
    for _ in _repeats(rng):
        damage_tree(rng, tree)
    return tree


def _describe(program: Program, weights_name: str) -> dict[str, Any]:
    tree = {
        "inputs": list(map(lite_file.describe_input, program.inputs)),
        "outputs": [variable for _, variable in program.outputs],
        "weights": weights_name,
        "ops": list(map(lite_file.describe_op, program.ops)),
    }
    # A body that has no yields names neither them nor its arguments.
    return json.loads(json.dumps(tree).replace(', "arguments": [], "yields": null', ""))


def _weights_file(program: Program, name: str) -> bytes:
    arrays = {}
    for key, weight in program.weights.items():
        if weight.kind is Kind.SELECTED_ROWS:
            arrays |= {f"{key}.rows": weight.rows, f"{key}.height": np.array(weight.height)}
        arrays[f"{key}.value" if weight.kind is Kind.SELECTED_ROWS else key] = data_of(weight.value())
    if not name.endswith(".npz"):
        return safetensors.numpy.save(arrays)
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


class Fuzzers:
    def __init__(self, seeds: Sequence[Seed]) -> None:
        self._seeds = seeds
        self._by_format: dict[Format, list[Seed]] = defaultdict(list)
        self._convolutions: list[Seed] = []
        self._known_values: dict[str, list[Any]] = defaultdict(list)
        for seed in seeds:
            self._by_format[seed.format].append(seed)
            ops = list(with_bodies(seed.program().ops))
            if any("conv" in desc.type or "mul" in desc.type for desc in ops):
                self._convolutions.append(seed)
            for name, value in (item for desc in ops for item in desc.attrs.items()):
                if value not in self._known_values[name]:
                    self._known_values[name].append(value)
        self.by_name: dict[str, Callable[[Random], Case]] = {"op-list": self._op_list, "lite": self._lite}
        optional = {
            "pdmodel": (self._pdmodel, self._by_format[PROTOBUF]),
            "pir": (self._pir, self._by_format[PIR]),
            "nb": (self._nb, self._by_format[NB]),
            "config": (self._config, self._convolutions),
        }
        self.by_name |= {name: make for name, (make, its_seeds) in optional.items() if its_seeds}

    def make(self, name: str, rng: Random) -> Case:
        while True:
            try:
                return self.by_name[name](rng)
            except _UNWRITABLE:
                continue

    def _mutant(self, rng: Random, program: Program, feeds: Feeds, walks: bool = True) -> tuple[Program, Feeds]:
        """Some first walk far from the seed, by keeping each of many mutations only if the ops still take it."""
        mutant = Mutant(rng, program, feeds, self._known_values)
        steps = rng.choice((0, 6, 16)) if walks else 0
        for _ in range(steps):
            trial = mutant.copied()
            trial.mutate()
            mutant = trial if trial.is_plausible() else mutant
        for _ in range(rng.randrange(2)) if steps else _repeats(rng):
            mutant.mutate()
        return mutant.program, mutant.feeds

    def _op_list(self, rng: Random) -> Case:
        seed, roll = rng.choice(self._seeds), rng.random()
        program, weights_name = seed.program(), rng.choice(("w.npz", "w.safetensors"))
        program, feeds = self._mutant(rng, program, seed.feeds) if roll < 0.8 else (program, seed.feeds)
        tree = _describe(program, weights_name)
        if roll > 0.9:
            _damaged_tree(rng, tree)
        if rng.random() < 0.1:  # as a tool that knows only floats would save it
            tree = json.loads(json.dumps(tree), parse_int=float)
        text = tomli_w.dumps(tree) if rng.random() < 0.25 else json.dumps(tree)
        files = {"model": text.encode(), weights_name: _weights_file(program, weights_name)}
        return Case(seed, _damaged_files(rng, files) if 0.8 < roll < 0.9 else files, feeds)

    def _lite(self, rng: Random) -> Case:
        """Its seeds are mostly rewritten first, so that lite's own ops and attributes are mutated too."""
        seed, roll = rng.choice(self._seeds), rng.random()
        program = prepare(seed.program(), optimize=rng.random() < 0.6)
        program, feeds = self._mutant(rng, program, seed.feeds) if roll < 0.85 else (program, seed.feeds)
        stored_as = dict.fromkeys(program.weights, rng.choice(list(STORED_TYPES))) if rng.random() < 0.2 else {}
        start, *weights = map(bytes, lite_file.encode_lite(program, stored_as))
        if roll > 0.88:
            header = _damaged_tree(rng, json.loads(start[lite_file.PREAMBLE.size :]))
            start = lite_file.with_preamble(json.dumps(header).encode())
        files = {"model.lite": b"".join([start, *weights])}
        return Case(seed, _damaged_files(rng, files) if 0.85 < roll < 0.88 else files, feeds)

    def _pdmodel(self, rng: Random) -> Case:
        seed = rng.choice(self._by_format[PROTOBUF])
        if rng.random() < 0.35:
            return Case(seed, _damaged_files(rng, seed.files), seed.feeds)
        name, data = next(iter(seed.files.items()))
        message = ProgramMessage.FromString(data)
        for _ in _repeats(rng):
            ops = [op for block in message.blocks for op in block.ops if op.ByteSize()]
            damage_message(rng, rng.choice(ops) if ops and rng.random() < 0.7 else message)
        return Case(seed, seed.files | {name: message.SerializeToString()}, seed.feeds)

    def _pir(self, rng: Random) -> Case:
        seed = rng.choice(self._by_format[PIR])
        if rng.random() < 0.15:
            return Case(seed, _damaged_files(rng, seed.files), seed.feeds)
        name, data = next(iter(seed.files.items()))
        return Case(seed, seed.files | {name: json.dumps(_damaged_tree(rng, json.loads(data))).encode()}, seed.feeds)

    def _nb(self, rng: Random) -> Case:
        """Half are the seed's own bytes. The rest are its stored ops, changed and written in the first encoding."""
        seed = rng.choice(self._by_format[NB])
        if rng.random() < 0.5:
            return Case(seed, _damaged_files(rng, seed.files), seed.feeds)
        name = next(iter(seed.files))
        blocks, parameters = (read_two_files if len(seed.files) > 1 else read_one_file)(MemoryFile(name, seed.files))
        program = Program([], [], blocks[0].ops, {weight.name: weight for weight in parameters})
        program, feeds = self._mutant(rng, program, seed.feeds, walks=False)
        for desc in program.ops:
            desc.attrs = {key: value for key, value in desc.attrs.items() if value != []}
        if attrs := rng.choice(program.ops).attrs:
            key = rng.choice(list(attrs))
            attrs[key] = odd_like(rng, rng.choice((attrs[key], attrs[key], 1, "", [1], 1.0)))
        weights = {key: weight.array for key, weight in program.weights.items()}
        files = {"model.nb": nb.version_0_bytes(program.ops, weights)}
        if rng.random() < 0.5:
            files = {"__model__.nb": nb.graph_bytes(program.ops, weights), "param.nb": nb.parameters_bytes(weights)}
        return Case(seed, _damaged_files(rng, files) if rng.random() < 0.3 else files, feeds)

    def _config(self, rng: Random) -> Case:
        """Tuning figures become block sizes in C, so they are tried on products and convolutions."""
        seed, tree = rng.choice(self._convolutions), tomli.loads(_BUILT_IN_CONFIG)
        if rng.random() < 0.3:
            _damaged_tree(rng, tree)
        else:
            tuning = {key: max(odd_like(rng, old), 1) for key, old in tree["tuning"].items() if rng.random() < 0.3}
            kernels = {"conv2d": rng.sample(_CONVOLUTIONS, len(_CONVOLUTIONS))}
            tree = {"tuning": {key: min(value, 2**48) for key, value in tuning.items()}, "kernels": kernels}
        text = tomli_w.dumps(tree).encode()
        return Case(seed, seed.files, seed.feeds, damage_bytes(rng, text) if rng.random() < 0.1 else text)
