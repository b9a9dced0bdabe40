"""The targets that tests run on. Where the CPU lacks AVX-512, its kernels are built against emulated intrinsics."""

import functools
import hashlib
import os
import tempfile
from pathlib import Path

from lite.planner.targets import Config
from lite.runtime import native
from lite.toolchain.build import LIBRARY_NAME, SOURCES, build_library, host_compiler
from lite.toolchain.instruction_sets import INSTRUCTION_SETS

_INTRINSICS = Path(__file__).with_name("avx512")
_AVX512 = INSTRUCTION_SETS["avx512"]
_config = Config()

REAL_TARGETS = [name for name in _config.names if name != "reference" and _config.target(name).fault() is None]
# LITE_TEST_REAL_TARGETS_ONLY saves the minute that the emulated build takes after each change to the C sources.
_EMULATES = "x86_avx512" not in REAL_TARGETS and "LITE_TEST_REAL_TARGETS_ONLY" not in os.environ
NATIVE_TARGETS = [*REAL_TARGETS, *["x86_avx512"] * _EMULATES]


@functools.cache
def _emulated_library():
    sources = sorted([*SOURCES.rglob("*.[ch]"), *_INTRINSICS.iterdir()])
    digest = hashlib.sha256(repr(_AVX512).encode() + b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    folder = Path(tempfile.gettempdir()) / f"lite-emulated-avx512-{os.getuid()}-{digest}"
    if not (folder / LIBRARY_NAME).exists():
        compiler = host_compiler()._replace(flags=("-O1", "-Wno-psabi", f"-I{_INTRINSICS}"))
        build_library(compiler, folder, [_AVX512._replace(flags=())])
    return native.ffi.dlopen(str(folder / LIBRARY_NAME))


def choose_target(name, config=None):
    """A target by name. Unlike lite.load, it gives x86_avx512 on any CPU."""
    return Config(config).target(name) if name else Config(config).choose(None)


if _EMULATES:
    _find_real_kernels = native.find_kernels

    def _find_kernels(name):
        return _emulated_library().lite_find_kernels(b"avx512") if name == "avx512" else _find_real_kernels(name)

    # Target.fault asks the CPU first, so lite.load still refuses the target.
    native.find_kernels = _find_kernels
