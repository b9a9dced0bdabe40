"""The step that runs a control-flow op. Python decides whether its body runs; the body is steps like any others."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..core import Op, Tensor, Value
from ..core.block import BlockOp
from ..core.values import data_of, with_data
from ..planner.partition import Stretch
from .context import Context
from .executor import NumPyStep, StepMaker, Values, run_steps


def _read(tensors: Sequence[Tensor], values: Values) -> list[Value]:
    return [tensor.value() if tensor.is_weight else values[tensor.name] for tensor in tensors]


def _steered_by_state(op: BlockOp) -> set[Op]:
    """The ops of a loop that take a bound or a shape from its state, as x[i] does.

    On a tape, each would need a new plan for every iteration, and so would all ops beside it.
    """
    changing, steered = set(op.arguments if op.is_loop else ()), set()
    for each in op.body:
        if not changing.isdisjoint(each.shape_deciding_inputs):
            steered.add(each)
        if not changing.isdisjoint(each.data_inputs):
            changing.update(each.outputs)
    return steered


class BlockStep(NumPyStep):
    op: BlockOp

    def __init__(self, stretch: Stretch, fetched: frozenset[str], maker: StepMaker) -> None:
        super().__init__(stretch, fetched, "it is control flow")
        steered = _steered_by_state(self.op)
        self.steps = maker.steps(self.op.body, self.op.yields, steered)
        self.reasons = {op.name: "its bounds or shape may change with each iteration" for op in steered}
        """Why some of the body's ops are kept off its tapes."""
        self._captured = [tensor.name for tensor in self.op.captured if not tensor.is_weight]
        self._arguments = [tensor.name for tensor in self.op.arguments]

    def run(self, values: Values, context: Context) -> None:
        self.run_with(values, lambda inner: run_steps(self.steps, inner, context))

    def run_with(self, values: Values, play_body: Callable[[Values], None]) -> None:
        """`play_body` takes the body's variables through its steps."""
        op, captured = self.op, {name: values[name] for name in self._captured}

        def run_body(state: Sequence[Value]) -> list[Value]:
            inner = captured.copy()
            inner.update(zip(self._arguments, state))
            play_body(inner)
            return _read(op.yields, inner)

        state = op.control(_read(op.conditions, values), _read(op.initial, values) + op.unset, run_body)
        for result, value in zip(op.results, state):
            if result.name in self._fetched:  # it may be a feed, a weight or another result
                values[result.name] = with_data(value, data_of(value).copy())
            elif result.name in self._outputs:
                values[result.name] = value
