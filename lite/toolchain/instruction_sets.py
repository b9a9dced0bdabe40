"""The one table of instruction sets. The C build and the weight packers both take their tile sizes from it."""

from collections.abc import Mapping
from typing import NamedTuple

FLOAT = "float"
INTEGER_ARITHMETIC = ("pairs", "quads", "small_quads")
HALF_PRECISIONS = ("bf16", "fp16")


def kernel_name(name: str, arithmetic: str) -> str:
    """What tapes call one of the builds of a C kernel."""
    return name if arithmetic == FLOAT else f"{name}_{arithmetic}"


class Arithmetic(NamedTuple):
    """How an instruction set multiplies narrow operands. kernels_c/simd/words.h describes each kind."""

    features: tuple[str, ...] = ()
    """What the CPU needs for it, beyond the set's own."""
    flags: tuple[str, ...] = ()
    tile_rows: tuple[int, int, int, int] | None = None
    """Where they differ from the set's."""
    code_offset: int = 0
    """What it subtracts from each code."""
    splits_words: bool = False
    """A vector of weights holds the first halves of its words, then the second halves."""


class InstructionSet(NamedTuple):
    name: str
    machine: str | None
    """The architecture whose library holds this set; None for all of them."""
    header: str
    """The name of its header in kernels_c/simd, without the suffix."""
    flags: tuple[str, ...]
    features: tuple[str, ...]
    """What the CPU must have for the code that those flags allow."""
    lanes: int
    tile_rows: tuple[int, int, int, int]
    """The rows of a GEMM register tile that is one to four vectors wide; 0 where no such tile fits."""
    narrow: Mapping[str, Arithmetic]

    def tile_rows_for(self, arithmetic: str) -> tuple[int, int, int, int]:
        return (arithmetic != FLOAT and self.narrow[arithmetic].tile_rows) or self.tile_rows


_AVX512 = ("avx2", "fma", "avx512f", "avx512dq", "avx512bw", "avx512vl")
_ALIGN = "-falign-loops=8"  # ARM cores gain little from more, and the padding adds a tenth to some kernels
# ARMv7's NEON flushes denormals, so gcc uses it for + and * only as "unsafe" arithmetic. Nothing else is allowed.
# Clang needs no such leave, and is not given these.
GCC_ONLY_FLAGS = ("-funsafe-math-optimizations", "-fno-associative-math", "-fno-reciprocal-math", "-fsigned-zeros")
_NEON32 = (_ALIGN, "-mfpu=neon-vfpv4", *GCC_ONLY_FLAGS)

_NARROW_AVX512 = {
    "pairs": Arithmetic(),
    "small_quads": Arithmetic(),
    "quads": Arithmetic(("avx512vnni",), ("-mavx512vnni",)),
    "bf16": Arithmetic(("avx512bf16",), ("-mavx512bf16",)),
}
_NARROW_AVX2 = {  # the products take a register, and for quads so does a vector of ones
    "pairs": Arithmetic(tile_rows=(8, 6, 0, 0)),
    "small_quads": Arithmetic(tile_rows=(8, 5, 0, 0)),
}
_NARROW_NEON32 = {"pairs": Arithmetic(splits_words=True)}
_NARROW_NEON64 = {
    **_NARROW_NEON32,
    "quads": Arithmetic(("asimddp",), ("-march=armv8.2-a+dotprod",), code_offset=128),
    "fp16": Arithmetic(("asimdhp",), ("-march=armv8.2-a+fp16",), (4, 4, 7, 0)),  # more tiles would add 35 kB
}
_AVX512_FLAGS = tuple(f"-m{feature}" for feature in _AVX512)

INSTRUCTION_SETS = {
    entry.name: entry
    for entry in (
        InstructionSet("avx512", "x86_64", "avx512", _AVX512_FLAGS, _AVX512, 16, (8, 8, 8, 6), _NARROW_AVX512),
        InstructionSet("avx2", "x86_64", "avx2", ("-mavx2", "-mfma"), ("avx2", "fma"), 8, (8, 6, 4, 0), _NARROW_AVX2),
        InstructionSet("neon64", "aarch64", "neon", (_ALIGN,), ("asimd",), 4, (8, 8, 7, 0), _NARROW_NEON64),
        InstructionSet("neon32", "armv7l", "neon", _NEON32, ("neon", "vfpv4"), 4, (4, 4, 0, 0), _NARROW_NEON32),
        InstructionSet(
            "generic", None, "generic", (_ALIGN,), (), 4, (6, 4, 0, 0), {"pairs": Arithmetic(tile_rows=(4, 3, 0, 0))}
        ),
    )
}

MACHINES = tuple(dict.fromkeys(entry.machine for entry in INSTRUCTION_SETS.values() if entry.machine))
