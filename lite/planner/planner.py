"""Plans one stretch of ops for one set of input shapes."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ..core import ConfigError, Op, ShapeError
from ..core.errors import suggestion
from ..core.limits import MAX_SCRATCH_BYTES, limits, the_limit
from ..core.registry import REFERENCE
from ..runtime.memory import WeightStore
from ..runtime.tape import Tape
from .arena import place_buffers
from .builder import TapeBuilder
from .choice import FOLDED, Candidates, Choice
from .partition import Stretch
from .schedule import schedule
from .targets import Target


def _with_bodies(ops: Sequence[Op]) -> Iterator[Op]:
    for op in ops:
        yield op
        if op.body:
            yield from _with_bodies(op.body)


class Planner:
    """Holds what all plans of a model share: each op's candidate kernels, and the packed weights."""

    def __init__(self, ops: Sequence[Op], target: Target, threads: int, store: WeightStore) -> None:
        ops = list(_with_bodies(ops))
        self.target = target
        self.threads = threads
        self.store = store
        self.candidates = {op: Candidates(op, target) for op in ops}
        self._memo: dict[Hashable, Any] = {}
        self._has_empty_weights = any(tensor.is_weight and 0 in tensor.shape for op in ops for tensor in op.inputs)
        names = {op.name for op in ops}
        for node in target.nodes:
            if node not in names:
                raise ConfigError(f"the config pins node {node!r}, which the model lacks{suggestion(node, names)}")

    def is_native(self, op: Op) -> bool:
        return bool(self.candidates[op].kernels)

    @property
    def makes_tapes(self) -> bool:
        return self.target.instruction_set is not None

    def origin(self, op: Op) -> str:
        """Why an op that `is_native` refuses has no C kernel."""
        return self.candidates[op].explain(None, [])

    def plan(self, stretch: Stretch, choices: list[Choice] | None = None) -> Tape | frozenset[Op]:
        """The tape for the shapes that the stretch's inputs have now, or else the ops that no C kernel takes.

        This writes to the ops' scope, so callers take turns. `choices` collects an explanation for each op.
        """
        try:
            tape = TapeBuilder(self.target, self.threads, self.store, self._memo)
            any_empty = self._has_empty_weights or any(0 in tensor.shape for tensor in stretch.inputs)
            folded_bytes = 0
            for op in stretch.ops:
                op.check_shape()
                if op.awaits_data():
                    return frozenset([op])
                any_empty |= op.infer_shape_afresh()
                if op in stretch.folded:
                    op.run_reference()
                    folded_bytes += sum([out.array.nbytes for out in op.outputs if out.has_data])
                    if folded_bytes > limits.memory_bytes:
                        raise op.error(
                            f"the constants up to here take {folded_bytes} bytes, past {the_limit('memory_bytes')}"
                        )
                else:
                    op.advise(tape)
            declined = self._emit(stretch, tape, any_empty, choices)
            return declined or self._finish(stretch, tape, keep_steps=choices is not None)
        finally:
            # Data that stayed behind would pass for a constant in the next plan.
            for tensor in (*stretch.keyed, *(out for op in stretch.folded for out in op.outputs)):
                tensor.clear()

    def _emit(
        self, stretch: Stretch, tape: TapeBuilder, any_empty: bool, choices: list[Choice] | None
    ) -> frozenset[Op]:
        for position, tensor in enumerate(stretch.inputs):
            tape.bind_input(tensor, position)
        declined = []
        for op in stretch.ops:
            if op in stretch.folded:
                if choices is not None:
                    choices.append(Choice(op, op.outputs[0].shape, FOLDED, "its inputs are known while planning"))
                continue
            candidates = self.candidates[op]
            passed_over: list[str] = []
            if any_empty and any(0 in tensor.shape for tensor in (*op.inputs, *op.outputs)):
                kernel, passed_over = None, ["a tensor is empty"]
            else:
                kernel = candidates.emit(tape, passed_over)
            if choices is not None:
                reason = candidates.explain(kernel, passed_over)
                if kernel and op is stretch.trimmed:
                    reason += "; the shape is a bound, and Python trims the output"
                choices.append(Choice(op, op.outputs[0].shape, kernel.name if kernel else REFERENCE, reason))
            if kernel is None:
                # This tape will be dropped, but going on finds all such ops in one pass.
                declined.append(op)
                for tensor in op.outputs:
                    tape.output(tensor)
        return frozenset(declined)

    def _finish(self, stretch: Stretch, tape: TapeBuilder, keep_steps: bool) -> Tape:
        tape.op = None
        for position, tensor in enumerate(stretch.outputs, len(stretch.inputs)):
            tape.bind_output(tensor, position)
        groups, scratch = schedule(tape.steps, self.threads, self.target.tuning)
        if scratch > MAX_SCRATCH_BYTES:
            op = max(tape.steps, key=lambda step: step.scratch).op
            raise ShapeError(f"{op} needs {scratch} bytes of workspace, past the limit of {MAX_SCRATCH_BYTES}")
        return Tape(tape, groups, place_buffers(groups), scratch, stretch.outputs, keep_steps)
