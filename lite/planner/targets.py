"""A target: an instruction set, with the features, tuning and kernel preferences that go with it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..core import ConfigError
from ..core.errors import suggestion
from ..core.registry import import_family
from ..runtime import native
from ..toolchain.instruction_sets import FLOAT, HALF_PRECISIONS, INTEGER_ARITHMETIC, InstructionSet


class Rule(NamedTuple):
    """A candidate kernel, and the bounds within which the op's measures must lie for it to be tried."""

    kernel: str
    bounds: tuple[tuple[str, str, float], ...] = ()
    """For each condition: "min" or "max", the measure, and the bound."""


class Target(NamedTuple):
    name: str
    instruction_set: InstructionSet | None
    """None for a target that runs only the NumPy kernels."""
    features: frozenset[str]
    tuning: Mapping[str, int]
    kernels: Mapping[str, list[Rule]]
    nodes: Mapping[str, str]
    precision: str = "fp32"

    def arithmetic(self) -> list[str]:
        """The kinds that its kernels may multiply with."""
        narrow = self.instruction_set.narrow if self.instruction_set else {}
        allowed = (name for name in narrow if name in INTEGER_ARITHMETIC or name == self.precision)
        return [FLOAT, *(name for name in allowed if self.features.issuperset(narrow[name].features))]

    def extensions(self) -> list[str]:
        """The features that single kernels of its instruction set need."""
        narrow = self.instruction_set.narrow.values() if self.instruction_set else ()
        return [feature for entry in narrow for feature in entry.features]

    def with_extensions(self, features: Iterable[str]) -> Target:
        features = frozenset(features)
        for feature in sorted(features.difference(self.extensions())):
            raise ConfigError(
                f"target {self.name!r} has no use for {feature!r}{suggestion(feature, self.extensions())}"
            )
        return self._replace(features=self.features | features)

    def at_precision(self, precision: str) -> Target:
        """It then needs the features for that precision. `fault` says whether this CPU has them."""
        if precision == "fp32":
            return self
        if precision not in HALF_PRECISIONS:
            hint = "; `lite quantize` makes int8 models" if precision == "int8" else ""
            raise ConfigError(f"unknown precision {precision!r}; expected 'fp32', 'bf16' or 'fp16'{hint}")
        entry = self.instruction_set.narrow.get(precision) if self.instruction_set else None
        if entry is None:
            needed = "an x86 CPU with AVX-512 BF16" if precision == "bf16" else "an ARMv8.2 CPU with half precision"
            raise ConfigError(f"precision {precision!r} needs {needed}, but the target is {self.name!r}")
        import_family("half")
        return self._replace(features=self.features.union(entry.features), precision=precision)

    def require_instruction_set(self) -> InstructionSet:
        if self.instruction_set is None:
            raise ConfigError(f"the target {self.name!r} has no C kernels")
        return self.instruction_set

    def fault(self) -> str | None:
        """Why this machine cannot run the target, if it cannot."""
        if self.instruction_set is None:
            return None
        if missing := sorted(feature for feature in self.features if not native.cpu_has(feature)):
            return f"this CPU lacks {', '.join(missing)}"
        if not native.find_kernels(self.instruction_set.name):
            return f"this build of lite has no {self.instruction_set.name} kernels"
        return None
