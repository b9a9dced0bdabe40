"""Nested name spaces for variables."""

from __future__ import annotations

from collections.abc import Iterable

from .tensor import Kind, Tensor
from .values import Value


class Scope:
    """Variables by name. Weights live in a root scope, activations in a child, a sub-block's in a grandchild."""

    def __init__(self, parent: Scope | None = None, tensors: Iterable[Tensor] = ()) -> None:
        self.parent = parent
        self.local = {tensor.name: tensor for tensor in tensors}

    def new_child(self) -> Scope:
        """An empty scope that also sees this one's variables."""
        return Scope(self)

    def find(self, name: str) -> Tensor | None:
        """The variable of that name here or in an enclosing scope."""
        tensor = self.local.get(name)
        if tensor is None and self.parent is not None:
            return self.parent.find(name)
        return tensor

    def names(self) -> set[str]:
        """All that `find` knows."""
        return {*self.local, *(self.parent.names() if self.parent else ())}

    def var(self, name: str, kind: Kind = Kind.DENSE) -> Tensor:
        """The variable of that name, created here if no scope has it."""
        return self.find(name) or self.local.setdefault(name, Tensor(name, kind))

    def set(self, name: str, value: Value) -> Tensor:
        """Gives a variable of this scope a value. It hides any of the same name further out."""
        tensor = self.local.setdefault(name, Tensor(name))
        tensor.assign(value)
        return tensor
