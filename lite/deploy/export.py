"""Turns a model into a static library, its header and a program, for a device that has no Python."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core import ConfigError, LiteError, Program, Shape, ShapeError
from ..formats.atomic import write_atomically
from ..planner.targets import Target
from ..toolchain.build import SOURCES, compile_jobs, kernel_jobs, plain_jobs, runtime_sources
from ..toolchain.compilers import Compiler, choose_compiler
from ..toolchain.instruction_sets import InstructionSet
from .library import build_errors
from .plans import Variant, input_ports, plan_variants
from .source import SIGNATURE, header_text, kernels_used, write_model

PROGRAM_NAME = "run"


class Export(NamedTuple):
    files: list[Path]
    variants: list[Variant]
    weight_bytes: int
    working_bytes: int
    """The arena, and scratch for the planned number of threads."""


def _refuse_strangers(files: Sequence[Path]) -> None:
    for file in files:
        if file.exists() and not (file.is_file() and SIGNATURE.encode() in file.read_bytes()):
            raise LiteError(f"{file} exists and is not from an earlier export; move it, or choose another folder")


def _working_bytes(variants: Sequence[Variant], threads: int) -> int:
    return max(each.tape.arena_size for each in variants) + threads * max(each.tape.scratch_size for each in variants)


def _refuse_if_past_32_bits(variants: Sequence[Variant], threads: int) -> None:
    tensors = max(sum(port.nbytes for port in (*each.inputs, *each.outputs)) for each in variants)
    weights = max(sum(constant.nbytes for constant in each.constants().values()) for each in variants)
    if (size := tensors + weights + _working_bytes(variants, threads)) >= 2**31:
        raise ShapeError(f"the model needs {size} bytes for these shapes, which is too much for a 32-bit machine")


def _build(
    name: str, source: Path, kernels: Sequence[str], entry: InstructionSet, hosted: Compiler, static: Compiler
) -> tuple[Path, Path]:
    """The library and the program, beside `source`.

    The library is for the user's glibc and the program may be linked with musl. Their thread types differ in size,
    so each gets its own build of the runtime. Kernels and tapes depend on neither.
    """
    folder = source.parent
    library, program = folder / "library.a", folder / PROGRAM_NAME
    runtime = plain_jobs(SOURCES / "deploy" / "session.c", *runtime_sources())
    model = compile_jobs(hosted, {**kernel_jobs(entry, kernels), **plain_jobs(source)}, folder)
    hosted.archive(library, [*model, *compile_jobs(hosted, runtime, folder)])
    main = {"main": (SOURCES / "deploy" / "run.c", [f"-DLITE_MODEL={name}_model"])}
    static.link_program(program, [*compile_jobs(static, {**main, **runtime}, folder), *model])
    return library, program


def export(
    program: Program,
    target: Target,
    shapes: Mapping[str, Sequence[Shape]],
    folder: Path,
    name: str = "model",
    threads: int = 4,
    cc: str | None = None,
) -> Export:
    """Writes `run`, `libNAME.a` and `NAME.h` for a prepared program. Nothing else in `folder` is touched."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name) or name.split("_")[0] == "lite":
        raise ConfigError(f"the name {name!r} must be a C identifier that starts with a letter, and not with 'lite'")
    entry = target.require_instruction_set()
    variants = plan_variants(program, target, threads, input_ports(program.inputs, shapes))
    files = [folder / PROGRAM_NAME, folder / f"lib{name}.a", folder / f"{name}.h"]
    with build_errors(folder), tempfile.TemporaryDirectory() as scratch:
        _refuse_strangers(files)
        hosted, static = (choose_compiler(entry.machine, cc, static) for static in (False, True))
        if hosted.machine == "armv7l":
            _refuse_if_past_32_bits(variants, threads)
        source = Path(scratch, f"tapes_of_{name}.c")
        weight_bytes = write_model(name, variants, target, threads, source)
        library, executable = _build(name, source, kernels_used(variants), entry, hosted, static)
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in zip(files, (executable.read_bytes(), library.read_bytes(), header_text(name).encode())):
            write_atomically(file, [content])
        files[0].chmod(executable.stat().st_mode)
    return Export(files, variants, weight_bytes, _working_bytes(variants, threads))
