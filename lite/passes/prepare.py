"""What happens to every program between its reader and the planner."""

from collections import Counter
from collections.abc import Iterable, MutableMapping, Sequence

from ..core import ModelError, Op, OpDesc, Program, Scope, UnsupportedOpError, create_op
from ..core.errors import suggestion
from ..core.limits import limits, require_room, shape_fault, the_limit
from ..core.program import with_bodies
from ..core.registry import op_class_of, require_op_types

Latest = MutableMapping[str, str]
"""Maps the names that ops use to those now in force."""


class Names:
    """Makes variable names that a program does not use yet."""

    def __init__(self, program: Program) -> None:
        self._taken = {*program.weights, *(spec.name for spec in program.inputs)}
        for desc in with_bodies(program.ops):
            self._taken.update(*desc.inputs.values(), *desc.outputs.values(), desc.body.arguments if desc.body else ())
        self._counts: Counter[str] = Counter()

    def fresh(self, base: str) -> str:
        base = name = base.partition("#")[0]
        while name in self._taken:
            self._counts[base] += 1
            name = f"{base}#{self._counts[base]}"
        self._taken.add(name)
        return name


def attach_all(descs: Iterable[OpDesc], scope: Scope) -> list[Op]:
    ops = []
    for desc in descs:
        ops.append(create_op(desc.type))
        ops[-1].attach_impl(desc, scope)
    return ops


class Renamer:
    """Gives each writing of a variable its own name."""

    def __init__(self, program: Program) -> None:
        self.kinds = dict(program.kinds)
        self.unwritten: list[tuple[OpDesc, str, str]] = []
        """Each op, slot and variable that is read before anything writes it."""
        self._names = Names(program)
        self._written = {*program.weights, *(spec.name for spec in program.inputs)}

    def written(self, name: str, latest: Latest) -> str:
        latest[name] = self._names.fresh(name) if name in self._written else name
        self._written.add(name)
        if name in self.kinds:
            self.kinds[latest[name]] = self.kinds[name]
        return latest[name]

    def op(self, desc: OpDesc, latest: Latest) -> OpDesc:
        op_class = op_class_of(desc.type)
        unused, read = op_class.unused_outputs, desc.inputs
        if op_class.in_place_slots:
            output_slot, input_slot = op_class.in_place_slots
            read = {input_slot: desc.outputs.get(output_slot, [])} | read
        inputs = {slot: [latest.get(name, name) for name in bound] for slot, bound in read.items()}
        for slot, bound in read.items():
            for name in bound:
                # Attaching would not notice a variable that is only declared, or is the op's own output.
                if name not in latest and slot not in op_class.ignored_inputs:
                    self.unwritten.append((desc, slot, name))
        # An unused output that overwrites a variable, like batch norm's MeanOut, leaves it as it was at inference.
        outputs = {
            slot: [self.written(name, latest) for name in bound if slot not in unused or name not in latest]
            for slot, bound in desc.outputs.items()
        }
        return OpDesc(desc.type, inputs, outputs, desc.attrs)

    def ops(self, descs: Iterable[OpDesc], latest: Latest) -> list[OpDesc]:
        renamed = []
        for desc in descs:
            if desc.body is None:
                renamed.append(self.op(desc, latest))
            else:
                from .blocks import rename_block

                renamed.append(rename_block(self, desc, desc.body, latest))
        return renamed


def _arrays_to_create(program: Program) -> list[OpDesc]:
    """An array starts out empty if the first op that writes it only updates it."""
    is_updated_first: dict[str, bool] = {}
    for desc in with_bodies(program.ops):
        slots = op_class_of(desc.type).in_place_slots
        if desc.body is None or desc.body.yields is not None:
            for name in (*desc.output_names(), *(desc.body.arguments if desc.body else ())):
                is_updated_first.setdefault(name, slots is not None and slots[1] not in desc.inputs)
    return [OpDesc("create_array", outputs={"Out": name}) for name, is_new in is_updated_first.items() if is_new]


