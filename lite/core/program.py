"""A model as readers deliver it, whatever its file format."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .dtypes import DType
from .scope import Scope
from .tensor import Kind, Tensor
from .values import LoD, Shape

Slots = Mapping[str, str | Sequence[str]]


def _as_lists(slots: Slots | None) -> dict[str, list[str]]:
    return {slot: [names] if isinstance(names, str) else list(names) for slot, names in (slots or {}).items() if names}


class Body(NamedTuple):
    """The ops that a control-flow op holds. block.py describes the two forms: with `yields`, and without."""

    ops: Sequence[OpDesc]
    arguments: Sequence[str] = ()
    yields: Sequence[str] | None = None


class OpDesc:
    """One op as data: its type, the variables in each of its slots, and its attributes."""

    __slots__ = ("attrs", "body", "inputs", "outputs", "type")

    def __init__(
        self,
        type: str,
        inputs: Slots | None = None,
        outputs: Slots | None = None,
        attrs: Mapping[str, Any] | None = None,
        body: Body | None = None,
    ) -> None:
        self.type = type
        self.inputs = _as_lists(inputs)
        self.outputs = _as_lists(outputs)
        self.attrs = dict(attrs or {})
        self.body = body

    def reading(self, old: str, new: str) -> OpDesc:
        """A single-assignment op like this one, that reads the variable `new` wherever this reads `old`."""

        def renamed(names: Sequence[str]) -> list[str]:
            return [new if name == old else name for name in names]

        body = self.body
        if body is not None:
            body = Body([desc.reading(old, new) for desc in body.ops], body.arguments, renamed(body.yields or ()))
        inputs = {slot: renamed(names) for slot, names in self.inputs.items()}
        return OpDesc(self.type, inputs, self.outputs, self.attrs, body)

    def input_names(self) -> list[str]:
        """The variables that it reads, slot by slot."""
        return [name for names in self.inputs.values() for name in names]

    def output_names(self) -> list[str]:
        """The variables that it writes, slot by slot."""
        return [name for names in self.outputs.values() for name in names]

    def __repr__(self) -> str:
        return f"OpDesc({self.type!r}, {self.inputs}, {self.outputs}, {self.attrs})"


def with_bodies(ops: Iterable[OpDesc]) -> Iterator[OpDesc]:
    """Each op, followed by those that it holds."""
    for desc in ops:
        yield desc
        if desc.body is not None:
            yield from with_bodies(desc.body.ops)


class InputSpec(NamedTuple):
    """What a model declares about an input."""

    name: str
    dtype: DType
    shape: Shape | None = None
    """Its rank binds; its sizes are hints, and -1 where the model gives none. None allows any rank."""
    lod_level: int = 0
    kind: Kind = Kind.DENSE

    def sample_shape(self) -> Shape | None:
        """A shape that the model is likely to take: a batch of one, and sizes that survive repeated halving."""
        if self.shape is None:
            return None
        first, free = 8 if self.lod_level else 1, 256 if len(self.shape) == 4 else 32
        return tuple(size if size >= 0 else free if axis else first for axis, size in enumerate(self.shape))

    def sample_lod(self, shape: Shape) -> LoD:
        """All rows as one sequence."""
        return ((0, 1),) * (self.lod_level - 1) + ((0, shape[0]),) if self.lod_level and shape else ()


class Program(NamedTuple):
    """A model as data: its inputs, its outputs, its ops in the order of execution, and its weights."""

    inputs: list[InputSpec]
    outputs: list[tuple[str, str]]
    """For each fetch column, the name that users see and the variable that holds it."""
    ops: list[OpDesc]
    weights: dict[str, Tensor]
    kinds: Mapping[str, Kind] = {}
    """Variables that the file declares to be other than dense."""
    is_optimized: bool = False
    """The rewrites have been applied already."""
    finish_reading: Callable[[], None] | None = None
    """Set while weights are still in an open file. It reads those that are not packed by then, and closes it."""
    format: str = ""
    """The name of the file format that it was read from."""

    def new_scope(self) -> Scope:
        """A fresh scope for activations, under one that holds the weights."""
        scope = Scope(tensors=self.weights.values()).new_child()
        for name, kind in self.kinds.items():
            scope.var(name, kind)
        for spec in self.inputs:
            scope.var(spec.name, spec.kind)
        return scope
