"""Paddle-Lite's converter. It writes lite's own format, under the name that Paddle-Lite would use."""

import os

from .. import ConfigError, __version__, load, optimize
from ..core.program import with_bodies
from ..formats import Source, read_model
from .config import FileName, ModelFiles

WEIGHT_TYPES = {"QUANT_INT8": "int8", "QUANT_INT16": "int16"}
# Paddle-Lite's GPU targets fall back to a CPU for the ops that they lack.
_TARGETS_WITH_A_CPU = {"arm", "x86", "host", "opencl", "opencl_buffer", "x86_opencl", "arm_metal", "x86_metal"}


def write_optimized(source: Source, path: str, weights: str | None = None) -> None:
    """`weights` is the type to store them in, if it is not their own."""
    if weights is None:
        optimize(source, path)
    else:
        from .. import quantize

        quantize(source, path, weights=weights)


class Opt(ModelFiles):
    """Converts a model to one file that loads quickly. lite reads that file; Paddle-Lite does not."""

    def __init__(self) -> None:
        super().__init__()
        self._stem = ""
        self._is_quantised = self._is_fp16 = False
        self._quant_type = "QUANT_INT16"

    def set_optimize_out(self, stem: FileName) -> None:
        """Names the output, to which `run` adds .nb."""
        self._stem = os.fspath(stem)

    def set_valid_places(self, targets: str) -> None:
        """Checks that a list such as "arm,opencl" allows a CPU. The file is the same for all."""
        if _TARGETS_WITH_A_CPU.isdisjoint(targets.replace(",", " ").split()):
            raise ConfigError(f"lite runs only on CPUs, but the valid targets are {targets!r}; add arm or x86")

    def set_model_type(self, model_type: str) -> None:
        """Checks that it is "naive_buffer", which stands for one file."""
        if model_type != "naive_buffer":
            raise ConfigError(f"lite writes one file, so the model type must be 'naive_buffer', not {model_type!r}")

    def set_quant_model(self, quantise: bool) -> None:
        """Whether to store the weights as integers. The model still computes in floats."""
        self._is_quantised = quantise

    def set_quant_type(self, quant_type: str) -> None:
        """QUANT_INT16, which is the default, or QUANT_INT8."""
        if quant_type not in WEIGHT_TYPES:
            raise ConfigError(f"the quant type must be {' or '.join(WEIGHT_TYPES)}, not {quant_type!r}")
        self._quant_type = quant_type

    def enable_fp16(self) -> None:
        """Stores the weights as float16, unless they are quantised."""
        self._is_fp16 = True

    def weight_type(self) -> str | None:
        """What the weights will be stored as, if it is not their own type."""
        return WEIGHT_TYPES[self._quant_type] if self._is_quantised else "fp16" if self._is_fp16 else None

    def run(self) -> None:
        """Writes the model."""
        if not self._stem:
            raise ConfigError("no output is named; call set_optimize_out")
        write_optimized(self.source(), f"{self._stem}.nb", self.weight_type())

    def run_optimize(
        self,
        folder: FileName,
        model_file: FileName,
        param_file: FileName,
        model_type: str,
        targets: str,
        stem: FileName,
    ) -> None:
        """Takes all the settings at once, and writes the model."""
        self.set_model_dir(folder)
        self.set_model_file(model_file)
        self.set_param_file(param_file)
        self.set_model_type(model_type)
        self.set_valid_places(targets)
        self.set_optimize_out(stem)
        self.run()

    def check_if_model_supported(self, print_ops: bool) -> None:
        """Raises an error that lists the ops that lite lacks, if there are any. It can print the model's ops first."""
        program = read_model(self.source())
        if print_ops:
            print(*sorted({ascii(desc.type)[1:-1] for desc in with_bodies(program.ops)}), sep="\n")
        load(program, optimize=False)

    def version(self) -> str:
        """lite's version."""
        return __version__
