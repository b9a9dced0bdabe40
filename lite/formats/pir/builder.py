"""The state of a translation: what each PIR value has become, and the ops made so far."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from ...core import Array, ModelError, OpDesc, Tensor, UnsupportedOpError
from ...core.limits import limits, the_limit
from ..paddle_versions import reproduce_faults, translate
from .syntax import UNKNOWN, Block, Operation, Type, Value

T = TypeVar("T")

# Any number of ops may refer to one long list, so a small file could stand for a huge program.
_ENTRIES_PER_OP = 32


class Variable(NamedTuple):
    name: str
    type: Type
    constant: Array | None = None
    """Its value, if that is known and never changes. It becomes an attribute or a weight where it is used."""


Operand: TypeAlias = Variable | list[Variable] | None
Slots: TypeAlias = Mapping[str, Operand]


class Builder:
    def __init__(
        self,
        where: str,
        version: int,
        translations: Mapping[str, Callable[[Call], None]],
        overwritten: Mapping[int, int],
    ) -> None:
        self.where = where
        self._version = version
        self._translations = translations
        self.overwritten = overwritten
        """For each value's id, how many ops write to it in place."""
        self.values: dict[int, Variable | list[Variable]] = {}
        self.ops: list[OpDesc] = []
        self.weights: dict[str, Tensor] = {}
        self.made: list[str] = []
        """The names of the variables made so far."""
        self.targets: dict[str, Variable] = {}
        """The variables that the current block has written to in place."""
        self._entries = 0

    def new_variable(self, hint: str, type: Type = UNKNOWN, constant: Array | None = None) -> Variable:
        self.made.append(f"{hint}%{len(self.made)}")
        return Variable(self.made[-1], type, constant)

    def constant(self, array: Array) -> Variable:
        return self.new_variable("constant", Type(array.dtype, array.shape), array)

    def names(self, operand: Operand) -> list[str]:
        variables = [operand] if isinstance(operand, Variable) else operand or []
        for variable in variables:
            if variable.constant is not None and variable.name not in self.weights:
                self.weights[variable.name] = Tensor.weight(variable.name, variable.constant)
        return [variable.name for variable in variables]

    def emit(self, op_type: str, inputs: Slots, outputs: Slots, attrs: Mapping[str, Any] | None = None) -> OpDesc:
        bound = [{slot: self.names(operand) for slot, operand in slots.items()} for slots in (inputs, outputs)]
        desc = translate(OpDesc(op_type, bound[0], bound[1], attrs), self._version)
        lists = (*desc.inputs.values(), *desc.outputs.values(), *desc.attrs.values())
        self._entries += sum([len(each) for each in lists if isinstance(each, list)])
        if self._entries > _ENTRIES_PER_OP * limits.ops:
            raise ModelError(
                f"{self.where}: its ops have more operands than {_ENTRIES_PER_OP} times {the_limit('ops')}"
            )
        self.ops.append(reproduce_faults(desc, self._version))
        return self.ops[-1]

    def compute(self, op_type: str, inputs: Slots, /, **attrs: Any) -> Variable:
        """Adds an op whose one output is Out, as a step towards a result."""
        out = self.new_variable(op_type)
        self.emit(op_type, inputs, {"Out": out}, attrs)
        return out

    def translate(self, block: Block) -> None:
        for operation in block.operations:
            self._translations[operation.name](Call(self, operation))


class Call:
    """One operation while it is translated, with checked access to its parts."""

    def __init__(self, builder: Builder, operation: Operation) -> None:
        self.builder = builder
        self.operation = operation
        self.attrs = dict(operation.attrs)
        """Those that are not yet accounted for."""
        self.target: Variable | None = None
        """The operand that the first result overwrites, if the op works in place."""

    def __str__(self) -> str:
        result = "".join(f" (giving value {result.id})" for result in self.operation.results[:1])
        return f"{self.builder.where}: {self.operation.name}{result}"

    def error(self, message: str) -> ModelError:
        return ModelError(f"{self}: {message}")

    def unsupported(self, message: str) -> UnsupportedOpError:
        return UnsupportedOpError(f"{self}: {message}")

    def take(self, name: str, kind: type[T], default: T | None = None) -> T:
        """Removes an attribute from `attrs`, and gives its value."""
        value = self.attrs.pop(name, default)
        if not isinstance(value, kind):
            raise self.error(f"attribute {name} must be of type {kind.__name__}, but is {reprlib.repr(value)}")
        return value

    def finish(self, *meaningless: str) -> None:
        """Refuses the attributes that are left, for a translation that does not hand them on to an op."""
        if unknown := sorted(self.attrs.keys() - meaningless):
            raise self.unsupported(f"unknown attribute {unknown[0]!r}")

    def operand(self, index: int) -> Operand:
        """None if it is left out."""
        ids = self.operation.operands
        if index >= len(ids) or not ids[index]:
            return None
        if ids[index] not in self.builder.values:
            raise self.error(f"it reads value {ids[index]}, which no earlier op gives, or which only training computes")
        return self.builder.values[ids[index]]

    def tensor(self, index: int) -> Variable:
        operand = self.operand(index)
        if not isinstance(operand, Variable):
            raise self.error(f"operand {index} must be a tensor")
        return operand

    def tensors(self, index: int) -> list[Variable]:
        operand = self.operand(index)
        if not isinstance(operand, list):
            raise self.error(f"operand {index} must be a list of tensors")
        return operand

    def all_operands(self, start: int = 0) -> list[Variable]:
        return [self.tensor(index) for index in range(start, len(self.operation.operands))]

    def declared(self, index: int = 0) -> Value:
        if index >= len(self.operation.results):
            raise self.error(f"result {index} is missing")
        return self.operation.results[index]

    def bind(self, operand: Variable | list[Variable], index: int = 0) -> None:
        """Makes a result stand for variables that exist already."""
        self.builder.values[self.declared(index).id] = operand

    def bind_all(self, variables: Sequence[Variable]) -> None:
        if len(variables) != len(self.operation.results):
            raise self.error(f"it has {len(self.operation.results)} results for {len(variables)} values")
        for index, variable in enumerate(variables):
            self.bind(variable, index)

    def result(self, index: int = 0) -> Variable | list[Variable]:
        """The variable, or the list of them, to which a result is to be written."""
        declared, name = self.declared(index).type, self.operation.name
        made: Variable | list[Variable]
        if declared.items is not None:
            made = [self.builder.new_variable(name, item) for item in declared.items]
        elif index == 0 and self.target:
            made = self.builder.targets[self.target.name] = Variable(self.target.name, declared)
        else:
            made = self.builder.new_variable(name, declared)
        self.bind(made, index)
        return made

    def emit(self, op_type: str, inputs: Slots, output: str = "Out", /, **attrs: Any) -> None:
        """Adds the op that writes the first result. It gets the attributes that are left, and refuses unknown ones."""
        self.builder.emit(op_type, inputs, {output: self.result()}, self.attrs | attrs)
