"""The one list of sources and flags, and the steps that turn them into the library and its binding."""

import os
import re
import shlex
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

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
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-ffp-contract=off",  # only v_fma fuses, so results do not depend on the compiler
    "-Wall",
    "-Wextra",
)


class BuildError(Exception):
    """The compiler is missing, or refused the sources."""


class Compiler(NamedTuple):
    command: tuple[str, ...]
    machine: str
    """The architecture that it compiles for."""
    flags: tuple[str, ...] = ()

    def run(self, *arguments: str | Path) -> None:
        command = [*self.command, *map(str, arguments), *self.flags]
        try:
            result = subprocess.run(command, capture_output=True, text=True)
        except OSError as error:
            raise BuildError(f"cannot run the C compiler {self.command[0]!r}: {error.strerror}") from error
        if result.returncode:
            raise BuildError(f"{shlex.join(command)} failed:\n{result.stderr}")


def host_compiler() -> Compiler:
    """The compiler that CC and CFLAGS name, for the architecture of this Python."""
    machine = sysconfig.get_config_var("HOST_GNU_TYPE").split("-")[0]
    return Compiler(
        tuple(shlex.split(os.environ.get("CC", "cc"))),
        "armv7l" if machine.startswith("arm") else machine,
        tuple(shlex.split(os.environ.get("CFLAGS", ""))),
    )


def kernel_sources() -> list[Path]:
    return sorted((SOURCES / "kernels").glob("*.c"))


def kernel_names() -> list[str]:
    """Every kernel, in the order that tapes number them."""
    definition = re.compile(r"^LITE_KERNEL\((\w+)\)", re.MULTILINE)
    return sorted(name for source in kernel_sources() for name in definition.findall(source.read_text()))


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


def compile_objects(compiler: Compiler, sets: Sequence[InstructionSet], folder: Path) -> list[Path]:
    """Compiles the runtime once, and the kernels once for each instruction set."""
    table = folder / "kernel_table.c"
    table.write_text(kernel_table(sets, kernel_names()))
    jobs = {folder / f"{s.stem}_{entry.name}.o": (s, set_flags(entry)) for entry in sets for s in kernel_sources()}
    jobs |= {folder / f"{source.stem}.o": (source, []) for source in [table, *sorted(SOURCES.glob("runtime/*.c"))]}

    def compile_one(target: Path) -> None:
        source, flags = jobs[target]
        compiler.run(*FLAGS, *flags, f"-I{SOURCES}", "-c", source, "-o", target)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, jobs))
    return list(jobs)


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
