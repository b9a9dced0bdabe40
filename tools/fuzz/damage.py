"""Mutations that know an encoding, but not what a model means: of bytes, of JSON-like trees and of protobuf."""

import copy
import math
from collections.abc import Iterator
from random import Random
from typing import Any

_EDGES = (127, 255, 256, 1000, 2**15, 2**16, 2**24, 2**30, 2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**62, 2**63 - 1)
_REALS = (
    0.0,
    -0.0,
    0.5,
    1.0,
    -1.0,
    2.5,
    1e-3,
    1e-30,
    1e-45,
    100.0,
    1e9,
    -1e9,
    1e30,
    1e300,
    math.inf,
    -math.inf,
    math.nan,
)
_TEXTS = (
    "",
    "x",
    "../x",
    "/x",
    ".",
    "a\0b",
    "é模型",
    "%s%n",
    "x" * 300,
    "\ud800",
    "x#1",
    "feed",
    "NHWC",
    "SAME",
    "int64",
)


def odd_integer(rng: Random, old: int = 0) -> int:
    """Mostly small, since those pass the most checks."""
    roll = rng.random()
    if roll < 0.45:
        return rng.randint(-2, 9)
    if roll < 0.7:
        return rng.choice((old + 1, old - 1, old * 2, old // 2, -old, rng.randint(10, 70)))
    edge = rng.choice(_EDGES)
    return edge if roll < 0.92 else -edge - 1


def odd_like(rng: Random, old: Any) -> Any:
    """Another value of the same type."""
    if isinstance(old, bool):
        return not old
    if isinstance(old, int):
        return odd_integer(rng, old)
    if isinstance(old, float):
        return rng.choice((*_REALS, old * 2, -old, old / 3))
    if isinstance(old, str):
        return rng.choice((*_TEXTS, old[:-1], old.upper()))
    if not isinstance(old, list | tuple):
        return odd_value(rng)
    items, roll = list(old) or [1], rng.random()
    index = rng.randrange(len(items))
    if roll < 0.55:
        items[index] = odd_like(rng, items[index])
    elif roll < 0.75:
        items = [odd_like(rng, items[index])] * len(items)
    elif roll < 0.82:
        rng.shuffle(items)
    else:
        items = rng.choice((items[:index], items[1:], [*items, items[index]], items * 2, items * 20))
    return items


def odd_value(rng: Random) -> Any:
    """A value of any type."""
    plain = odd_like(rng, rng.choice((True, 1, 1.0, "")))
    return rng.choice((plain, plain, plain, [plain], [plain] * 2, [[plain]], [], {}, {"x": plain}, None, 10**400))


def damage_bytes(rng: Random, data: bytes) -> bytes:
    result, roll = bytearray(data or b"\0"), rng.random()
    place, other = rng.randrange(len(result)), rng.randrange(len(result))
    if roll < 0.3:
        result[place] ^= 1 << rng.randrange(8)
    elif roll < 0.45:
        result[place] = rng.choice(b"0123456789-\0\x80\xff")
    elif roll < 0.85:
        # Lengths, sizes and offsets are mostly small, so prefer a place that holds a small number.
        width = rng.choice((4, 4, 8))
        for _ in range(8):
            if 0 < (old := int.from_bytes(result[place : place + 4], "little")) < 64:
                break
            place = rng.randrange(len(result))
        result[place : place + width] = (odd_integer(rng, old) % 256**width).to_bytes(width, "little")
    elif roll < 0.9:
        result[place : place + 16] = result[other : other + rng.choice((0, 16, 16, 40))]
    else:
        del result[place:]
    return bytes(result)


def _places(tree: Any) -> Iterator[tuple[Any, Any]]:
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from _places(tree[key])


def damage_tree(rng: Random, tree: Any) -> None:
    """Changes one place in nested lists and dicts."""
    places, roll = list(_places(tree)), rng.random()
    if not places:
        return
    parent, key = rng.choice(places)
    if roll < 0.55:
        parent, key = rng.choice([(p, k) for p, k in places if isinstance(p[k], int | float)] or places)
        parent[key] = odd_like(rng, parent[key])
    elif roll < 0.65:
        parent[key] = odd_like(rng, copy.deepcopy(parent[key]))
    elif roll < 0.82:
        parent[key] = copy.deepcopy(rng.choice([p[k] for p, k in places if k == key]))
    elif roll < 0.93:
        parent[key] = odd_value(rng)
    else:
        del parent[key]


def _fields(message: Any) -> Iterator[tuple[Any, str, Any]]:
    for field, value in message.ListFields():
        yield message, field.name, value
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _fields(inner)


def damage_message(rng: Random, root: Any) -> None:
    """Changes one field of a protobuf message. Raises ValueError or TypeError if the field cannot hold the result."""
    fields = list(_fields(root))
    message, name, old = rng.choice(fields)
    if hasattr(old, "ListFields") or rng.random() < 0.05:
        message.ClearField(name)
    elif hasattr(old, "add"):
        index = rng.randrange(len(old))
        old.append(old[index]) if rng.random() < 0.5 else old.pop(index)
    else:
        alike = [value for _, other, value in fields if other == name and type(value) is type(old)]
        if hasattr(old, "extend"):
            old[:] = list(rng.choice(alike)) if rng.random() < 0.3 else odd_like(rng, list(old))
        else:
            setattr(message, name, rng.choice(alike) if rng.random() < 0.3 else odd_like(rng, old))
