"""The one list of sources and flags, and the steps that turn them into the library and its binding."""

import os
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .compilers import BuildError as BuildError
from .compilers import Compiler
from .compilers import host_compiler as host_compiler
from .instruction_sets import FLOAT, INSTRUCTION_SETS, InstructionSet, kernel_name

LIBRARY_NAME = "liblite.so"

# In a checkout kernels_c/ stands beside lite/; a wheel carries it inside.
_PACKAGE = Path(__file__).resolve().parent.parent
SOURCES = _PACKAGE / "kernels_c" if (_PACKAGE / "kernels_c").is_dir() else _PACKAGE.parent / "kernels_c"

FLAGS = (
    "-std=c11",
    "-D_POSIX_C_SOURCE=200809L",
    "-O2",
    "-ftree-vectorize",
    "-falign-loops=32",
    "-fPIC",
    "-fvisibility=hidden",
    "-ffunction-sections",  # so that the linker can leave out of a program what its model does not use
    "-fdata-sections",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-ffp-contract=off",  # only v_fma fuses, so results do not depend on the compiler
    "-Wall",
    "-Wextra",
)


def kernel_sources() -> list[Path]:
    return sorted((SOURCES / "kernels").glob("*.c"))


def runtime_sources() -> list[Path]:
    return sorted(SOURCES.glob("runtime/*.c"))


def _arithmetic_of(source: Path) -> list[str]:
    """The kinds of arithmetic that a source is compiled for."""
    line = re.search(r"^ \* Arithmetic: ([\w ]+)", source.read_text(), re.MULTILINE)
    return line[1].split() if line else [FLOAT]


def _kernels_in(source: Path) -> dict[str, str]:
    """The name of each, and its arithmetic."""
    names = re.findall(r"^LITE_KERNEL\((\w+)\)", source.read_text(), re.MULTILINE)
    return {kernel_name(name, arithmetic): arithmetic for name in names for arithmetic in _arithmetic_of(source)}


def _all_kernels() -> dict[str, str]:
    return {name: arithmetic for source in kernel_sources() for name, arithmetic in _kernels_in(source).items()}


def kernel_names() -> list[str]:
    """Every kernel, in the order that tapes number them."""
    return sorted(_all_kernels())


def sources_for(kernels: Collection[str]) -> list[Path]:
    """The sources of some kernels, and of what they call.

    Kernels share a function through a header: it lies in the source of the header's name, or in a source that
    includes the header and has no kernel.
    """

    def headers_of(path: Path) -> set[Path]:
        names = re.findall(r'^#include "(\w+\.h)"', path.read_text(), re.MULTILINE)
        direct = {path.with_name(name) for name in names if name != "kernel.h"}
        return direct.union(*map(headers_of, direct))

    headers = {source: headers_of(source) for source in kernel_sources()}
    serves = {source: {source.with_suffix(".h")} for source in headers}
    serves |= {s: headers[s] for s in headers if not _kernels_in(s) and not s.with_suffix(".h").exists()}
    found: list[Path] = []
    more = [source for source in headers if any(name in kernels for name in _kernels_in(source))]
    while more:
        found += more
        reached = {header for source in more for header in headers[source]}
        more = [source for source in headers if source not in found and serves[source] & reached]
    return sorted(found)


def set_flags(instruction_set: InstructionSet, arithmetic: str = FLOAT) -> list[str]:
    name, header, tile_rows = instruction_set.name, instruction_set.header, instruction_set.tile_rows_for(arithmetic)
    return [
        *instruction_set.flags,
        *(() if arithmetic == FLOAT else instruction_set.narrow[arithmetic].flags),
        f"-DLITE_SET={name}",
        f"-DLITE_BUILD={name if arithmetic == FLOAT else f'{arithmetic}_{name}'}",
        f"-DLITE_ARITHMETIC=LITE_{arithmetic.upper()}",
        f'-DLITE_SIMD_HEADER="{header}.h"',
        f'-DLITE_WORDS_HEADER="{header}_words.h"',
        f"-DV_LANES={instruction_set.lanes}",
        *(f"-DGEMM_ROWS_{vectors}={rows}" for vectors, rows in enumerate(tile_rows, 1)),
    ]


