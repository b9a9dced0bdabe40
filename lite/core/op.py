"""The base of every op, and its lifecycle: attach_impl, check_shape, infer_shape_impl, then a kernel."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .attributes import MEANINGLESS, ONLY_AT_DEFAULT, is_calibration_record
from .dtypes import DType
from .errors import InputError, LiteError, ModelError, ShapeError, UnsupportedOpError, suggestion
from .fields import Attribute, Slot
from .limits import MAX_RANK, limits, shape_fault
from .program import OpDesc
from .scope import Scope
from .tensor import Kind, Tensor
from .values import Array, LoD, Shape, Value, lod_fault

if TYPE_CHECKING:
    from ..planner import TapeBuilder


def _others(given: Collection[str], accepted: Collection[str]) -> str:
    """The end of a message about a missing name, which may be there but mistyped."""
    unknown = [name for name in given if name not in accepted]
    return f"; it has the unknown {', '.join(map(repr, unknown[:4]))}" if unknown else ""


class Op:
    """One node of a graph. A subclass declares its `fields`, and defines `infer_shape_impl` and `reference`."""

    ignored_attrs: ClassVar[Collection[str]] = ()
    """Attributes of this op that mean nothing at inference."""
    fixed_attrs: ClassVar[Mapping[str, Any]] = {}
    """Attributes that are accepted only at the value given."""
    ignored_inputs: ClassVar[Collection[str]] = ()
    """Input slots that only training reads."""
    unused_outputs: ClassVar[Collection[str]] = ()
    """Output slots that only training reads. They are not computed."""
    has_dynamic_shape: ClassVar[bool] = False
    """An output's shape or LoD depends on data, so `reference` describes it before storing it."""
    tally: Tensor | None = None
    """Lets a `has_dynamic_shape` op have C kernels. `infer_shape_impl` then describes the outputs at their largest, and
    this private tensor, in which a kernel says how much of them it used. The tape ends there, and `trim` follows."""
    is_deterministic: ClassVar[bool] = True
    """Equal inputs give equal outputs, so the op may be computed ahead of time."""
    in_place_slots: ClassVar[tuple[str, str] | None] = None
    """An output slot whose array the op changes in place, and the input slot that is bound to its earlier value."""
    measure_names: ClassVar[tuple[str, ...]] = ()
    """The keys of `measures` and `fixed_measures`."""

    body: Sequence[Op] = ()
    """The ops that a control-flow op holds."""

    slots: ClassVar[dict[str, Slot]] = {}
    attributes: ClassVar[dict[str, Attribute]] = {}
    _accepted_attrs: ClassVar[frozenset[str]] = MEANINGLESS
    _accepted_slots: ClassVar[list[set[str]]] = [set(), set()]
    """Of the inputs, then of the outputs."""
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        declared = {
            name: value
            for base in reversed(cls.__mro__)
            if base not in Op.__mro__
            for name, value in vars(base).items()
        }
        slots = [(name, value) for name, value in declared.items() if isinstance(value, Slot)]
        # Required ones first, so that inputs[0] is the main input even where a base class adds optional ones.
        cls.slots = dict(sorted(slots, key=lambda entry: not entry[1].required))
        cls.attributes = {name: value for name, value in declared.items() if isinstance(value, Attribute)}
        cls._accepted_attrs = MEANINGLESS.union(cls.ignored_attrs, cls.attribute_names())
        cls._accepted_slots = [set(cls.ignored_inputs), set(cls.unused_outputs)]
        for slot in cls.slots.values():
            cls._accepted_slots[slot.is_output].add(slot.name)
        cls._defaults = {f: a.convert(a.default) for f, a in cls.attributes.items() if a.default is not None}

    @classmethod
    def attribute_names(cls) -> list[str]:
        """The attributes that the class declares, as model files name them."""
        return [attribute.name or field for field, attribute in cls.attributes.items()]

    def __init__(self, op_type: str) -> None:
        self.type = op_type
        self.desc = OpDesc(op_type)
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.shape_deciding_inputs: list[Tensor] = []
        self.data_inputs: list[Tensor] = []
        """The inputs whose data is read."""
        self._inferred_from: object = None
        self._inferred: list[tuple[Shape, DType, LoD]] = []

    @property
    def name(self) -> str:
        """The node's name, which is that of its first output."""
        return self.outputs[0].name if self.outputs else next(iter(self.desc.output_names()), "")

    def __str__(self) -> str:
        return f"{self.type} (writing {self.name!r})" if self.name else self.type

    # The lifecycle

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        """Binds the op's variables in `scope`, and reads its attributes into their fields."""
        self.desc, self._inferred_from = desc, None
        self.inputs, self.outputs, self.shape_deciding_inputs, self.data_inputs = [], [], [], []
        for field, slot in self.slots.items():
            tensors = self._bind(slot, scope)
            setattr(self, field, tensors if slot.is_list else tensors[0] if tensors else None)
        for field, attribute in self.attributes.items():
            name = attribute.name or field
            is_default = name not in desc.attrs and attribute.default is not None
            setattr(self, field, self._defaults[field] if is_default else self._read(name, attribute))
        self._refuse_the_unknown()

    def check_shape(self) -> None:
        """Raises a LiteError unless what is bound has ranks, sizes, dtypes and LoDs that the op can take."""

    def infer_shape_impl(self) -> None:
        """Describes each output: its shape, dtype and LoD."""
        raise NotImplementedError

    def infer_shape(self) -> None:
        """Calls `infer_shape_impl`, unless nothing that it depends on has changed since the last call."""
        signature = [(tensor.shape, tensor.dtype, tensor.lod) for tensor in self.inputs]
        if signature != self._inferred_from or self.shape_deciding_inputs or self.has_dynamic_shape:
            self._inferred_from = None
            self.infer_shape_afresh()
            self._inferred_from, self._inferred = signature, [(out.shape, out.dtype, out.lod) for out in self.outputs]
        for out, description in zip(self.outputs, self._inferred):
            out.describe(*description)

    def infer_shape_afresh(self) -> bool:
        """Calls `infer_shape_impl`, refuses outputs that are past lite's limits, and says whether any is empty."""
        self.infer_shape_impl()
        any_empty, surely_small = False, min(limits.tensor_bytes, limits.memory_bytes) >> 3
        for out in self.outputs:
            shape = out.shape
            if not (0 < len(shape) <= MAX_RANK and 0 < prod(shape) <= surely_small and min(shape) > 0):
                self._check_limits(out)
                any_empty |= 0 in shape
        return any_empty

    def reference(self) -> None:
        """The NumPy kernel: stores each output. It is the fallback, and the oracle for the C kernels."""
        raise NotImplementedError

    def trim(self, values: dict[str, Value], tally: Array) -> None:
        """Cuts the outputs, which `values` holds by name, down to what a C kernel used.

        Threads share the op, so this reads only its attributes and its tensors' names.
        """
        raise NotImplementedError

    def run(self) -> None:
        """Takes an attached op through the rest of its lifecycle, with the reference kernel."""
        self.check_shape()
        self.infer_shape()
        self.run_reference()

    def run_reference(self) -> None:
        """Calls `reference` with IEEE arithmetic's silence, and reports NumPy's refusals as this op's."""
        try:
            with np.errstate(all="ignore"):
                self.reference()
        except (ValueError, TypeError, IndexError, ArithmeticError, MemoryError) as error:
            raise LiteError(f"{self}: cannot compute from {self.inputs}: {error}") from error

    # Traits

    def identity_of(self) -> Tensor | None:
        """The input that the one output always equals, if there is such an input."""
        return None

    def awaits_data(self) -> bool:
        """Whether, with these inputs, it needs values that are unknown while planning to describe its outputs."""
        return False

    def advise(self, tape: TapeBuilder) -> None:
        """Says where the op would like its inputs to lie, after shapes are inferred and before any step is added."""

    def fixed_measures(self) -> Mapping[str, float]:
        """Those of its measures that no input can change, so that conditions on them are settled at load."""
        return {}

    def measures(self) -> Mapping[str, float]:
        """Figures of the inferred shapes, on which a target config can set conditions."""
        return {}

    # Helpers for checks

    def error(self, message: str) -> ShapeError:
        """An error to raise about the shapes, dtypes or LoDs that reached this op."""
        return ShapeError(f"{self}: {message}")

    def model_error(self, message: str) -> ModelError:
        """An error to raise about the op's own definition, which no input could mend."""
        return ModelError(f"{self}: {message}")

    def data_error(self, message: str) -> InputError:
        """An error to raise about values, such as an index that is out of range."""
        return InputError(f"{self}: {message}")

    def label(self, tensor: Tensor) -> str:
        """A tensor as messages name it: its slot, name, dtype and shape."""
        bound = (*self.desc.inputs.items(), *self.desc.outputs.items())
        return f"{next((slot for slot, names in bound if tensor.name in names), 'tensor')} {tensor!r}"

    def expect_rank(self, tensor: Tensor, *ranks: int) -> None:
        """Raises a ShapeError unless the tensor has one of these ranks."""
        if len(tensor.shape) not in ranks:
            raise self.error(f"{self.label(tensor)} must have rank {' or '.join(map(str, ranks))}, not {tensor.rank}")

    def expect_min_rank(self, tensor: Tensor, rank: int) -> None:
        """Raises a ShapeError if the tensor's rank is lower."""
        if len(tensor.shape) < rank:
            raise self.error(f"{self.label(tensor)} must have rank {rank} or more, not {tensor.rank}")

    def expect_dtype(self, tensor: Tensor | None, *allowed: DType) -> None:
        """Raises a ShapeError unless the tensor is absent or has one of these dtypes."""
        if tensor is not None and tensor.dtype not in allowed:
            raise self.error(f"{self.label(tensor)} must be {' or '.join(map(str, allowed))}, not {tensor.dtype}")

    def expect_shape(self, tensor: Tensor | None, shape: Shape) -> None:
        """Raises a ShapeError unless the tensor is absent or has this shape."""
        if tensor is not None and tensor.shape != shape:
            raise self.error(f"{self.label(tensor)} must have shape {list(shape)}")

    def expect_size(self, tensor: Tensor | None, size: int) -> None:
        """Raises a ShapeError unless the tensor is absent or holds this many values."""
        if tensor is not None and prod(tensor.shape) != size:
            raise self.error(f"{self.label(tensor)} must hold {size} values, not {tensor.size}")

    def expect_lod(self, tensor: Tensor, level: int = -1) -> tuple[int, ...]:
        """The offsets of a LoD level, which must cut the tensor's rows into sequences."""
        if not tensor.lod:
            raise self.error(f"{self.label(tensor)} must have a LoD, but has none; feed it as a LoDTensor")
        if fault := lod_fault((tensor.lod[level],), tensor.shape):
            index = level % len(tensor.lod)
            raise self.error(f"{self.label(tensor)}: {fault.replace('level 0', f'level {index}')}")
        return tensor.lod[level]

    def expect_room(self, *sizes: int) -> None:
        """Call it before making a working array that could be far larger than the inputs and outputs."""
        if fault := shape_fault(tuple(map(int, sizes)), self.inputs[0].dtype.itemsize):
            raise self.error(f"its working array of shape {list(map(int, sizes))} {fault}")

    def axis_of(self, axis: int, rank: int) -> int:
        """An axis counted from the front."""
        if not -rank <= axis < rank:
            raise self.error(f"axis {axis} is out of range for rank {rank}, with inputs {self.inputs}")
        return axis % rank

    # The parts of attach_impl and infer_shape

    def _bind(self, slot: Slot, scope: Scope) -> list[Tensor]:
        role = "output" if slot.is_output else "input"
        names = (self.desc.outputs if slot.is_output else self.desc.inputs).get(slot.name)
        if not names:
            if slot.required:
                given = self.desc.outputs if slot.is_output else self.desc.inputs
                raise self.model_error(
                    f"{role} {slot.name} is missing{_others(given, self._accepted_slots[slot.is_output])}"
                )
            return []
        if len(names) > 1 and not slot.is_list:
            raise self.model_error(f"{role} {slot.name} takes one variable, but has {len(names)}")
        tensors = [scope.var(name, slot.kind or Kind.DENSE) if slot.is_output else scope.find(name) for name in names]
        bound = []
        for name, tensor in zip(names, tensors):
            if tensor is None:
                hint = suggestion(name, scope.names() - set(self.desc.output_names()), lists=False)
                raise self.model_error(
                    f"input {slot.name} is {name!r}, which is no input, weight or earlier output{hint}"
                )
            if slot.kind is not None and tensor.kind is not slot.kind:
                raise self.model_error(
                    f"{role} {slot.name} {name!r} must be of kind {slot.kind.value}, not {tensor.kind.value}"
                )
            bound.append(tensor)
        (self.outputs if slot.is_output else self.inputs).extend(bound)
        if not slot.is_output and not slot.shape_only:
            self.data_inputs += bound
        if slot.decides_shape:
            self.shape_deciding_inputs += bound
        return bound

    def _read(self, name: str, attribute: Attribute) -> Any:
        if name not in self.desc.attrs:
            raise self.model_error(f"attribute {name} is missing{_others(self.desc.attrs, self._accepted_attrs)}")
        value = self.desc.attrs[name]
        try:
            return attribute.convert(value)
        except ValueError as expected:
            raise self.model_error(f"attribute {name} is {reprlib.repr(value)}, but must be {expected}") from None

    def _refuse_the_unknown(self) -> None:
        for name in sorted(self.desc.attrs.keys() - self._accepted_attrs):
            if is_calibration_record(name):
                continue
            value = self.desc.attrs[name]
            fixed = self.fixed_attrs.get(name, ONLY_AT_DEFAULT.get(name))
            if fixed is None:
                raise UnsupportedOpError(
                    f"{self}: unknown attribute {name!r}{suggestion(name, self.attribute_names())}"
                )
            if value != fixed:
                raise UnsupportedOpError(
                    f"{self}: attribute {name} is supported only as {fixed!r}, not {reprlib.repr(value)}"
                )
        for is_output, bound in enumerate((self.desc.inputs, self.desc.outputs)):
            for name in sorted(bound.keys() - self._accepted_slots[is_output]):
                role, hint = "output" if is_output else "input", suggestion(name, self._accepted_slots[is_output])
                raise UnsupportedOpError(f"{self}: unknown {role} {name!r}{hint}")

    def _check_limits(self, out: Tensor) -> None:
        if min(out.shape, default=0) < 0:
            raise self.error(f"{self.label(out)} would have a negative size, with inputs {self.inputs}")
        if fault := shape_fault(out.shape, out.dtype.itemsize):
            raise self.error(f"{self.label(out)} {fault}")
