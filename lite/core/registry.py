"""Op classes by type, and their native kernels.

The op library is imported a family at a time, as types are asked for, so a model pays only for the ops that it uses.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .dtypes import FLOAT32, DType
from .errors import suggestion, unsupported_ops
from .lock import preparing
from .op import Op

if TYPE_CHECKING:
    from ..planner import TapeBuilder

OpT = TypeVar("OpT", bound=Op)
OP_LIBRARY = "lite.ops"
REFERENCE = "reference"


class Kernel(NamedTuple):
    """One way to put an op on a tape."""

    name: str
    emit: Callable[[Any, TapeBuilder], str | None]
    """Adds the op's steps and returns None, or adds nothing and returns why it cannot."""
    dtypes: tuple[DType, ...]
    """Its precision: the dtypes that the op's first input may have. Empty allows any."""
    layout: str
    """The layout that it works in, for `lite plan` to show. The builder converts what it asks for."""
    features: tuple[str, ...]
    """What a target needs beyond its instruction set."""
    arithmetic: str
    """What it multiplies with: "float", or a narrow kind, which the target must have."""
    rules_out: Callable[[Any], str | None] | None
    """Says why the op's attributes and weights exclude it whatever the inputs, if they do. It is asked at load."""


_classes: dict[str, type[Op]] = {}
_kernels: dict[type[Op], dict[str, Kernel]] = {}


def register(*op_types: str) -> Callable[[type[OpT]], type[OpT]]:
    """Class decorator: makes an Op subclass the definition of these op types.

    A user's class takes the place of the library's, whichever of them is imported first.
    """

    def add(op_class: type[OpT]) -> type[OpT]:
        is_custom = not op_class.__module__.startswith(f"{OP_LIBRARY}.")
        for op_type in op_types:
            if is_custom or op_type not in _classes:
                _classes[op_type] = op_class
        return op_class

    return add


def native_kernel(
    name: str,
    *op_classes: type[OpT],
    dtypes: Iterable[DType] = (FLOAT32,),
    layout: str = "any",
    features: Iterable[str] = (),
    arithmetic: str = "float",
    rules_out: Callable[[OpT], str | None] | None = None,
) -> Callable[[Callable[[OpT, TapeBuilder], str | None]], Callable[[OpT, TapeBuilder], str | None]]:
    """Function decorator: adds a kernel to these classes and their subclasses.

    Where a target config lists no order, kernels are tried as they were registered.
    """

    def add(emit: Callable[[OpT, TapeBuilder], str | None]) -> Callable[[OpT, TapeBuilder], str | None]:
        for op_class in op_classes:
            _kernels.setdefault(op_class, {})[name] = Kernel(
                name, emit, tuple(dtypes), layout, tuple(features), arithmetic, rules_out
            )
        return emit

    return add


def kernels_of(op_class: type[Op]) -> dict[str, Kernel]:
    """A class's own kernels come first, and hide those of its bases that have the same names."""
    found: dict[str, Kernel] = {}
    for base in op_class.__mro__:
        for name, kernel in _kernels.get(base, {}).items():
            found.setdefault(name, kernel)
    return found


def import_family(family: str) -> None:
    with preparing:
        importlib.import_module(f"{OP_LIBRARY}.{family}")


def _import_families() -> Iterator[None]:
    for family in importlib.import_module(OP_LIBRARY).families():
        import_family(family)
        yield


def find_op_class(op_type: str) -> type[Op] | None:
    # The lock keeps other threads from seeing a class before its module has registered its kernels.
    with preparing:
        if op_type not in _classes:
            any(op_type in _classes for _ in _import_families())
        return _classes.get(op_type)


def all_op_classes() -> dict[str, type[Op]]:
    with preparing:
        list(_import_families())
        return dict(sorted(_classes.items()))


def require_op_types(op_types: Iterable[str]) -> None:
    """Raises one error that lists every type that lite does not have."""
    wanted = set(op_types)
    if all(map(find_op_class, wanted)):
        return
    missing = sorted(wanted - all_op_classes().keys())
    hint = suggestion(missing[0], _classes) if len(missing) == 1 else ""
    raise unsupported_ops(missing, hint)


def op_class_of(op_type: str) -> type[Op]:
    require_op_types([op_type])
    return _classes[op_type]


def create_op(op_type: str) -> Op:
    """A new op of this type, ready for `attach_impl`."""
    return op_class_of(op_type)(op_type)
