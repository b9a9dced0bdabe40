"""Applies rewrites until none fires. The ones here need only traits; those about particular ops register from ops/."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core import Op, Program
from ..core.registry import OP_LIBRARY
from .graph import Graph

OpT = TypeVar("OpT", bound=Op)

# A phase runs to its end before the next begins.
SIMPLIFY = 0
"""Removes ops, and recognises ops that a model spells out in parts."""
FUSE = 1
"""Folds ops into the convolution or product that feeds them."""
RESTRUCTURE = 2
"""Moves work to where it costs less, now that ops carry their epilogues."""
ANNOTATE = 3
"""Leaves hints for the choice of kernels."""
LOWER = 4
"""Turns quantised float ops into integer ones."""


class Rewrite(NamedTuple):
    apply: Callable[[Graph, Any], bool]
    anchor: type[Op]
    phase: int


_rewrites: list[Rewrite] = []


def rewrites(anchor: type[OpT], phase: int) -> Callable[[Callable[[Graph, OpT], bool]], Callable[[Graph, OpT], bool]]:
    """Function decorator: registers a rewrite that is offered each op of the anchor class, from its phase on.

    The anchor is the last op of a pattern. The rewrite returns whether it changed the graph.
    """

    def add(apply: Callable[[Graph, OpT], bool]) -> Callable[[Graph, OpT], bool]:
        _rewrites.append(Rewrite(apply, anchor, phase))
        return apply

    return add


@rewrites(Op, SIMPLIFY)
def fold_constants(graph: Graph, op: Op) -> bool:
    if not op.is_deterministic or not all(tensor.is_weight for tensor in op.inputs):
        return False
    graph.freeze(op)
    return True


@rewrites(Op, SIMPLIFY)
def remove_identity(graph: Graph, op: Op) -> bool:
    source = op.identity_of()
    return source is not None and graph.forward(op, source)


def _run_phase(graph: Graph, phase: int) -> None:
    by_class: dict[type[Op], list[Rewrite]] = {}
    pending = graph.ops()[::-1]
    while pending:
        op = pending.pop()
        if op not in graph:
            continue
        if type(op) not in by_class:
            by_class[type(op)] = [each for each in _rewrites if each.phase <= phase and isinstance(op, each.anchor)]
        for candidate in by_class[type(op)]:
            if candidate.apply(graph, op):
                pending += reversed(graph.added)
                graph.added.clear()
                break


def _optimize(graph: Graph) -> Program:
    for op in reversed(graph.ops()):
        if op in graph:
            graph.drop_if_unread(op)
    for phase in (SIMPLIFY, FUSE, RESTRUCTURE, ANNOTATE, LOWER):
        _run_phase(graph, phase)
    for op in reversed(graph.ops()):
        if op.desc.body is not None and op in graph:
            from .blocks import rewrite_body

            rewrite_body(graph, op, _optimize)
    return graph.to_program()


def rewrite(program: Program) -> Program:
    importlib.import_module(f"{OP_LIBRARY}.rewrites")
    with np.errstate(all="ignore"):  # folded weights overflow as silently as the ops would have
        return _optimize(Graph(program))
