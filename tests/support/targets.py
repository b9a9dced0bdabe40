"""The targets that tests run on.

Where the CPU lacks AVX-512, its kernels are built against emulated intrinsics. The tapes of other machines' targets
are played under qemu, if it is installed.
"""

import functools
import hashlib
import os
import tempfile
from pathlib import Path

from lite.planner.config import Config
from lite.runtime import native
from lite.runtime.tape import Tape
from lite.toolchain.build import LIBRARY_NAME, SOURCES, build_library, host_compiler
from lite.toolchain.compilers import host_machine
from lite.toolchain.instruction_sets import HALF_PRECISIONS, INSTRUCTION_SETS

from .emulation import Player, obstacle

_INTRINSICS = Path(__file__).with_name("avx512")
_AVX512 = INSTRUCTION_SETS["avx512"]
_config = Config()

REAL_TARGETS = [name for name in _config.names if name != "reference" and _config.target(name).fault() is None]
# LITE_TEST_REAL_TARGETS_ONLY saves the minutes that the emulated builds take after a change to the C sources.
_MAY_EMULATE = "LITE_TEST_REAL_TARGETS_ONLY" not in os.environ
_EMULATES = _MAY_EMULATE and "x86_avx512" not in REAL_TARGETS
_SETS = {name: _config.target(name).instruction_set for name in ("arm64_neon", "armv7_neon", "x86_avx2")}
FOREIGN_TARGETS = [
    name
    for name, entry in _SETS.items()
    if _MAY_EMULATE and entry.machine != host_machine() and not obstacle(entry.machine)
]
NATIVE_TARGETS = [*REAL_TARGETS, *["x86_avx512"] * _EMULATES, *FOREIGN_TARGETS]

# The plan of a foreign tape has, in place of its kernels, an address that only stands for its player.
_CPUS = {_SETS[name].name: None for name in FOREIGN_TARGETS}
_CPUS |= {"neon64+": "cortex-a76"} if "arm64_neon" in FOREIGN_TARGETS else {}
_STAND_INS = {name: native.ffi.new("char *") for name in _CPUS}
_PLAYERS = {_STAND_INS[name]: Player(name.rstrip("+"), cpu) for name, cpu in _CPUS.items()}


@functools.cache
def _emulated_library():
    sources = sorted([*SOURCES.rglob("*.[ch]"), *_INTRINSICS.iterdir()])
    digest = hashlib.sha256(repr(_AVX512).encode() + b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    folder = Path(tempfile.gettempdir()) / f"lite-emulated-avx512-{os.getuid()}-{digest}"
    if not (folder / LIBRARY_NAME).exists():
        compiler = host_compiler()._replace(flags=("-O1", "-Wno-psabi", f"-I{_INTRINSICS}"))
        narrow = {name: entry._replace(flags=()) for name, entry in _AVX512.narrow.items()}
        build_library(compiler, folder, [_AVX512._replace(flags=(), narrow=narrow)])
    return native.ffi.dlopen(str(folder / LIBRARY_NAME))


def choose_target(name, config=None):
    """A target by name. Unlike lite.load, it gives any of NATIVE_TARGETS, or of those that `targets_with` names."""
    if not name:
        return Config(config).choose(None)
    name, _, arithmetic = name.partition("+")
    target = Config(config).target(name)
    if arithmetic:
        entry = target.instruction_set
        target = target.with_extensions(entry.narrow[arithmetic].features)
        target = target.at_precision(arithmetic) if arithmetic in HALF_PRECISIONS else target
        if name in FOREIGN_TARGETS and entry.narrow[arithmetic].features:
            target = target._replace(instruction_set=entry._replace(name=f"{entry.name}+"))
    return target


def targets_with(*kinds):
    """Names such as "arm64_neon+quads", for each target that can be run here with one of these kinds of arithmetic."""
    return [
        f"{name}+{kind}"
        for name in NATIVE_TARGETS
        for kind, entry in _config.target(name).instruction_set.narrow.items()
        if kind in kinds and (name not in REAL_TARGETS or all(map(native.cpu_has, entry.features)))
    ]


def foreign_player(tape):
    """None for a tape that this process can play."""
    return _PLAYERS.get(native.ffi.cast("char *", tape._plan.kernels))


def _find_kernels(name, find_real_kernels=native.find_kernels):
    if name in _STAND_INS:
        return native.ffi.cast("lite_kernel_set *", _STAND_INS[name])
    if _EMULATES and name == "avx512":
        return _emulated_library().lite_find_kernels(b"avx512")
    return find_real_kernels(name)


def _play(tape, inputs, context, play_here=Tape.play):
    player = foreign_player(tape)
    return player.play(tape, inputs, context.threads) if player else play_here(tape, inputs, context)


# Target.fault asks the CPU first, so lite.load still refuses these targets.
native.find_kernels = _find_kernels
Tape.play = _play
