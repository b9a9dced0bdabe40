"""Sizes past which lite refuses, so that a damaged model fails quickly and offsets in C cannot overflow."""

import sys

MAX_RANK = 16
MAX_TENSOR_BYTES = min(1 << 34, sys.maxsize // 2)
# Kernels index one thread's workspace with 32 bits.
MAX_SCRATCH_BYTES = 1 << 31

# Control flow: bodies within bodies, the rounds of one loop in one go, and the elements of a tensor array.
MAX_NESTING = 32
MAX_LOOP_ITERATIONS = 100_000
MAX_ARRAY_LENGTH = 1 << 17
