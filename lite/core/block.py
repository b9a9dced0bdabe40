"""Control flow: ops that hold a body of other ops, such as `while` and `conditional_block`.

A reader gives such an op a `Body` in either of two forms.

By name, as in Paddle's protobuf programs: `Body(ops)`. The body reads and overwrites the variables around it. What it
writes is seen outside if the variable exists already or is listed in the op's Out.

Explicit, as in PIR: `Body(ops, arguments, yields)`. The body may read the variables around it, but what it writes is
its own. The op has a state, with one value for each variable in Out:

    Initial     the op's input slot with the values that the state starts from. Where it is shorter than Out, the
                rest start as empty tensors, as Paddle's uninitialised variables are.
    arguments   the body's names for the state, or for the first few of its values
    yields      the variables that hold the state after the body. A loop yields its next condition before them.
    Out         the final state

    OpDesc("while", {"Condition": "go", "Initial": ["x"]}, {"Out": ["y"]}, body=Body(ops, ["a"], ["go_on", "next_a"]))

An `if` with two branches is two ops. The second starts from the first one's results, and runs when that did not:

    OpDesc("conditional_block", {"Cond": "c"}, {"Out": ["t"]}, body=Body(then_ops, [], then_yields))
    OpDesc("conditional_block", {"Cond": "c", "Initial": ["t"]}, {"Out": ["y"]}, {"run_if": False},
           body=Body(else_ops, [], else_yields))

`prepare` makes every body explicit, gives its variables names that are unique in the program, and lists all that it
reads from outside in the slot Captured. To the passes and the planner, the op is then one with ordinary inputs and
outputs. Its body is rewritten as a graph of its own, and runs as steps of its own.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from . import fields
from .op import Op
from .program import OpDesc
from .registry import create_op
from .scope import Scope
from .tensor import Tensor, unset_value
from .values import Value

RunBody = Callable[[Sequence[Value]], list[Value]]
"""Runs the body on a state, and gives what it yields."""


class BlockOp(Op):
    """An op with an explicit body. A subclass says in `control` when the body runs."""

    initial = fields.input_list("Initial", required=False, kind=None)
    captured = fields.input_list("Captured", required=False, kind=None)
    results = fields.output_list("Out", required=False, kind=None)
    ignored_attrs = ("skip_eager_deletion_vars", "sub_block")
    unused_outputs = ("Scope", "StepScopes")
    has_dynamic_shape = True
    is_deterministic = False  # its body need not be
    is_loop: ClassVar[bool] = False
    """The body may run again and again, and its first yield is the next condition."""

    @classmethod
    def condition_slot(cls, attrs: Mapping[str, Any]) -> str:
        """The input slot that decides whether the body runs."""
        raise NotImplementedError

    def control(self, conditions: list[Value], state: list[Value], run_body: RunBody) -> list[Value]:
        """The final state. Threads call this on the same op at once, so it may change nothing."""
        raise NotImplementedError

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        if desc.body is None or desc.body.yields is None:
            raise self.model_error("it needs a body that names its yields")
        ops, arguments, yields = desc.body
        count = len(self.results)
        if len(desc.body.yields) != count + self.is_loop or max(len(arguments), len(self.initial)) > count:
            raise self.model_error(
                f"it has {count} outputs, so it needs {count + self.is_loop} yields and at most {count} arguments and "
                f"initial values, but has {len(desc.body.yields)}, {len(arguments)} and {len(self.initial)}"
            )
        self.conditions = [scope.var(name) for name in desc.inputs.get(self.condition_slot(desc.attrs), ())]
        inner = scope.new_child()
        self.arguments = [inner.local.setdefault(name, Tensor(name)) for name in arguments]
        for argument, start in zip(self.arguments, self.initial):
            argument.kind = start.kind
        self.body = [create_op(each.type) for each in ops]
        for op, each in zip(self.body, ops):
            op.attach_impl(each, inner)
        self.yields = [self._yielded(name, inner) for name in yields or ()]
        self._settle_kinds()

    def _yielded(self, name: str, inner: Scope) -> Tensor:
        tensor = inner.find(name)
        if tensor is None:
            raise self.model_error(f"its body yields {name!r}, which nothing writes")
        return tensor

    def _settle_kinds(self) -> None:
        state = self.yields[self.is_loop :]
        for starts in (self.initial, self.arguments):
            for start, end in zip(starts, state):
                if start.kind is not end.kind:
                    raise self.model_error(f"{start.name!r} turns from {start.kind.value} to {end.kind.value}")
        for result, end in zip(self.results, state):
            result.kind = end.kind
        self.unset = [unset_value(result.kind) for result in self.results[len(self.initial) :]]
        """What the part of the state that has no initial values starts from."""

    def infer_shape_impl(self) -> None:
        """Nothing is known until the body has run."""

    def reference(self) -> None:
        def run_body(state: Sequence[Value]) -> list[Value]:
            for argument, value in zip(self.arguments, state):
                argument.assign(value)
            for op in self.body:
                op.run()
            return [tensor.value() for tensor in self.yields]

        conditions, state = ([tensor.value() for tensor in tensors] for tensors in (self.conditions, self.initial))
        for result, value in zip(self.results, self.control(conditions, state + self.unset, run_body)):
            result.assign(value)
