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
from .instruction_sets import INSTRUCTION_SETS, InstructionSet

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


def _kernels_in(source: Path) -> list[str]:
    return re.findall(r"^LITE_KERNEL\((\w+)\)", source.read_text(), re.MULTILINE)


def kernel_names() -> list[str]:
    """Every kernel, in the order that tapes number them."""
    return sorted(name for source in kernel_sources() for name in _kernels_in(source))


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


def set_flags(instruction_set: InstructionSet) -> list[str]:
    return [
        *instruction_set.flags,
        f"-DLITE_SET={instruction_set.name}",
        f'-DLITE_SIMD_HEADER="{instruction_set.header}"',
        f"-DV_LANES={instruction_set.lanes}",
        *(f"-DGEMM_ROWS_{vectors}={rows}" for vectors, rows in enumerate(instruction_set.tile_rows, 1)),
    ]


def kernel_table(sets: Sequence[InstructionSet], names: Sequence[str]) -> str:
    """C source for the tables through which the player finds kernels."""
    lines = ["#include <string.h>", '#include "runtime/tape.h"']
    for entry in sets:
        symbols = ", ".join(f"lite_{name}_{entry.name}" for name in names)
        lines += [f"lite_kernel {symbols};", f"static lite_kernel *const {entry.name}[] = {{{symbols}}};"]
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


def kernel_jobs(instruction_set: InstructionSet, sources: Sequence[Path]) -> Jobs:
    return {f"{source.stem}_{instruction_set.name}": (source, set_flags(instruction_set)) for source in sources}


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
    jobs = {name: job for entry in sets for name, job in kernel_jobs(entry, kernel_sources()).items()}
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
