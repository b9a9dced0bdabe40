"""Sizes past which lite refuses, so that a damaged model fails quickly and offsets in C cannot overflow."""

import sys

MAX_RANK = 16
MAX_TENSOR_BYTES = min(1 << 34, sys.maxsize // 2)
# Kernels index one thread's workspace with 32 bits.
MAX_SCRATCH_BYTES = 1 << 31
