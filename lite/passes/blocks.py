"""Renaming and rewriting inside the bodies of control-flow ops. lite/core/block.py describes their forms."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from ..core import Body, InputSpec, ModelError, Op, OpDesc, Program, Tensor
from ..core.block import BlockOp
from ..core.registry import op_class_of

if TYPE_CHECKING:
    from .graph import Graph
    from .prepare import Latest, Renamer

# Each round samples a whole body, and may rule out only one argument. After these, none is sampled.
_MAX_ROUNDS = 8


def _written(ops: Sequence[OpDesc]) -> Iterator[str]:
    """The variables that a body's ops write where the ops around it could see."""
    for desc in ops:
        if desc.body is not None and desc.body.yields is None:
            yield from _written(desc.body.ops)
        else:
            unused = op_class_of(desc.type).unused_outputs
            yield from (name for slot, names in desc.outputs.items() if slot not in unused for name in names)


def _made_explicit(desc: OpDesc, body: Body, op_class: type[BlockOp], existing: Collection[str]) -> OpDesc:
    """The state is the outer variables that the body writes, and they keep their names in every role."""
    written, slot = dict.fromkeys(_written(body.ops)), op_class.condition_slot(desc.attrs)
    initial = [name for name in written if name in existing]
    listed = set(desc.outputs.get("Out", ()))
    state = initial + [name for name in written if name not in existing and name in listed]
    conditions = desc.inputs.get(slot, [])
    yields = (conditions if op_class.is_loop else []) + state
    # Paddle lists what a body reads in a slot of its own, but the body itself is the better witness.
    inputs = {name: bound for name, bound in desc.inputs.items() if name not in ("X", "Input", "Cond")}
    inputs |= {slot: conditions, "Initial": initial}
    return OpDesc(desc.type, inputs, desc.outputs | {"Out": state}, desc.attrs, Body(body.ops, state, yields))


def with_body(desc: OpDesc, body: Body) -> OpDesc:
    """An op like `desc` that holds this body, which is in single-assignment form, and captures what that reads."""
    own = {*body.arguments, *(name for each in body.ops for name in each.output_names())}
    read = dict.fromkeys([*(name for each in body.ops for name in each.input_names()), *(body.yields or ())])
    captured = [name for name in read if name not in own]
    return OpDesc(desc.type, desc.inputs | {"Captured": captured}, desc.outputs, desc.attrs, body)


def rename_block(renamer: Renamer, desc: OpDesc, body: Body, latest: Latest) -> OpDesc:
    """Like `Renamer.op`, for an op with a body."""
    op_class = op_class_of(desc.type)
    if not issubclass(op_class, BlockOp):
        raise ModelError(f"{desc.type} holds ops of its own, but is not a control-flow op")
    if body.yields is None:
        desc = _made_explicit(desc, body, op_class, latest)
        body = desc.body or body
    inner = ChainMap({}, latest)
    arguments = [renamer.written(name, inner) for name in body.arguments]
    ops = renamer.ops(body.ops, inner)
    yields = [inner.get(name, name) for name in body.yields or ()]
    renamer.unwritten += [(desc, "yields", name) for name in body.yields or () if name not in inner]
    return with_body(renamer.op(desc, latest), Body(ops, arguments, yields))


def _spec(name: str, like: Tensor, is_sampled: bool) -> InputSpec:
    return InputSpec(name, like.dtype, like.shape if is_sampled else None, len(like.lod), like.kind)


def _graph_of_body(outer: Graph, op: BlockOp, yields: list[str]) -> Graph:
    """Rewrites rely on sampled ranks, so an argument of a loop is sampled only if the body keeps its rank."""
    captured = [_spec(each.name, each, outer.is_sampled(each)) for each in op.captured if not each.is_weight]
    starts = {argument.name: start for argument, start in zip(op.arguments, op.initial) if outer.is_sampled(start)}
    ends = {argument.name: end.name for argument, end in zip(op.arguments, op.yields[1:])} if op.is_loop else {}
    rounds = 0
    while True:
        arguments = [_spec(each.name, starts.get(each.name, each), each.name in starts) for each in op.arguments]
        # The graph lets go of weights that it no longer reads, so it gets tensors of its own.
        weights = {each.name: Tensor.weight(each.name, each.value()) for each in op.captured if each.is_weight}
        program = Program(captured + arguments, [(name, name) for name in yields], [o.desc for o in op.body], weights)
        graph = outer.inner(program)
        unsteady = {name for name in starts if name in ends and not graph.is_sampled_like(ends[name], starts[name])}
        if not unsteady:
            return graph
        rounds += 1
        starts = {name: start for name, start in starts.items() if name not in unsteady and rounds < _MAX_ROUNDS}


def _live_state(graph: Graph, op: BlockOp) -> list[int]:
    """The positions in the state whose values matter, after the op or to the body."""
    ends = op.yields[op.is_loop :]
    live = {position for position, result in enumerate(op.results) if graph.use_count(result)}
    positions = {argument: position for position, argument in enumerate(op.arguments)}
    writers = {out: each for each in op.body for out in each.outputs}
    needed: set[Op] = set()
    pending = [*op.yields[: op.is_loop], *(ends[position] for position in live)]
    while pending:
        tensor = pending.pop()
        if (position := positions.get(tensor)) is not None and position not in live:
            live.add(position)
            pending.append(ends[position])
        elif (writer := writers.get(tensor)) is not None and writer not in needed:
            needed.add(writer)
            pending += writer.inputs
    return sorted(live)


def rewrite_body(graph: Graph, op: Op, optimize: Callable[[Graph], Program]) -> None:
    """Drops the part of an op's state that nothing needs, and optimises its body as a graph."""
    assert isinstance(op, BlockOp)
    live = _live_state(graph, op)

    def kept(tensors: Sequence[Tensor]) -> list[str]:
        return [tensors[position].name for position in live if position < len(tensors)]

    yields = [tensor.name for tensor in op.yields[: op.is_loop]] + kept(op.yields[op.is_loop :])
    program = optimize(_graph_of_body(graph, op, yields))
    graph.adopt(program.weights.values())
    inputs = op.desc.inputs | {"Initial": kept(op.initial)}
    body = Body(program.ops, kept(op.arguments), [variable for _, variable in program.outputs])
    graph.replace(op, with_body(OpDesc(op.type, inputs, {"Out": kept(op.results)}, op.desc.attrs), body))
