"""C compilers: the host's, the user's own, and Zig's, which compiles for every machine from any other."""

import functools
import importlib.util
import os
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .instruction_sets import GCC_ONLY_FLAGS

# Zig takes a CPU's features only as one list. Its ARMv7 baseline has NEON, which not every such CPU has.
_ZIG_ARMV7_BASELINE = "-mcpu=generic+v7a+vfp3d16-neon-d32"
_ZIG_SPELLINGS = {
    "-mfpu=neon-vfpv4": "-mcpu=generic+v7a+neon+vfp4",
    "-march=armv8.2-a+dotprod": "-mcpu=generic+v8_2a+dotprod",
    "-march=armv8.2-a+fp16": "-mcpu=generic+v8_2a+fullfp16",
}
# What Zig builds is shipped to devices, so it goes without debugging data. No exception passes through this code.
_ZIG_RELEASE_FLAGS = ("-s", "-fomit-frame-pointer", "-fno-unwind-tables", "-fno-asynchronous-unwind-tables")
OLDEST_GLIBC = "2.17"


class BuildError(Exception):
    """The compiler is missing, or refused the sources."""


def run_tool(*command: str | Path) -> str:
    """What a compiler or an archiver prints."""
    words = [*map(str, command)]
    try:
        result = subprocess.run(words, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise BuildError(f"cannot run {words[0]!r}: {error.strerror}") from error
    if result.returncode:
        raise BuildError(f"{shlex.join(words)} failed:\n{result.stderr}")
    return result.stdout


@functools.cache
def _is_clang(command: tuple[str, ...]) -> bool:
    return "clang" in run_tool(*command, "--version")


class Compiler(NamedTuple):
    command: tuple[str, ...]
    machine: str
    """The architecture that it compiles for."""
    flags: tuple[str, ...] = ()
    spellings: Mapping[str, str] = {}
    """What it takes in place of some of gcc's flags."""
    archiver: tuple[str, ...] = ()
    """By default, the one that the compiler names."""

    def run(self, *arguments: str | Path) -> str:
        taken = [str(each) for each in arguments if each not in GCC_ONLY_FLAGS or not _is_clang(self.command)]
        return run_tool(*self.command, *(self.spellings.get(each, each) for each in taken), *self.flags)

    def link_program(self, program: Path, objects: list[Path]) -> None:
        """Links a stripped, static program that holds only what it uses."""
        self.run("-static", "-s", "-Wl,--gc-sections", *objects, "-pthread", "-lm", "-o", program)

    def archive(self, library: Path, objects: list[Path]) -> None:
        run_tool(*(self.archiver or [self.run("-print-prog-name=ar").strip()]), "rcs", library, *objects)


def _machine_of(triple: str) -> str:
    name = triple.strip().split("-")[0]
    return "aarch64" if name == "arm64" else "armv7l" if name.startswith("arm") else name


def host_machine() -> str:
    """The architecture of this Python, which on a board may be narrower than the CPU's."""
    return _machine_of(sysconfig.get_config_var("HOST_GNU_TYPE"))


def _environment_flags() -> tuple[str, ...]:
    return tuple(shlex.split(os.environ.get("CFLAGS", "")))


def host_compiler() -> Compiler:
    """The compiler that CC and CFLAGS name, for the architecture of this Python."""
    return Compiler(tuple(shlex.split(os.environ.get("CC", "cc"))), host_machine(), _environment_flags())


def own_compiler(command: str, machine: str | None) -> Compiler:
    """The user's compiler, which must compile for `machine` if one is given."""
    try:
        words = tuple(shlex.split(command))
    except ValueError as error:
        raise BuildError(f"cannot read the compiler command {command!r}: {error}") from error
    if not words:
        raise BuildError("the compiler command is empty")
    found = _machine_of(run_tool(*words, "-dumpmachine"))
    if machine not in (None, found):
        raise BuildError(f"{command!r} compiles for {found}, but the target needs {machine}")
    return Compiler(words, found, _environment_flags())


def has_zig() -> bool:
    return importlib.util.find_spec("ziglang") is not None


def zig_compiler(machine: str, static: bool) -> Compiler:
    """Links against musl if `static`, and else against a glibc old enough for any manylinux2014 system."""
    if not has_zig():
        raise BuildError(f"no compiler for {machine}: install lite with its extra [cross], or name your own with --cc")
    is_armv7 = machine == "armv7l"
    architecture, abi = ("arm", "eabihf") if is_armv7 else (machine, "")
    triple = f"{architecture}-linux-musl{abi}" if static else f"{architecture}-linux-gnu{abi}.{OLDEST_GLIBC}"
    zig = (sys.executable, "-m", "ziglang")
    cpu = _ZIG_ARMV7_BASELINE if is_armv7 else "-mcpu=baseline"
    command = (*zig, "cc", "-target", triple, cpu, *_ZIG_RELEASE_FLAGS)
    return Compiler(command, machine, _environment_flags(), _ZIG_SPELLINGS, (*zig, "ar"))


def choose_compiler(machine: str | None, command: str | None, static: bool) -> Compiler:
    """The user's compiler if they name one, else Zig, else the host's if it fits. No `machine` means any will do."""
    if command is not None:
        return own_compiler(command, machine)
    if machine in (None, host_machine()) and not has_zig():
        return host_compiler()
    return zig_compiler(machine or host_machine(), static)
