"""Large graphs of many forms. Each function takes a rough count of ops, and gives ops that read x and write y last."""

import numpy as np

from .models import op
from .programs import block, constant

FEEDS = {"x": np.full((1, 4, 2, 2), 0.5, np.float32), "go": np.array([True])}


def _name(index):
    return f"v{index}" if index else "x"


def _chain(count, link):
    """`link(source, result)` gives the ops between two variables."""
    size = len(link("a", "b"))
    ops = [each for index in range(count // size) for each in link(_name(index), _name(index + 1))]
    return [*ops, op("tanh", _name(count // size), "y")]


def _fan(count, branch, join="concat", **attrs):
    names = [_name(index + 1) for index in range(count // len(branch("a", "b")))]
    return [*(each for name in names for each in branch("x", name)), op(join, names, "y", **attrs)]


def _convolution(source, result):
    return [op("conv2d", {"Input": source, "Filter": f"{result}.w"}, {"Output": result})]


def _fusable(source, result):
    scale = op("scale", result, result, scale=0.5, bias=0.1)
    add = op("elementwise_add", {"X": result, "Y": source}, result)
    return [*_convolution(source, result), scale, add, op("relu", result, result)]


def _branch(source, result):
    return [
        op("relu", source, result),
        block("conditional_block", {"Cond": "go"}, [op("tanh", result, result)], [result]),
    ]


def _shifting_loop(count):
    """Each round moves every variable of the state one place on, so each is needed only through the next."""
    starts = [op("relu", "x", _name(index + 1)) for index in range(count // 2)]
    moves = [op("tanh", _name(index), _name(index + 1)) for index in reversed(range(count // 2))]
    body = [*moves, op("logical_not", "go", "go")]
    return [*starts, block("while", {"Condition": "go"}, body), op("tanh", _name(count // 2), "y")]


def _scattered(count):
    """Frees every other buffer, and then asks for many that fit none of the gaps."""
    small = [f"s{index}" for index in range(count // 2)]
    large = [f"l{index}" for index in range(count // 2)]
    ops = [op("tanh", "x", name) for name in small]
    ops += [op("concat", small[::2], "even"), op("concat", ["x"] * 3, "wide"), *(op("tanh", "wide", n) for n in large)]
    return [*ops, op("concat", ["even", *small[1::2], *large], "y")]


TOPOLOGIES = {
    "chain": lambda count: _chain(count, lambda a, b: [op("tanh", a, b)]),
    "one variable": lambda count: [*[op("tanh", "x", "x")] * count, op("tanh", "x", "y")],
    "identities": lambda count: _chain(count, lambda a, b: [op("assign", a, b)]),
    "scales": lambda count: _chain(count, lambda a, b: [op("scale", a, b, bias=1e-3)]),
    "scalar products": lambda count: _chain(count, lambda a, b: [op("elementwise_mul", {"X": a, "Y": "one"}, b)]),
    "fusable blocks": lambda count: _chain(count, _fusable),
    "linear convolutions": lambda count: _chain(count, _convolution),
    "many tapes": lambda count: _chain(count, lambda a, b: [*_convolution(a, b), op("cumsum", b, b)]),
    "branches": lambda count: _chain(count, _branch),
    "nested concats": lambda count: _chain(count, lambda a, b: [op("concat", [a, "x"], b, axis=1)]),
    "convolutions into nested concats": lambda count: _chain(
        count, lambda a, b: [*_convolution("x", b), op("concat", [a, b], b, axis=1)]
    ),
    "fan of ops": lambda count: _fan(count, lambda a, b: [op("tanh", a, b)], axis=1),
    "fan of convolutions": lambda count: _fan(count, _convolution, axis=1),
    "fan of identities": lambda count: _fan(count, lambda a, b: [op("assign", a, b)]),
    "fan of constants": lambda count: _fan(count, lambda a, b: [constant(b, 1)]),
    "fan into a sum": lambda count: _fan(count, _fusable, "sum"),
    "identities in a body": lambda count: [
        *_fan(count // 2, lambda a, b: [op("assign", a, b)])[:-1],
        op("relu", "x", "y"),
        block("conditional_block", {"Cond": "go"}, _fan(count // 2, lambda a, b: [op("tanh", b, f"{b}.t")]), ["y"]),
    ],
    "shifting loop": _shifting_loop,
    "scattered buffers": _scattered,
}


def weights_for(ops):
    identity = np.eye(4, dtype=np.float32)[:, :, None, None]
    return {"one": np.ones(1, np.float32)} | {name: identity for each in ops for name in each.inputs.get("Filter", ())}
