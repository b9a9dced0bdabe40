"""The cffi binding to the C library."""

import functools
import os
from typing import Any

from ..core import Array
from ._ffi import ffi as _ffi

ffi: Any = _ffi
# LITE_LIBRARY points at another build, such as one with sanitizers.
lib: Any = ffi.dlopen(os.environ.get("LITE_LIBRARY") or os.path.join(os.path.dirname(__file__), "liblite.so"))

_FLOAT_POINTER = ffi.typeof("float *")

KERNEL_NUMBERS = {name: number for number, name in enumerate(ffi.string(lib.lite_kernel_names()).decode().split())}


@functools.cache
def cpu_has(feature: str) -> bool:
    return bool(lib.lite_cpu_has(feature.encode()))


@functools.cache
def find_kernels(instruction_set: str) -> Any:
    """The library's kernels for an instruction set, which is false if it has none."""
    return lib.lite_find_kernels(instruction_set.encode())


def floats(array: Array) -> Any:
    """A pointer to the first element of a float32 array of any strides. It does not keep the array alive."""
    return ffi.cast(_FLOAT_POINTER, array.__array_interface__["data"][0])
