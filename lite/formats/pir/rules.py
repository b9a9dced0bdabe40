"""The form of a table entry: how a PIR op's operands, results and attributes map to those of one classic op."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from .builder import Call, Operand, Variable
from .syntax import Type

UNUSED = "-"
"""In place of a slot: an operand or result that only training needs."""


class Argument(NamedTuple):
    """An operand that classic programs hold as an attribute when it is constant, and in a slot otherwise."""

    attribute: str
    is_list: bool
    whole_slot: str
    parts_slot: str

    def place(self, call: Call, operand: Variable | list[Variable], inputs: dict[str, Operand]) -> None:
        values = constants_of(operand)
        if values is None and isinstance(operand, list) and not (self.parts_slot and all(map(_is_single, operand))):
            operand = _joined(call, operand)
        if values is not None:
            if not self.is_list and len(values) != 1:
                raise call.error(f"{self.attribute} must be one number, but is {len(values)}")
            call.attrs[self.attribute] = values if self.is_list else values[0]
        elif isinstance(operand, Variable) and self.whole_slot:
            inputs[self.whole_slot] = operand
        elif self.parts_slot:
            inputs[self.parts_slot] = operand if isinstance(operand, list) else _elements(call, operand)
        else:
            raise call.unsupported(f"{self.attribute} is supported only as a constant, but is computed by the model")


def number(attribute: str, slot: str = "") -> Argument:
    return Argument(attribute, False, slot, "")


def numbers(attribute: str, whole_slot: str = "", parts_slot: str = "") -> Argument:
    """`whole_slot` takes one tensor with all the numbers, and `parts_slot` a tensor for each."""
    return Argument(attribute, True, whole_slot, parts_slot)


def constants_of(operand: Variable | list[Variable]) -> list[Any] | None:
    values = []
    for variable in operand if isinstance(operand, list) else [operand]:
        if variable.constant is None:
            return None
        values += variable.constant.ravel().tolist()
    return values


def _is_single(variable: Variable) -> bool:
    return variable.type.shape in ((), (1,))


def _joined(call: Call, parts: list[Variable]) -> Variable:
    """All their numbers as one vector."""
    sizes = [math.prod(part.type.shape) if min(part.type.shape, default=0) >= 0 else -1 for part in parts]
    vectors = [call.builder.compute("reshape2", {"X": part}, shape=[-1]) for part in parts]
    return call.builder.compute("concat", {"X": vectors})._replace(
        type=Type(shape=(-1 if -1 in sizes else sum(sizes),))
    )


def _elements(call: Call, vector: Variable) -> list[Variable]:
    shape = vector.type.shape
    if _is_single(vector):
        return [vector]
    if len(shape) != 1 or not 0 < shape[0] <= 1024:
        raise call.unsupported(f"it needs a list of numbers of a fixed length, but gets one of shape {list(shape)}")
    parts = [call.builder.new_variable("split") for _ in range(shape[0])]
    call.builder.emit("split", {"X": vector}, {"Out": parts}, {"num": len(parts)})
    return parts


class Rule:
    """Attributes that the rule does not mention keep their names, so the classic op refuses those that it lacks."""

    def __init__(
        self,
        op_type: str,
        *operands: str | Argument,
        results: str = "Out",
        rename: Mapping[str, str] | None = None,
        drop: str = "",
        neutral: Mapping[str, Any] | None = None,
        add: Mapping[str, Any] | None = None,
    ) -> None:
        """`drop` names attributes that cannot matter, and `neutral` those that do not at the value given."""
        self.op_type, self.operands, self.results = op_type, operands, results.split()
        self._rename, self._drop, self._neutral, self._add = rename or {}, drop.split(), neutral or {}, add or {}

    def __call__(self, call: Call) -> None:
        if len(call.operation.operands) > len(self.operands):
            raise call.error(f"it has {len(call.operation.operands)} operands, but takes {len(self.operands)}")
        call.attrs = {
            self._rename.get(name, name): value
            for name, value in call.attrs.items()
            if name not in self._drop and (name not in self._neutral or value != self._neutral[name])
        }
        inputs: dict[str, Operand] = {}
        for index, role in enumerate(self.operands):
            if role == UNUSED or (operand := call.operand(index)) is None:
                continue
            if isinstance(role, Argument):
                role.place(call, operand, inputs)
            else:
                inputs[role] = operand
        declared = zip(self.results, call.operation.results)
        outputs = {
            slot: call.result(index) for index, (slot, value) in enumerate(declared) if slot != UNUSED and value.id
        }
        call.builder.emit(self.op_type, inputs, outputs, {**self._add, **call.attrs})
