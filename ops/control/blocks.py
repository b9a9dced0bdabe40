"""Ops that hold a body. lite/core/block.py describes how."""

from collections.abc import Mapping
from typing import Any

from lite.core import Op, Value, dtypes, fields, register
from lite.core.block import BlockOp, RunBody
from lite.core.limits import limits, the_limit
from lite.core.values import data_of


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
        iterations = 0
        while _is_true(self, conditions):
            if iterations >= limits.loop_iterations:
                raise self.data_error(f"its condition still holds at {the_limit('loop_iterations')}")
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
