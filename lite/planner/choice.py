"""Picks the kernel for each op, from the target's rules and the shapes alone."""

from typing import NamedTuple

from ..core import ConfigError, Op, Shape
from ..core.errors import suggestion
from ..core.registry import REFERENCE, Kernel, kernels_of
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

    __slots__ = ("kernels", "op", "origin")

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
            rules, self.origin = [Rule(name) for name in known], "the default" if known else "it has no C kernel"
        if target.instruction_set is None:
            rules, self.origin = [], f"target {target.name} has no C kernels"
        self.kernels: list[tuple[Kernel | None, Rule]] = []
        """None stands for the reference kernel."""
        for rule in rules:
            kernel = known.get(rule.kernel)
            if kernel is None and not rule.bounds:
                break
            if kernel is None or target.features.issuperset(kernel.features):
                self.kernels.append((kernel, rule))

    def emit(self, tape: TapeBuilder, passed_over: list[str] | None) -> Kernel | None:
        """Puts the op on the tape with the first kernel that takes it. `passed_over` collects why others did not."""
        op = tape.op = self.op
        for tensor in (*op.inputs, *op.outputs):
            if 0 in tensor.shape:
                if passed_over is not None:
                    passed_over.append(f"{tensor.name!r} is empty")
                return None
        measures = None
        for kernel, rule in self.kernels:
            refusal = None
            for side, measure, bound in rule.bounds:
                measures = measures or op.measures()
                value = measures[measure]
                if value < bound if side == "min" else value > bound:
                    refusal = "" if passed_over is None else f"{measure} is {value:g}, past {side} {bound:g}"
                    break
            if refusal is None:
                if kernel is None:
                    return None
                if kernel.dtypes and op.inputs[0].dtype not in kernel.dtypes:
                    refusal = f"does not take {op.inputs[0].dtype}"
                elif (refusal := kernel.emit(op, tape)) is None:
                    return kernel
            if passed_over is not None:
                passed_over.append(f"not {rule.kernel}: {refusal}")
        return None

    def explain(self, kernel: Kernel | None, passed_over: list[str]) -> Choice:
        reasons = passed_over if kernel is None and passed_over else [self.origin, *passed_over]
        return Choice(self.op, self.op.outputs[0].shape, kernel.name if kernel else REFERENCE, "; ".join(reasons))
