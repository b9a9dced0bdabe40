"""Writes planned tapes as C source, in the types of kernels_c/deploy, and their constants as one block."""

import hashlib
import string
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..core import Array
from ..planner.targets import Target
from ..runtime.memory import CACHE_LINE
from ..runtime.native import KERNEL_NUMBERS
from ..toolchain.build import SOURCES
from .plans import Port, Variant

SIGNATURE = "written by lite export"
"""Every file of an export holds these words, by which a later one knows that it may replace the file."""

_PLAIN = frozenset(string.ascii_letters + string.digits + " _.,:/")


class Weights:
    """The constants of all tapes, each on a cache line. Equal ones are stored once."""

    def __init__(self) -> None:
        self.block = bytearray()
        self._offsets: dict[bytes, int] = {}

    def offset_of(self, constant: Array) -> int:
        data = constant.tobytes()
        digest = hashlib.sha256(data).digest()
        if digest not in self._offsets:
            self._offsets[digest] = len(self.block)
            self.block += data + bytes(-len(data) % CACHE_LINE)
        return self._offsets[digest]


def _quoted(text: str | bytes) -> str:
    """A string literal, for C or the assembler, in which no character of `text` can be taken for code."""
    data = text.encode(errors="backslashreplace") if isinstance(text, str) else text
    return '"' + "".join(chr(c) if chr(c) in _PLAIN else f"\\{c:03o}" for c in data) + '"'


def _array(c_type: str, items: Iterable[object]) -> str:
    """C has no empty arrays, so an empty one gets a zero."""
    return f"({c_type}[]){{{', '.join(map(str, items)) or '0'}}}"


def _ports(ports: Sequence[Port]) -> str:
    def entry(port: Port) -> str:
        shape = _array("const int64_t", port.shape)
        return f'{{{_quoted(port.name)}, "{port.dtype}", {len(port.shape)}, {shape}, {port.nbytes}}}'

    return _array("const lite_port", map(entry, ports)) if ports else "NULL"


def _shortened(words: Iterable[int]) -> Iterator[int]:
    """The bytes that kernels_c/deploy/code.h describes."""
    for word in words:
        bits = word << 1 ^ word >> 63
        while bits > 127:
            yield bits & 127 | 128
            bits >>= 7
        yield bits


def _variant_code(variant: Variant, weights: Weights) -> str:
    tape = _array("const uint8_t", _shortened(variant.tape.words))
    constants = (f"[{n}] = (void *)(weights + {weights.offset_of(data)})" for n, data in variant.constants().items())
    refusing = ((n, f"{step.op}: {step.failure}") for n, step in enumerate(variant.steps) if step.failure)
    failures = _array("const char *const", (f"[{n}] = {_quoted(message)}" for n, message in refusing))
    return f"{{{tape},\n{len(variant.tape.words)},\n{_array('void *const', constants)},\n{failures}}}"


def kernels_used(variants: Sequence[Variant]) -> list[str]:
    return sorted({step.kernel for variant in variants for step in variant.steps})


def header_text(name: str) -> str:
    return f"""/* The model `{name}`, {SIGNATURE}. */

{(SOURCES / "deploy" / "lite_model.h").read_text()}
#ifdef __cplusplus
extern "C" {{
#endif
extern const lite_model {name}_model;
#ifdef __cplusplus
}}
#endif
"""


def write_model(name: str, variants: Sequence[Variant], target: Target, threads: int, source: Path) -> int:
    """Writes the C source of `NAME_model`, and beside it the weights that it includes. Returns their size."""
    set_name = target.require_instruction_set().name
    symbols = {KERNEL_NUMBERS[kernel]: f"lite_{kernel}_{set_name}" for kernel in kernels_used(variants)}
    weights, weights_path = Weights(), source.with_suffix(".weights").resolve()
    codes = [_variant_code(variant, weights) for variant in variants]
    weights_path.write_bytes(weights.block)
    features = sorted(target.features)
    label = f"lite_weights_of_{name}"
    assembly = (
        f'.pushsection .rodata.{label}, "a"\n.balign {CACHE_LINE}\n.globl {label}\n.hidden {label}\n'
        f"{label}:\n.incbin {_quoted(bytes(weights_path))}\n.byte 0\n.popsection"
    )
    source.write_text(f"""#include "deploy/code.h"

__asm__({_quoted(assembly)});
extern const char weights[] __asm__("{label}") __attribute__((visibility("hidden")));

{"".join(f"lite_kernel {symbol};" for symbol in symbols.values())}
static const lite_kernel_set kernels = {{
    "{set_name}", {_array("lite_kernel *const", (f"[{number}] = {symbol}" for number, symbol in symbols.items()))}}};

static const struct lite_code code = {{
    .kernels = &kernels,
    .variants = {_array("const lite_variant_code", codes)},
    .features = {_array("const char *const", [*map(_quoted, features), "NULL"])},
    .unsupported = {_quoted(f"the model was exported for {target.name}, which needs a CPU with {', '.join(features)}")},
    .arena_size = {max(variant.tape.arena_size for variant in variants)},
    .scratch_size = {max(variant.tape.scratch_size for variant in variants)},
    .threads = {threads},
}};

const lite_model {name}_model = {{
    .description = {_quoted(f"{name} for {target.name}, {SIGNATURE}")},
    .input_count = {len(variants[0].inputs)},
    .output_count = {len(variants[0].outputs)},
    .variant_count = {len(variants)},
    .variants = {_array("const lite_variant", (f"{{{_ports(v.inputs)}, {_ports(v.outputs)}}}" for v in variants))},
    .code = &code,
}};
""")
    return len(weights.block)
