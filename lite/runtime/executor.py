"""The steps that run a program: tapes where C kernels exist, NumPy between them."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence

import numpy as np

from ..core import Array, LoDTensor, Op, Tensor, Value
from ..core.lock import preparing
from ..core.values import data_of, with_data
from ..planner.choice import Choice
from ..planner.partition import Stretch, partition
from ..planner.planner import Planner
from .context import Context
from .tape import Tape

Values = dict[str, Value]

# Plans hold tables, such as priors, that grow with the input, so their number alone would not bound the cache.
_CACHED_PLAN_BYTES = 64 << 20


class NumPyStep:
    """One op on its reference kernel."""

    def __init__(self, stretch: Stretch, fetched: Collection[str], reason: str) -> None:
        (self.op,) = stretch.ops
        self.reason = reason
        self._fetched = fetched
        self._outputs = {tensor.name for tensor in stretch.outputs}
        self.spent = stretch.spent_names()
        """Variables that nothing reads after this step."""

    def run(self, values: Values, context: Context) -> None:
        op = context.own_copy(self.op)
        try:
            for tensor in op.inputs:
                if not tensor.is_weight:
                    tensor.assign(values[tensor.name])
            op.run()
            for tensor in op.outputs:
                if tensor.name in self._fetched:  # the caller will own it, so it may not be a view of anything
                    values[tensor.name] = with_data(tensor.value(), tensor.array.copy())
                elif tensor.name in self._outputs:
                    values[tensor.name] = tensor.value()
                context.headroom -= tensor.array.nbytes if tensor.has_data else 0
            if context.headroom < 0:
                context.recount(values.values(), 0, op)
        finally:
            for tensor in (*op.inputs, *op.outputs):
                if not tensor.is_weight:
                    tensor.clear()


class Segment:
    """A stretch of ops, with a cache of its plans by input shape."""

    def __init__(self, stretch: Stretch, maker: StepMaker) -> None:
        self.stretch = stretch
        self._maker = maker
        self._planner = maker.planner
        self._inputs = [tensor.name for tensor in stretch.inputs]
        self._keyed = [stretch.inputs.index(tensor) for tensor in stretch.keyed]
        self._plans: dict[Hashable, Tape | list[Step]] = {}
        self._largest_plan = 0
        self._splits: dict[frozenset[Op], list[Step]] = {}
        self.spent = stretch.spent_names()

    def run(self, values: Values, context: Context) -> None:
        arrays, key = self.gather(values)
        plan = self._plans.get(key) or self.find_plan(values)
        if isinstance(plan, Tape):
            context.headroom -= plan.run_bytes
            if context.headroom < 0:
                context.recount(values.values(), plan.run_bytes, f"the ops up to {self.stretch.ops[-1]}")
            self.deliver(plan, plan.play(arrays, context), values)
        else:
            run_steps(plan, values, context)

    def gather(self, values: Values) -> tuple[list[Array], Hashable]:
        """The inputs as C needs them, and all that a plan depends on."""
        arrays: list[Array] = []
        key: list[Hashable] = []
        for name in self._inputs:
            value = values[name]
            if not isinstance(value, np.ndarray):
                key.append(value.levels if isinstance(value, LoDTensor) else value.height)
                value = data_of(value)
            flags = value.flags
            arrays.append(value if flags.c_contiguous and flags.aligned else value.copy())
            key.append((value.shape, value.dtype))
        for position in self._keyed:
            key.append(arrays[position].tobytes())
        return arrays, tuple(key)

    def deliver(self, tape: Tape, results: list[Array], values: Values) -> None:
        for (name, _, _, lod), result in zip(tape.outputs, results):
            values[name] = LoDTensor.of(result, lod) if lod else result

    def plan(self, values: Values, choices: list[Choice] | None = None) -> Tape | list[Step]:
        """A new tape for these inputs, or smaller steps if some op has no C kernel for them."""
        with preparing:
            for tensor in self.stretch.inputs:
                tensor.assign(values[tensor.name])
                if tensor not in self.stretch.keyed:
                    tensor.clear()
                else:  # the plan may keep this data, and the caller may change theirs
                    tensor.store(tensor.array.copy())
            with np.errstate(all="ignore"):  # tables and packed weights overflow as silently as kernels do
                plan = self._planner.plan(self.stretch, choices)
            if isinstance(plan, Tape):
                return plan
            if plan not in self._splits:
                self._splits[plan] = self._maker.steps(self.stretch.ops, self.stretch.needed_after, plan)
            return self._splits[plan]

    def find_plan(self, values: Values) -> Tape | list[Step]:
        """Like `plan`, and keeps the result for later runs."""
        plan, (_, key) = self.plan(values), self.gather(values)
        with preparing:
            plans, most = self._plans, self._planner.target.tuning["cached_plans"]
            plans[key] = plan
            self._largest_plan = max(self._largest_plan, plan.own_bytes if isinstance(plan, Tape) else 0)
            while len(plans) > 1 and (len(plans) > most or self._plans_are_too_large()):
                del plans[next(iter(plans))]
        return plan

    def _plans_are_too_large(self) -> bool:
        if self._largest_plan * len(self._plans) <= _CACHED_PLAN_BYTES:  # spares most new shapes the sum
            return False
        return sum([plan.own_bytes for plan in self._plans.values() if isinstance(plan, Tape)]) > _CACHED_PLAN_BYTES


class TrimmedSegment(Segment):
    """One whose last op fills only a part of its outputs."""

    def deliver(self, tape: Tape, results: list[Array], values: Values) -> None:
        assert self.stretch.trimmed is not None
        super().deliver(tape, results[:-1], values)
        self.stretch.trimmed.trim(values, results[-1])


Step = NumPyStep | Segment


class StepMaker:
    """What all steps of a model share. It holds none of them, so a dropped model is freed at once."""

    def __init__(self, planner: Planner, fetched: Collection[str]) -> None:
        self.planner = planner
        self._fetched = frozenset(fetched)

    def steps(self, ops: Sequence[Op], results: Collection[Tensor], declined: Collection[Op] = ()) -> list[Step]:
        planner = self.planner
        stretches = partition(
            ops, lambda op: op not in declined and planner.is_native(op), results, planner.makes_tapes
        )
        return list(map(self._step, stretches))

    def _step(self, stretch: Stretch) -> Step:
        if stretch.is_native:
            return (TrimmedSegment if stretch.trimmed else Segment)(stretch, self)
        if stretch.ops[0].desc.body is None:
            return NumPyStep(stretch, self._fetched, self.planner.origin(stretch.ops[0]))
        from .blocks import BlockStep

        return BlockStep(stretch, self._fetched, self)


def run_steps(steps: list[Step], values: Values, context: Context) -> None:
    for step in steps:
        step.run(values, context)
        for name in step.spent:
            values.pop(name, None)  # a segment that was split has dropped it already
