"""The one table of instruction sets. The C build and the weight packers both take their tile sizes from it."""

from typing import NamedTuple


class InstructionSet(NamedTuple):
    name: str
    machine: str | None
    """The architecture whose library holds this set; None for all of them."""
    header: str
    """Its header in kernels_c/simd."""
    flags: tuple[str, ...]
    features: tuple[str, ...]
    """What the CPU must have for the code that those flags allow."""
    lanes: int
    tile_rows: tuple[int, int, int, int]
    """The rows of a GEMM register tile that is one to four vectors wide; 0 where no such tile fits."""


_AVX512 = ("avx2", "fma", "avx512f", "avx512dq", "avx512bw", "avx512vl")
_ALIGN = "-falign-loops=8"  # ARM cores gain little from more, and the padding adds a tenth to some kernels
# ARMv7's NEON flushes denormals, so gcc uses it for + and * only as "unsafe" arithmetic. Nothing else is allowed.
# Clang needs no such leave, and is not given these.
GCC_ONLY_FLAGS = ("-funsafe-math-optimizations", "-fno-associative-math", "-fno-reciprocal-math", "-fsigned-zeros")
_NEON32 = (_ALIGN, "-mfpu=neon-vfpv4", *GCC_ONLY_FLAGS)

INSTRUCTION_SETS = {
    entry.name: entry
    for entry in (
        InstructionSet("avx512", "x86_64", "avx512.h", tuple(f"-m{f}" for f in _AVX512), _AVX512, 16, (8, 8, 8, 6)),
        InstructionSet("avx2", "x86_64", "avx2.h", ("-mavx2", "-mfma"), ("avx2", "fma"), 8, (8, 6, 4, 0)),
        InstructionSet("neon64", "aarch64", "neon.h", (_ALIGN,), ("asimd",), 4, (8, 8, 7, 0)),
        InstructionSet("neon32", "armv7l", "neon.h", _NEON32, ("neon", "vfpv4"), 4, (4, 4, 0, 0)),
        InstructionSet("generic", None, "generic.h", (), (), 4, (6, 4, 0, 0)),
    )
}

MACHINES = tuple(dict.fromkeys(entry.machine for entry in INSTRUCTION_SETS.values() if entry.machine))