def kernel_table(sets: Sequence[InstructionSet], names: Sequence[str]) -> str:
    """C source for the tables through which the player finds kernels. A set lacks those of an arithmetic it lacks."""
    lines, arithmetic = ["#include <string.h>", '#include "runtime/tape.h"'], _all_kernels()
    for entry in sets:
        symbols = {name: f"lite_{name}_{entry.name}" for name in names if arithmetic[name] in (FLOAT, *entry.narrow)}
        listed = ", ".join(symbols.get(name, "NULL") for name in names)
        lines += [
            f"lite_kernel {', '.join(symbols.values())};",
            f"static lite_kernel *const {entry.name}[] = {{{listed}}};",
        ]
    entries = ", ".join(f'{{"{entry.name}", {entry.name}}}' for entry in sets)
    lines += [
        f"static const lite_kernel_set sets[] = {{{entries}}};",
        f'const char *lite_kernel_names(void) {{ return "{" ".join(names)}"; }}',
        "const lite_kernel_set *lite_find_kernels(const char *name) {",
        f"    for (int i = 0; i < {len(sets)}; i++)",
        "        if (strcmp(name, sets[i].name) == 0) return &sets[i];",
        "    return NULL;",
        "}",
    ]
    return "\n".join(lines) + "\n"


Jobs = Mapping[str, tuple[Path, Sequence[str]]]
"""For the name of each object, its source and the flags that it needs beyond FLAGS."""


def kernel_jobs(instruction_set: InstructionSet, kernels: Collection[str] | None = None) -> Jobs:
    """For some kernels and what they call, or for all that the set has."""
    sources = kernel_sources() if kernels is None else sources_for(kernels)
    wanted = instruction_set.narrow if kernels is None else map(_all_kernels().get, kernels)
    kinds = {FLOAT, *wanted}
    return {
        f"{kernel_name(source.stem, arithmetic)}_{instruction_set.name}": (
            source,
            set_flags(instruction_set, arithmetic),
        )
        for source in sources
        for arithmetic in _arithmetic_of(source)
        if arithmetic in kinds
    }


def plain_jobs(*sources: Path) -> Jobs:
    return {source.stem: (source, ()) for source in sources}


def compile_jobs(compiler: Compiler, jobs: Jobs, folder: Path) -> list[Path]:
    def compile_one(name: str) -> Path:
        (source, flags), target = jobs[name], folder / f"{name}.o"
        compiler.run(*FLAGS, *flags, f"-I{SOURCES}", "-c", source, "-o", target)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compile_one, jobs))


def compile_objects(compiler: Compiler, sets: Sequence[InstructionSet], folder: Path) -> list[Path]:
    """Compiles the runtime once, and the kernels once for each instruction set."""
    table = folder / "kernel_table.c"
    table.write_text(kernel_table(sets, kernel_names()))
    jobs = {name: job for entry in sets for name, job in kernel_jobs(entry).items()}
    return compile_jobs(compiler, {**jobs, **plain_jobs(table, *runtime_sources())}, folder)


def build_library(compiler: Compiler, folder: Path, sets: Sequence[InstructionSet] | None = None) -> Path:
    """Writes the shared library into `folder`, by default with every instruction set of the compiler's machine."""
    sets = sets or [entry for entry in INSTRUCTION_SETS.values() if entry.machine in (compiler.machine, None)]
    folder.mkdir(parents=True, exist_ok=True)
    # Built beside its final place and then renamed, so that processes using the old file keep it whole.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = Path(scratch, LIBRARY_NAME)
        compiler.run("-shared", *compile_objects(compiler, sets, Path(scratch)), "-pthread", "-lm", "-o", built)
        return built.replace(folder / LIBRARY_NAME)


def build_binding(folder: Path) -> None:
    """Writes cffi's out-of-line module for lite.h, so that no header is parsed at import."""
    from cffi import FFI

    header = (SOURCES / "lite.h").read_text()
    ffi = FFI()
    ffi.cdef(header.partition("/* cffi: begin */")[2].partition("/* cffi: end */")[0])
    ffi.set_source("lite.runtime._ffi", None)
    ffi.emit_python_code(str(folder / "_ffi.py"))
