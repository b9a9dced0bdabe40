"""What tests share: building small models, stepping an op through its lifecycle, and guarded runs of C kernels."""

from .lifecycle import check_op, refusal, run_op
from .models import assert_close, build, noise, numbered, op, outputs_of
from .targets import NATIVE_TARGETS

__all__ = [
    "NATIVE_TARGETS",
    "assert_close",
    "build",
    "check_op",
    "noise",
    "numbered",
    "op",
    "outputs_of",
    "refusal",
    "run_op",
]
