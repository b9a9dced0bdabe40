"""Einstein summation."""

import re
from math import prod
from string import ascii_letters

import numpy as np

from lite.core import Op, OpDesc, Scope, Tensor, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..epilogue import NO_ACTIVATION_WORDS
from ..gemm import blocking
from ..linear.native import emit_product

_TERM = r"[A-Za-z]*(\.\.\.[A-Za-z]*)?"
# NumPy's search for an order of products is cubic in their number.
_MAX_OPERANDS = 64

Labels = list[str]
"""A name for each axis: its letter, or under an ellipsis its distance from the ellipsis's end."""


def _labels(term: str, hidden: int) -> Labels:
    before, _, after = term.partition("...")
    return [*before, *map(str, reversed(range(hidden if "..." in term else 0))), *after]


@register("einsum")
class Einsum(Op):
    operands = fields.input_list("Operands")
    out = fields.output("Out")
    equation = fields.text()
    unused_outputs = ("InnerCache", "XShape")

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        left, arrow, right = self.equation.replace(" ", "").partition("->")
        self.terms = left.split(",")
        # With no arrow, the result has the letters that occur once, in alphabetical order.
        lone = sorted(letter for letter in set(left) if letter in ascii_letters and left.count(letter) == 1)
        self.result_term = right if arrow else "..." + "".join(lone)
        letters = self.result_term.replace(".", "")
        is_sound = all(re.fullmatch(_TERM, term) for term in (*self.terms, self.result_term))
        if not is_sound or len(self.terms) != len(self.operands) or len(set(letters) & set(left)) != len(letters):
            raise self.model_error(f"attribute equation is {self.equation!r}, which is no sum over {self.operands}")

    def check_shape(self) -> None:
        if len(self.operands) > _MAX_OPERANDS:
            raise self.model_error(f"it has {len(self.operands)} operands, but may have {_MAX_OPERANDS}")
        self.expect_dtype(self.operands[0], *dtypes.NUMBERS)
        for operand in self.operands:
            self.expect_dtype(operand, self.operands[0].dtype)

    def _labels_of(self, operand: Tensor, term: str) -> Labels:
        labels = _labels(term, operand.rank - len(term.replace(".", "")))
        if len(labels) != operand.rank:
            raise self.error(f"{self.label(operand)} does not have the axes {term!r}")
        return labels

    def infer_shape_impl(self) -> None:
        self.labels = [self._labels_of(*pair) for pair in zip(self.operands, self.terms)]
        self.sizes: dict[str, int] = {}
        for operand, labels in zip(self.operands, self.labels):
            for label, size in zip(labels, operand.shape):
                known = self.sizes.get(label, 1)
                if 1 not in (size, known) and size != known:
                    raise self.error(f"in {self.equation!r}, an axis is both {known} and {size}, with {self.operands}")
                self.sizes[label] = known if size == 1 else size
        self.result_labels = _labels(self.result_term, sum(map(str.isdigit, self.sizes)))
        self.out.describe(tuple([self.sizes[label] for label in self.result_labels]), self.operands[0].dtype)

    def reference(self) -> None:
        numbers = {label: number for number, label in enumerate(self.sizes)}
        *given, wanted = ([numbers[label] for label in labels] for labels in (*self.labels, self.result_labels))
        arguments = [part for operand, axes in zip(self.operands, given) for part in (operand.array, axes)]
        self.out.store(np.array(blas.einsum(*arguments, wanted, optimize=len(given) > 1)))


def _as_stack(op: Einsum, tape: TapeBuilder, index: int, *groups: Labels) -> View:
    """An operand as a stack of matrices, whose batch, rows and columns each join a group of its axes."""
    order = [label for group in groups for label in group]
    view = tape.view(op.operands[index]).permuted([op.labels[index].index(label) for label in order])
    view = view.broadcast(tuple([op.sizes[label] for label in order]))
    shape = (1, *(prod([op.sizes[label] for label in group]) for group in groups))
    stack = view.reshaped(shape)
    # The kernel packs its second operand from any strides.
    return stack if stack and (index or stack.is_dense_along(3)) else tape.copied(view).split_as(shape)


@native_kernel("gemm", Einsum)
def as_matmul(op: Einsum, tape: TapeBuilder) -> str | None:
    if len(op.labels) != 2 or any(len(set(labels)) < len(labels) for labels in op.labels):
        return "it is not a product of two tensors"
    (left, right), result = op.labels, op.result_labels
    if not set(left) ^ set(right) <= set(result):
        return "it sums an axis of one operand alone"
    batch = [label for label in result if label in left and label in right]
    rows, columns = ([label for label in result if label not in other] for other in (right, left))
    depth = [label for label in left if label not in result]
    a, b = _as_stack(op, tape, 0, batch, rows, depth), _as_stack(op, tape, 1, batch, depth, columns)
    order = [result.index(label) for label in (*batch, *rows, *columns)]
    out = tape.output(op.out, order).permuted(order).split_as((*a.shape[:3], b.shape[3]))
    emit_product(tape, out, a, b, False, blocking(tape, *b.shape[2:]), (None, None, NO_ACTIVATION_WORDS))
    return None
