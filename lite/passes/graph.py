"""A program as a graph of attached ops, with the look-ups and the surgery that rewrites need."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ..core import Array, LiteError, Op, OpDesc, Program, Tensor, create_op
from ..core.dtypes import FLOAT32, DType
from ..core.limits import require_room, shape_fault
from .prepare import Names, attach_all

OpT = TypeVar("OpT", bound=Op)
Bound = Mapping[str, Tensor | Sequence[Tensor] | None]

# Attaching an op again takes time in proportion to its inputs and its body, so it is not done for each of thousands.
_MAX_REATTACHMENTS = 32


def _names(slots: Bound) -> dict[str, list[str]]:
    return {
        slot: [] if bound is None else [bound.name] if isinstance(bound, Tensor) else [each.name for each in bound]
        for slot, bound in slots.items()
    }


class Graph:
    """Ops in single-assignment form.

    Shapes are inferred once for a sample input. A rewrite may rely on the ranks that this gives, and may weigh costs
    by the sizes, but has to be right for every other size too.
    """

    def __init__(self, program: Program, names: Names | None = None) -> None:
        self._program = program
        self._scope = program.new_scope()
        self._names = names or Names(program)
        self._positions: dict[Op, tuple[int, ...]] = {}
        self._writers: dict[Tensor, Op] = {}
        self._readers: defaultdict[Tensor, dict[Op, None]] = defaultdict(dict)
        self._reads: defaultdict[Tensor, int] = defaultdict(int)
        self._sampled: set[Tensor] = set()
        self._reattachments: Counter[Op] = Counter()
        self.added: list[Op] = []
        """The ops made since the rewriter last looked."""

        for spec in program.inputs:
            shape = spec.sample_shape()
            if shape is not None and not shape_fault(shape, spec.dtype.itemsize):
                self._scope.var(spec.name).describe(shape, spec.dtype, spec.sample_lod(shape))
                self._sampled.add(self._scope.var(spec.name))
        for position, op in enumerate(attach_all(program.ops, self._scope)):
            self._link(op, (position,))
        # The scope's own list of weights would keep alive those that rewrites replace.
        self._weights = self._scope.parent.local if self._scope.parent else {}
        self._weight_bytes = sum(weight.nbytes for weight in self._weights.values())
        program.weights.clear()
        self._fetched: dict[Tensor, list[int]] = {}
        """The columns in which each tensor is fetched."""
        for column, (_, variable) in enumerate(program.outputs):
            self._fetched.setdefault(self._scope.var(variable), []).append(column)

    # Look-ups

    def ops(self) -> list[Op]:
        """In an order in which they can run."""
        return self.in_order(self._positions)

    def __contains__(self, op: Op) -> bool:
        return op in self._positions

    def writer(self, tensor: Tensor | None, op_class: type[OpT]) -> OpT | None:
        """The op that writes a tensor, if it is of this class."""
        op = self._writers.get(tensor) if tensor else None
        return op if isinstance(op, op_class) else None

    def private_writer(self, tensor: Tensor | None, op_class: type[OpT]) -> OpT | None:
        """Like `writer`, if the tensor is read once and not fetched, so that fusing its writer away loses nothing."""
        op = self.writer(tensor, op_class)
        return op if op and tensor and len(op.outputs) == 1 and self.use_count(tensor) == 1 else None

    def readers(self, tensor: Tensor) -> list[Op]:
        return list(self._readers.get(tensor, ()))

    def use_count(self, tensor: Tensor) -> int:
        return self._reads[tensor] + (tensor in self._fetched)

    def runs_before(self, first: Op, second: Op) -> bool:
        return self._positions[first] < self._positions[second]

    def is_sampled(self, *tensors: Tensor) -> bool:
        """Whether the rank, dtype and sample sizes of these tensors are known."""
        return all(tensor.is_weight or tensor in self._sampled for tensor in tensors)

    def tensor(self, name: str) -> Tensor:
        return self._scope.var(name)

    def in_order(self, ops: Iterable[Op]) -> list[Op]:
        return sorted(ops, key=self._positions.__getitem__)

    def infer(self, op: Op) -> bool:
        """Has an op work out its shapes for the sample input, which a new one may not have done. Says if it could."""
        if not self.is_sampled(*op.inputs, *op.outputs):
            return False
        try:
            op.check_shape()
            op.infer_shape_afresh()
        except LiteError:
            return False
        return True

    def is_sampled_like(self, name: str, other: Tensor) -> bool:
        """Whether a variable is known to have the rank, dtype and number of LoD levels of another."""
        tensor = self._scope.var(name)
        is_alike = tensor.rank == other.rank and tensor.dtype == other.dtype and len(tensor.lod) == len(other.lod)
        return is_alike and self.is_sampled(tensor)

    # Surgery

    def inner(self, body: Program) -> Graph:
        """A graph for the body of one of this graph's ops. Its new names differ from all others."""
        return Graph(body, self._names)

    def adopt(self, weights: Iterable[Tensor]) -> None:
        """Takes in the weights that an inner graph made."""
        for weight in weights:
            if weight.name not in self._weights:
                self._keep(weight)

    def constant(self, like: Tensor | str, data: Array, dtype: DType = FLOAT32) -> Tensor:
        """A new weight, named after `like`."""
        name = self._names.fresh(like if isinstance(like, str) else like.name)
        self._keep(Tensor.weight(name, np.ascontiguousarray(data, dtype)))
        return self._weights[name]

    def variable(self, like: Tensor) -> Tensor:
        """A new activation, named after `like`."""
        return self._scope.var(self._names.fresh(like.name))

    def replace(self, op: Op, *descs: OpDesc) -> None:
        """Puts new ops in the place of `op`. They must write all of its outputs that are read.

        Earlier ops that this leaves unread go with it, which is how a fusion removes the rest of its pattern.
        """
        position = self._positions[op]
        self._unlink(op)
        for index, desc in enumerate(descs):
            new = create_op(desc.type)
            new.attach_impl(desc, self._scope)
            self._link(new, position if len(descs) == 1 else (*position, index))
            self.added.append(new)
        self._drop_unread(op.inputs)

    def forward(self, op: Op, source: Tensor) -> bool:
        """Removes an op whose one output equals `source`, and says whether it did."""
        (out,) = op.outputs
        readers = self.readers(out)
        if any(self._reattachments[reader] >= _MAX_REATTACHMENTS for reader in readers):
            return False
        self._reattachments.update(readers)
        for reader in readers:
            # Attached again in place, so that it keeps its turn in the rewriter's pass.
            position = self._positions[reader]
            self._unlink(reader)
            reader.attach_impl(reader.desc.reading(out.name, source.name), self._scope)
            self._link(reader, position)
        if out in self._fetched:
            self._fetched.setdefault(source, []).extend(self._fetched.pop(out))
        self.replace(op)
        return True

    def freeze(self, op: Op) -> None:
        """Runs an op whose inputs are all weights, and makes weights of its outputs."""
        op.run()
        for out in op.outputs:
            out.store(np.require(out.array, requirements="C"))
            out.is_weight = True
            self._keep(self._scope.local.pop(out.name))
        self.replace(op)

    def drop_if_unread(self, op: Op) -> None:
        if not any(map(self.use_count, op.outputs)):
            self.replace(op)

    def to_program(self) -> Program:
        variables = {column: tensor.name for tensor, columns in self._fetched.items() for column in columns}
        return self._program._replace(
            ops=[op.desc for op in self.ops()],
            outputs=[(name, variables[column]) for column, (name, _) in enumerate(self._program.outputs)],
            weights=dict(self._weights),
            is_optimized=True,
        )

    def _keep(self, weight: Tensor) -> None:
        self._weights[weight.name] = weight
        self._weight_bytes += weight.nbytes
        require_room(self._weight_bytes, f"the weights and the constants up to {weight.name!r}")

    def _link(self, op: Op, position: tuple[int, ...]) -> None:
        self._positions[op] = position
        for tensor in op.inputs:
            self._readers[tensor][op] = None
            self._reads[tensor] += 1
        self._writers.update(dict.fromkeys(op.outputs, op))
        self._sample(op)

    def _unlink(self, op: Op) -> None:
        del self._positions[op]
        for tensor in op.inputs:
            self._readers[tensor].pop(op, None)
            self._reads[tensor] -= 1
        for tensor in op.outputs:
            del self._writers[tensor]

    def _drop_unread(self, tensors: list[Tensor]) -> None:
        pending = list(tensors)
        while pending:
            tensor = pending.pop()
            writer = self._writers.get(tensor)
            if writer is not None and not any(map(self.use_count, writer.outputs)):
                self._unlink(writer)
                pending += writer.inputs
            elif tensor.is_weight and not self.use_count(tensor):
                self._weight_bytes -= tensor.nbytes if self._weights.pop(tensor.name, None) else 0
                tensor.clear()

    def _sample(self, op: Op) -> None:
        """Infers an op's shapes for the sample input. If it cannot take that input, they stay unknown."""
        if op.has_dynamic_shape or not self.is_sampled(*op.inputs) or self._sampled.issuperset(op.outputs):
            return
        if not all(tensor.has_data for tensor in op.shape_deciding_inputs):
            return
        try:
            op.check_shape()
            op.infer_shape_afresh()
            is_shape_arithmetic = all(out.size <= 64 for out in op.outputs) and op.is_deterministic
            if is_shape_arithmetic and all(tensor.has_data for tensor in op.data_inputs):
                op.run_reference()
        except LiteError:
            return
        self._sampled.update(op.outputs)


def node(op_type: str, inputs: Bound, outputs: Bound, attrs: Mapping[str, Any] | None = None) -> OpDesc:
    """Describes a new op by its tensors."""
    return OpDesc(op_type, _names(inputs), _names(outputs), attrs)


def changed(op: Op, inputs: Bound | None = None, attrs: Mapping[str, Any] | None = None) -> OpDesc:
    """Describes an op like `op`, with some inputs and attributes changed."""
    desc = op.desc
    return OpDesc(op.type, desc.inputs | _names(inputs or {}), desc.outputs, desc.attrs | dict(attrs or {}), desc.body)
