"""What happens to every program between its reader and the planner."""

from collections import Counter
from collections.abc import Iterable

from ..core import ModelError, Op, OpDesc, Program, Scope, UnsupportedOpError, create_op
from ..core.registry import op_class_of, require_op_types


class Names:
    """Makes variable names that a program does not use yet."""

    def __init__(self, program: Program) -> None:
        self._taken = {*program.weights, *(spec.name for spec in program.inputs)}
        self._taken.update(name for desc in program.ops for name in (*desc.input_names(), *desc.output_names()))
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


def to_single_assignment(program: Program) -> Program:
    """Renames variables so that each is written once. Paddle's ops may overwrite any, even a feed or a weight."""
    names, kinds = Names(program), dict(program.kinds)
    latest = {name: name for name in (*program.weights, *(spec.name for spec in program.inputs))}

    def written(name: str) -> str:
        latest[name] = names.fresh(name) if name in latest else name
        if name in kinds:
            kinds[latest[name]] = kinds[name]
        return latest[name]

    ops = []
    for desc in program.ops:
        unused = op_class_of(desc.type).unused_outputs
        inputs = {slot: [latest.get(name, name) for name in bound] for slot, bound in desc.inputs.items()}
        # An unused output that overwrites a variable, like batch norm's MeanOut, leaves it as it was at inference.
        outputs = {
            slot: [written(name) for name in bound if slot not in unused or name not in latest]
            for slot, bound in desc.outputs.items()
        }
        ops.append(OpDesc(desc.type, inputs, outputs, desc.attrs))
    fetched = [(name, latest.get(variable, variable)) for name, variable in program.outputs]
    return program._replace(ops=ops, outputs=fetched, kinds=kinds)


def drop_unread_outputs(program: Program) -> None:
    """Unbinds the optional outputs that nothing reads, so that kernels need not compute them."""
    read = {variable for _, variable in program.outputs}
    for desc in reversed(program.ops):
        op_class = op_class_of(desc.type)
        optional = [slot.name for slot in op_class.slots.values() if slot.is_output and not slot.required]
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
            raise ModelError(f"output {name!r} is written by no op")
        if name in variables:
            continue
        variables[name] = variable if variable in unclaimed else names.fresh(variable)
        if variable not in unclaimed:
            ops.append(OpDesc("assign", {"X": variable}, {"Out": variables[name]}))
        unclaimed.discard(variable)
    return program._replace(ops=ops, outputs=[(name, variables[name]) for name, _ in program.outputs])


def prepare(program: Program, optimize: bool) -> Program:
    """A program that the planner can take. It takes over the weights of the one given."""
    require_op_types(desc.type for desc in program.ops)
    program = to_single_assignment(program)
    drop_unread_outputs(program)
    program = give_outputs_their_own_variables(program)
    if optimize and not program.is_optimized:
        from .rewriter import rewrite

        program = give_outputs_their_own_variables(rewrite(program))
    used = {name for desc in program.ops for name in desc.input_names()}
    return program._replace(weights={name: weight for name, weight in program.weights.items() if name in used})
