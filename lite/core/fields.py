"""How an op class declares its variables and attributes.

Each function here is called in a class body. `attach_impl` then gives the instance a value of the annotated type:

    class Hash(Op):
        x = fields.input("X")
        out = fields.output("Out")
        num_hash = fields.integer(1, low=1)

An attribute is named after its field unless `name` says otherwise. With no default it is required.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, cast

from .dtypes import BY_NAME, BY_PADDLE_CODE, DType
from .errors import suggestion
from .tensor import Kind, Tensor


class Slot(NamedTuple):
    """Where an op binds variables. The functions below declare these."""

    name: str
    is_output: bool
    required: bool
    is_list: bool
    kind: Kind | None = Kind.DENSE
    """None takes any kind."""
    decides_shape: bool = False
    """The input's values, and not only its shape, decide the shape of an output."""
    shape_only: bool = False
    """The op never reads the input's data."""


class Attribute(NamedTuple):
    """A setting of an op. It is required unless it has a default, and has its field's name unless given one."""

    name: str | None
    default: Any
    convert: Callable[[Any], Any]
    """Gives the typed value, or raises ValueError with what was expected."""


def input(
    name: str, *, kind: Kind | None = Kind.DENSE, decides_shape: bool = False, shape_only: bool = False
) -> Tensor:
    """An input that must be bound. `kind=None` allows any kind."""
    return cast(Tensor, Slot(name, False, True, False, kind, decides_shape, shape_only))


def optional_input(
    name: str, *, kind: Kind | None = Kind.DENSE, decides_shape: bool = False, shape_only: bool = False
) -> Tensor | None:
    """An input that is None unless it is bound."""
    return cast(Tensor, Slot(name, False, False, False, kind, decides_shape, shape_only))


def input_list(
    name: str, *, kind: Kind | None = Kind.DENSE, required: bool = True, decides_shape: bool = False
) -> list[Tensor]:
    """A slot that takes several inputs."""
    return cast(list[Tensor], Slot(name, False, required, True, kind, decides_shape))


def output(name: str, *, kind: Kind | None = Kind.DENSE) -> Tensor:
    """An output that must be bound."""
    return cast(Tensor, Slot(name, True, True, False, kind))


def optional_output(name: str) -> Tensor | None:
    """An output that is None unless something reads it."""
    return cast(Tensor, Slot(name, True, False, False))


def output_list(name: str, *, kind: Kind | None = Kind.DENSE, required: bool = True) -> list[Tensor]:
    """A slot that takes several outputs."""
    return cast(list[Tensor], Slot(name, True, required, True, kind))


def _whole(low: int | None, high: int | None) -> Callable[[Any], int]:
    least, most = -(2**63) if low is None else low, 2**63 - 1 if high is None else high

    def convert(value: Any) -> int:
        if not (isinstance(value, int) or (isinstance(value, float) and value.is_integer())):
            raise ValueError("a whole number")
        if not least <= value <= most:
            raise ValueError(f"at least {least}" if value < least else f"at most {most}")
        return int(value)

    return convert


def _real(value: Any) -> float:
    if not isinstance(value, float) and not (isinstance(value, int) and value.bit_length() < 1023):
        raise ValueError("a number")
    return float(value)


def _flag(value: Any) -> bool:
    if not isinstance(value, int | float) or value not in (0, 1):
        raise ValueError("true or false")
    return bool(value)


def _text(choices: Collection[str]) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError("text")
        if choices and value not in choices:
            raise ValueError(f"a known choice{suggestion(value, choices)}")
        return value

    return convert


def _each(convert: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    """Paddle changed some attributes from one value to a list between versions, so one value counts as a list."""
    return lambda values: tuple(map(convert, values if isinstance(values, list | tuple) else [values]))


def _optional_dtype(value: Any) -> DType | None:
    if value == -1:
        return None
    table: dict[Any, DType] = BY_NAME if isinstance(value, str) else BY_PADDLE_CODE
    if not isinstance(value, str | int | float) or value not in table:
        raise ValueError(f"one of {', '.join(BY_NAME)}, or Paddle's number for it")
    return table[value]


def _dtype(value: Any) -> DType:
    found = _optional_dtype(value)
    if found is None:
        raise ValueError("a dtype")
    return found


def integer(
    default: int | None = None, *, name: str | None = None, low: int | None = None, high: int | None = None
) -> int:
    """A whole number, from `low` to `high` where those are given."""
    return cast(int, Attribute(name, default, _whole(low, high)))


def real(default: float | None = None, *, name: str | None = None) -> float:
    """A floating-point attribute."""
    return cast(float, Attribute(name, default, _real))


def flag(default: bool | None = None, *, name: str | None = None) -> bool:
    """True or false, which files may also give as 1 or 0."""
    return cast(bool, Attribute(name, default, _flag))


def text(default: str | None = None, choices: Collection[str] = (), *, name: str | None = None) -> str:
    """A text, which must be one of `choices` if there are any."""
    return cast(str, Attribute(name, default, _text(choices)))


def integers(
    default: tuple[int, ...] | None = None, *, name: str | None = None, low: int | None = None, high: int | None = None
) -> tuple[int, ...]:
    """A list of whole numbers, each from `low` to `high` where those are given."""
    return cast(tuple[int, ...], Attribute(name, default, _each(_whole(low, high))))


def reals(default: tuple[float, ...] | None = None, *, name: str | None = None) -> tuple[float, ...]:
    """A list of floating-point numbers."""
    return cast(tuple[float, ...], Attribute(name, default, _each(_real)))


def texts(default: tuple[str, ...] | None = None, *, name: str | None = None) -> tuple[str, ...]:
    """A list of texts."""
    return cast(tuple[str, ...], Attribute(name, default, _each(_text(()))))


def numbers(default: tuple[float, ...] | None = None, *, name: str | None = None) -> tuple[float, ...]:
    """Like `reals`, but whole numbers stay exact."""
    whole = _whole(None, None)
    convert = _each(lambda value: whole(value) if isinstance(value, int) else _real(value))
    return cast(tuple[float, ...], Attribute(name, default, convert))


def dtype(default: str | None = None, *, name: str | None = None) -> DType:
    """An element type, given by NumPy's name or Paddle's number."""
    return cast(DType, Attribute(name, default, _dtype))


def optional_dtype(*, name: str | None = None) -> DType | None:
    """None when the attribute is absent or -1."""
    return cast(DType, Attribute(name, -1, _optional_dtype))