def to_single_assignment(program: Program) -> Program:
    """Renames variables so that each is written once. Paddle's ops may overwrite any, even a feed or a weight."""
    renamer = Renamer(program)
    latest = {name: name for name in (*program.weights, *(spec.name for spec in program.inputs))}
    ops = renamer.ops([*_arrays_to_create(program), *program.ops], latest)
    fetched = [(name, latest.get(variable, variable)) for name, variable in program.outputs]
    program = program._replace(ops=ops, outputs=fetched, kinds=renamer.kinds)
    for desc, slot, name in renamer.unwritten:
        attach_all(ops, program.new_scope())  # an op that lacks an output, or misnames a slot, explains it better
        raise ModelError(f"{desc.type}: input {slot} is {name!r}, which is no input, weight or earlier output")
    return program


def drop_unread_outputs(ops: Sequence[OpDesc], results: Iterable[str]) -> None:
    """Unbinds the optional outputs that nothing reads, so that kernels need not compute them."""
    read = set(results)
    for desc in reversed(ops):
        op_class = op_class_of(desc.type)
        optional = [slot.name for slot in op_class.slots.values() if slot.is_output and not slot.required]
        if desc.body is not None:
            drop_unread_outputs(desc.body.ops, desc.body.yields or ())
            optional = []  # its outputs pair with its yields
        for slot in (*optional, *op_class.unused_outputs):
            if read.isdisjoint(desc.outputs.get(slot, ())):
                desc.outputs.pop(slot, None)
            elif slot in op_class.unused_outputs:
                raise UnsupportedOpError(f"{desc.type}: output {slot} serves only training, but the model reads it")
        for slot in op_class.ignored_inputs:
            desc.inputs.pop(slot, None)
        read.update(desc.input_names())


def give_outputs_their_own_variables(program: Program) -> Program:
    """Callers own each output, so one that is a feed, a weight or another output has to be a copy."""
    names = Names(program)
    unclaimed = {name for desc in program.ops for name in desc.output_names()}
    existing = {*unclaimed, *program.weights, *(spec.name for spec in program.inputs)}
    ops, variables = list(program.ops), {}
    for name, variable in program.outputs:
        if variable not in existing:
            attach_all(program.ops, program.new_scope())  # an op that lacks an output explains it better
            raise ModelError(f"output {name!r} is written by no op{suggestion(name, existing, lists=False)}")
        if name in variables:
            continue
        variables[name] = variable if variable in unclaimed else names.fresh(variable)
        if variable not in unclaimed:
            ops.append(OpDesc("assign", {"X": variable}, {"Out": variables[name]}))
        unclaimed.discard(variable)
    return program._replace(ops=ops, outputs=[(name, variables[name]) for name, _ in program.outputs])


def _check_limits(program: Program, op_count: int) -> None:
    if op_count > limits.ops:
        raise ModelError(f"the model has {op_count} ops, past {the_limit('ops')}")
    for weight in program.weights.values():
        if fault := shape_fault(weight.shape, weight.dtype.itemsize):
            raise ModelError(f"weight {weight.name!r} {fault}")
    require_room(sum(weight.nbytes for weight in program.weights.values()), "the model's weights")


def prepare(program: Program, optimize: bool) -> Program:
    """A program that the planner can take. It takes over the weights of the one given."""
    types = [desc.type for desc in with_bodies(program.ops)]
    _check_limits(program, len(types))
    require_op_types(types)
    program = to_single_assignment(program)
    drop_unread_outputs(program.ops, (variable for _, variable in program.outputs))
    program = give_outputs_their_own_variables(program)
    if optimize and not program.is_optimized:
        from .rewriter import rewrite

        program = give_outputs_their_own_variables(rewrite(program))
    used = {name for desc in program.ops for name in desc.input_names()}
    return program._replace(weights={name: weight for name, weight in program.weights.items() if name in used})
