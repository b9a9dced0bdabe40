"""Plans a whole model as one tape for each set of input shapes, for a machine that need not be this one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from ..core import Array, InputError, InputSpec, Kind, Op, Program, Shape, Tensor, UnsupportedOpError
from ..core.dtypes import DType
from ..core.errors import require_inputs
from ..core.limits import shape_fault
from ..passes.prepare import attach_all
from ..planner.choice import Choice
from ..planner.partition import Stretch, partition
from ..planner.planner import Planner
from ..planner.steps import Step
from ..planner.targets import Target
from ..planner.views import IN_CONSTANT, OFFSET_BITS, WEIGHT_INDEX
from ..runtime.memory import WeightStore
from ..runtime.tape import Tape


class Port(NamedTuple):
    name: str
    dtype: DType
    shape: Shape

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize


class Variant(NamedTuple):
    """A tape whose externals are the model's inputs, then its outputs."""

    inputs: list[Port]
    outputs: list[Port]
    tape: Tape

    @property
    def steps(self) -> list[Step]:
        return [step for group in self.tape.groups for step in group]

    def constants(self) -> dict[int, Array]:
        """Those that its steps read, by their index in the tape, in the order of first use."""
        buffers = (view.buffer for step in self.steps for view in step.views if view is not None)
        numbered = [(buffer.ref >> OFFSET_BITS, buffer) for buffer in buffers if buffer.place == IN_CONSTANT]
        indices = (number - WEIGHT_INDEX if number >= WEIGHT_INDEX else buffer.position for number, buffer in numbered)
        return {index: self.tape.constants[index] for index in indices}


def _shapes_of(spec: InputSpec, given: Sequence[Shape]) -> Sequence[Shape]:
    if spec.kind is not Kind.DENSE:
        raise InputError(f"cannot export the model: input {spec.name!r} is not a dense tensor")
    if not given and (spec.shape is None or min(spec.shape, default=0) < 0):
        declared = "no shape" if spec.shape is None else f"the shape {list(spec.shape)}"
        raise InputError(f"input {spec.name!r} declares {declared}, so give its sizes with --shape")
    for shape in given:
        what = f"input {spec.name!r} cannot have the shape {list(shape)}"
        if spec.shape is not None and len(shape) != len(spec.shape):
            raise InputError(f"{what}: it must have rank {len(spec.shape)}, like {list(spec.shape)}")
        if fault := "must not be empty" if 0 in shape else shape_fault(shape, spec.dtype.itemsize):
            raise InputError(f"{what}: it {fault}")
    return given or [spec.shape or ()]


def input_ports(specs: Sequence[InputSpec], shapes: Mapping[str, Sequence[Shape]]) -> list[list[Port]]:
    """The inputs of each variant. The nth takes each input's nth shape, or its only one."""
    names = [spec.name for spec in specs]
    require_inputs(shapes, names)
    columns = {spec.name: _shapes_of(spec, shapes.get(spec.name, ())) for spec in specs}
    count = max(map(len, columns.values()), default=1)
    for name, column in columns.items():
        if len(column) not in (1, count):
            raise InputError(f"input {name!r} has {len(column)} shapes and another has {count}; give it 1 or {count}")
    rows = [tuple(column[index % len(column)] for column in columns.values()) for index in range(count)]
    if len(set(rows)) < count:
        raise InputError("the same input shapes are given twice")
    return [[Port(spec.name, spec.dtype, shape) for spec, shape in zip(specs, row)] for row in rows]


def _refusal(obstacles: Mapping[Op, str]) -> UnsupportedOpError:
    alike: dict[tuple[str, str], list[Op]] = {}
    for op, reason in obstacles.items():
        alike.setdefault((op.type, reason), []).append(op)
    lines = [f"{op}{f' and {len(rest)} more' if rest else ''}: {reason}" for (_, reason), (op, *rest) in alike.items()]
    return UnsupportedOpError("\n  ".join(["cannot export the model, because these ops need Python:", *lines]))


def _whole_stretch(planner: Planner, ops: Sequence[Op], inputs: list[Tensor], outputs: list[Tensor]) -> Stretch:
    stretches = partition(ops, planner.is_native, outputs, may_fold=True)
    obstacles = {}
    for stretch in stretches:
        for op in stretch.ops:
            if op.has_dynamic_shape and op not in stretch.folded:
                obstacles[op] = "the shape of its output depends on the data"
            elif not stretch.is_native:
                obstacles[op] = planner.origin(op)
    # Between NumPy ops even constants count as keyed inputs, so only ask about them once the rest is settled.
    for stretch in () if obstacles else stretches:
        for op in stretch.ops:
            if keyed := [tensor.name for tensor in op.shape_deciding_inputs if tensor in stretch.keyed]:
                obstacles[op] = f"the values of {keyed[0]!r} decide a shape"
    if obstacles:
        raise _refusal(obstacles)
    (whole,) = stretches
    whole.inputs, whole.outputs = inputs, outputs
    return whole


def plan_variants(program: Program, target: Target, threads: int, inputs: list[list[Port]]) -> list[Variant]:
    """`program` must be prepared, so that each output has a variable of its own."""
    scope = program.new_scope()
    ops = attach_all(program.ops, scope)
    planner = Planner(ops, target, threads, WeightStore(0))
    fed = [scope.var(spec.name) for spec in program.inputs]
    stretch = _whole_stretch(planner, ops, fed, [scope.var(variable) for _, variable in program.outputs])
    variants: dict[int, Variant] = {}
    # Each kernel packs weights in its own way, so all variants take the kernels that suit the largest.
    for number, ports in sorted(enumerate(inputs), key=lambda entry: -sum(port.nbytes for port in entry[1])):
        for tensor, port in zip(fed, ports):
            tensor.describe(port.shape, port.dtype)
        choices: list[Choice] = []
        tape = planner.plan(stretch, choices)
        if not isinstance(tape, Tape):
            raise _refusal({choice.op: choice.reason for choice in choices if choice.op in tape})
        for choice in () if variants else choices:
            planner.candidates[choice.op].prefer(choice.kernel)
        outputs = [Port(name, dtype, shape) for (name, _), (_, shape, dtype, _) in zip(program.outputs, tape.outputs)]
        variants[number] = Variant(ports, outputs, tape)
    return [variants[number] for number in range(len(inputs))]
