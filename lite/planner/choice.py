"""Picks the kernel for each op, from the target's rules and the shapes alone."""

from collections.abc import Mapping
from typing import NamedTuple

from ..core import ConfigError, Op, Shape
from ..core.errors import suggestion
from ..core.registry import REFERENCE, Kernel, kernels_of
from ..toolchain.instruction_sets import HALF_PRECISIONS
from .builder import TapeBuilder
from .targets import Rule, Target

FOLDED = "folded"


class Choice(NamedTuple):
    """What runs an op, and why."""

    op: Op
    shape: Shape
    kernel: str
    reason: str


class Candidates:
    """The native kernels that a target allows for one op, in order."""

    def __init__(self, op: Op, target: Target) -> None:
        self.op = op
        known = kernels_of(type(op))
        pinned = target.nodes.get(op.name)
        if pinned is not None:
            if pinned not in known and pinned != REFERENCE:
                raise ConfigError(f"{op} has no kernel {pinned!r}{suggestion(pinned, [*known, REFERENCE])}")
            rules, self.origin = [Rule(pinned)], "pinned for this node"
        elif op.type in target.kernels:
            rules, self.origin = target.kernels[op.type], f"listed for {op.type}"
        else:
            names = sorted(known, key=lambda name: name != target.precision)  # its kernel has the precision's name
            rules, self.origin = [Rule(name) for name in names], "the default" if known else "it has no C kernel"
        if target.instruction_set is None:
            rules, self.origin = [], f"target {target.name} has no C kernels"
        self.kernels: list[tuple[Kernel | None, Rule]] = []
        """Those that some input could make it use, with the conditions that remain. None stands for the reference."""
        self._ruled_out: list[tuple[int, str]] = []
        """For each of the others, how many of those it was listed behind, and why."""
        fixed = op.fixed_measures() if rules else {}
        for rule in rules:
            kernel = known.get(rule.kernel)
            precision = rule.kernel.partition("_")[0]
            if precision in HALF_PRECISIONS and precision != target.precision:  # not even imported
                continue
            refusal = _broken_bound(rule, fixed)
            if kernel is not None and kernel.arithmetic not in target.arithmetic():
                if pinned is None:
                    continue
                refusal = f"the target has no {kernel.arithmetic} arithmetic"
            elif kernel is not None:
                missing = set(kernel.features) - target.features
                lacking = missing and f"the target lacks {', '.join(sorted(missing))}"
                refusal = lacking or (kernel.rules_out and kernel.rules_out(op)) or refusal
            if refusal:
                self._ruled_out.append((len(self.kernels), f"not {rule.kernel}: {refusal}"))
                continue
            rule = Rule(rule.kernel, tuple(bound for bound in rule.bounds if bound[1] not in fixed))
            if kernel is None and not rule.bounds:
                break
            self.kernels.append((kernel, rule))

    def prefer(self, name: str) -> None:
        """Tries one of the kernels first from now on, whatever the conditions on it."""
        chosen = [(kernel, Rule(name)) for kernel, rule in self.kernels if kernel and rule.kernel == name]
        self.kernels = [*chosen[:1], *self.kernels]

    def emit(self, tape: TapeBuilder, passed_over: list[str]) -> Kernel | None:
        """Puts the op on the tape with the first kernel that takes it. `passed_over` collects why others did not."""
        op = tape.op = self.op
        for kernel, rule in self.kernels:
            refusal = _broken_bound(rule, op.measures()) if rule.bounds else None
            if refusal is None:
                if kernel is None:
                    return None
                if kernel.dtypes and op.inputs[0].dtype not in kernel.dtypes:
                    refusal = f"it does not take {op.inputs[0].dtype}"
                elif (refusal := kernel.emit(op, tape)) is None:
                    return kernel
            passed_over.append(f"not {rule.kernel}: {refusal}")
        return None

    def explain(self, kernel: Kernel | None, passed_over: list[str]) -> str:
        earlier = [reason for behind, reason in self._ruled_out if kernel is None or behind <= len(passed_over)]
        return "; ".join([self.origin, *earlier, *passed_over])


def _broken_bound(rule: Rule, measures: Mapping[str, float]) -> str | None:
    for side, measure, bound in rule.bounds:
        value = measures.get(measure, bound)
        if value < bound if side == "min" else value > bound:
            return f"{measure} is {value:g}, {'under' if side == 'min' else 'over'} {bound:g}"
    return None
