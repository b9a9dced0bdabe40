"""Ops that hold a body. lite/core/block.py describes how."""

from collections.abc import Mapping
from contextvars import ContextVar, copy_context
from typing import Any

from lite.core import Op, Value, dtypes, fields, register
from lite.core.block import BlockOp, RunBody
from lite.core.limits import limits, the_limit
from lite.core.values import data_of

# Loops inside a loop multiply, so a whole nest has a limit too: this many times that of one loop.
_NEST_FACTOR = 10
_nest_iterations: ContextVar[int | None] = ContextVar("nest_iterations", default=None)
"""Those of the outermost running loop and of all inside it."""


def _is_true(op: Op, conditions: list[Value]) -> bool:
    if len(conditions) != 1:
        raise op.model_error(f"it needs one condition, but has {len(conditions)}")
    data = data_of(conditions[0])
    if data.size != 1 or data.dtype != dtypes.BOOL:
        raise op.error(f"its condition must be one bool, but is {data.dtype} {list(data.shape)}")
    return bool(data.item())


@register("while")
class While(BlockOp):
    condition = fields.input("Condition")
    is_loop = True

    @classmethod
    def condition_slot(cls, attrs: Mapping[str, Any]) -> str:
        return "Condition"

    def control(self, conditions: list[Value], state: list[Value], run_body: RunBody) -> list[Value]:
        if _nest_iterations.get() is None:
            outermost = copy_context()
            outermost.run(_nest_iterations.set, 0)
            return outermost.run(self.control, conditions, state, run_body)
        iterations = 0
        while _is_true(self, conditions):
            in_nest = _nest_iterations.get() or 0
            if iterations >= limits.loop_iterations:
                raise self.data_error(f"its condition still holds at {the_limit('loop_iterations')}")
            if in_nest >= _NEST_FACTOR * limits.loop_iterations:
                raise self.data_error(
                    f"with the loops around it, it passes {_NEST_FACTOR} times {the_limit('loop_iterations')}"
                )
            _nest_iterations.set(in_nest + 1)
            yielded = run_body(state)
            conditions, state, iterations = yielded[:1], yielded[1:], iterations + 1
        return state


@register("conditional_block", "conditional_block_infer")
class ConditionalBlock(BlockOp):
    """Runs its body if Cond holds or, without `is_scalar_condition`, if no tensor in Input is empty."""

    condition = fields.input_list("Cond", required=False)
    operands = fields.input_list("Input", required=False, kind=None)
    is_scalar_condition = fields.flag(True)
    run_if = fields.flag(True)
    """lite's own: false makes the op an else branch."""

    @classmethod
    def condition_slot(cls, attrs: Mapping[str, Any]) -> str:
        return "Cond" if attrs.get("is_scalar_condition", True) else "Input"

    def control(self, conditions: list[Value], state: list[Value], run_body: RunBody) -> list[Value]:
        if self.is_scalar_condition:
            holds = _is_true(self, conditions)
        else:
            holds = all(data_of(value).size for value in conditions)
        return run_body(state) if holds == self.run_if else state
