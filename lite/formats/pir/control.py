"""Loops, branches and tensor arrays. lite/core/block.py describes the explicit bodies that these become."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core import Body, OpDesc
from .builder import Builder, Call, Variable
from .rules import Rule, numbers
from .syntax import Block, Operation

_STARTS = numbers("starts", "StartsTensor", "StartsTensorList")
_ENDS = numbers("ends", "EndsTensor", "EndsTensorList")
_TO_THE_END = 2**31 - 1


class _Translated(NamedTuple):
    ops: list[OpDesc]
    arguments: list[Variable]
    yields: list[Variable]
    overwritten: list[Variable]
    """The variables from outside that it changes in place. They join the op's state, so that the change is seen."""


def _passed(call: Call, start: int = 0) -> list[Variable]:
    """The operands. One that is left out stands for a Python variable that has no value on this path."""
    return [
        call.tensor(index) if value else call.builder.constant(np.zeros(0, np.float32))
        for index, value in list(enumerate(call.operation.operands))[start:]
    ]


def _translate(builder: Builder, block: Block) -> _Translated:
    outer_ops, outer_targets, first = builder.ops, builder.targets, len(builder.made)
    builder.ops, builder.targets = [], {}
    arguments = [builder.new_variable("argument", argument.type) for argument in block.arguments]
    builder.values.update(zip((argument.id for argument in block.arguments), arguments))
    operations: list[Operation] = list(block.operations)
    last = operations.pop() if operations and operations[-1].name == "cf.yield" else None
    builder.translate(Block([], operations))
    yields = _passed(Call(builder, last)) if last else []
    own = set(builder.made[first:])
    overwritten = {name: variable for name, variable in builder.targets.items() if name not in own}
    outer_targets |= overwritten
    ops, builder.ops, builder.targets = builder.ops, outer_ops, outer_targets
    return _Translated(ops, arguments, yields, list(overwritten.values()))


def _bodies(call: Call, count: int) -> list[_Translated]:
    if len(call.operation.blocks) != count:
        raise call.error(f"it needs {count} blocks, but has {len(call.operation.blocks)}")
    call.finish("backward_function_id", "fake_false_branch")
    return [_translate(call.builder, block) for block in call.operation.blocks]


def _new_results(call: Call, hint: str) -> list[Variable]:
    return [call.builder.new_variable(hint, result.type) for result in call.operation.results]


def _while(call: Call) -> None:
    builder, condition, initial = call.builder, call.tensor(0), _passed(call, 1)
    ((ops, arguments, yields, shared),) = _bodies(call, 1)
    results = _new_results(call, "while")
    if not len(initial) == len(arguments) == len(yields) - 1 == len(results):
        raise call.error("its operands, its block's arguments and yields, and its results do not pair up")
    desc = builder.emit("while", {"Condition": condition, "Initial": initial + shared}, {"Out": results + shared})
    desc.body = Body(ops, builder.names(arguments + shared), builder.names(yields + shared))
    call.bind_all(results)


def _if(call: Call) -> None:
    builder, results = call.builder, list[Variable]()
    # The first branch could overwrite the condition before the second reads it.
    condition = builder.compute("assign", {"X": call.tensor(0)})
    for run_if, (ops, _, yields, shared) in zip((True, False), _bodies(call, 2)):
        initial, results = results, _new_results(call, "if")
        if len(yields) != len(results):
            raise call.error(f"it has {len(results)} results, but a branch yields {len(yields)} values")
        inputs = {"Cond": [condition], "Initial": shared + initial}
        desc = builder.emit("conditional_block", inputs, {"Out": shared + results}, {"run_if": run_if})
        desc.body = Body(ops, builder.names(shared), builder.names(shared + yields))
    call.bind_all(results)


def _pylayer(call: Call) -> None:
    """A layer with a gradient of its own, such as a recomputed one. Its block is the forward pass."""
    (body,) = _bodies(call, 1)
    call.builder.ops += body.ops
    call.bind_all(body.yields)


def _select_input(call: Call) -> None:
    """Programs that Paddle converted from protobuf have this after their branches."""
    call.emit("select_input", {"Mask": call.tensor(0), "X": _passed(call, 1)})


def _misplaced_yield(call: Call) -> None:
    raise call.error("it must be the last op of a loop or a branch")


def _element_of_array(call: Call) -> None:
    start = call.tensor(1)
    end = call.builder.compute("scale", {"X": start}, bias=1)
    call.emit("slice", {"Input": call.tensor(0), "StartsTensor": start, "EndsTensor": end}, axes=[0], decrease_axis=[0])


def _pop(call: Call) -> None:
    index, array = call.take("index", int), {"Input": call.tensor(0)}
    if index not in (0, -1):
        raise call.unsupported(f"only the first and the last element can be popped, not element {index}")
    attrs = {"axes": [0], "starts": [index], "ends": [index + 1], "decrease_axis": [0]}
    call.builder.emit("slice", array, {"Out": call.result(1)}, attrs)
    call.emit("slice", array, axes=[0], starts=[index + 1], ends=[index or _TO_THE_END])


CONTROL: dict[str, Callable[[Call], None]] = {
    "cf.yield": _misplaced_yield,
    "if": _if,
    "pylayer": _pylayer,
    "select_input": _select_input,
    "while": _while,
    "array_length": Rule("lod_array_length", "X"),
    "array_pop": _pop,
    "array_read": Rule("read_from_array", "X", "I"),
    "array_to_tensor": Rule("tensor_array_to_tensor", "X", results="Out OutIndex"),
    "array_write": Rule("write_to_array", "Array", "X", "I"),
    "assign_array": Rule("assign", "X"),
    "create_array": Rule("create_array"),
    "slice_array": Rule("slice", "Input", _STARTS, _ENDS, add={"axes": [0]}),
    "slice_array_dense": _element_of_array,
}
