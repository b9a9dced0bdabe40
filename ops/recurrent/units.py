"""Single steps of recurrent cells, which models call from loops of their own."""

import numpy as np

from lite.core import Op, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..sequence.batch import Batch
from .cell import FUNCTIONS, Cell, Scan, array_of, expect_floats, unpackable
from .layers import Projected


@register("gru_unit")
class GruUnit(Projected):
    """Gate is the update gate, the reset gate and the candidate, after their activations."""

    hidden = fields.input("HiddenPrev")
    gates = fields.optional_output("Gate")
    reset_hidden = fields.optional_output("ResetHiddenPrev")
    activation = fields.integer(2, low=0, high=len(FUNCTIONS) - 1)
    gate_activation = fields.integer(1, low=0, high=len(FUNCTIONS) - 1)
    origin_mode = fields.flag(False)

    def check_shape(self) -> None:
        gate, candidate = (list(FUNCTIONS)[number] for number in (self.gate_activation, self.activation))
        cell = Cell("gru_reset_first", "ufc", gate, candidate, update_keeps=self.origin_mode)
        self.scan = Scan(cell, self.unit_count(), Batch.padded(self, self.x.shape[0], 1, None), self.weights)
        self.check_layer(self.scan, self.hidden)

    def infer_shape_impl(self) -> None:
        for out in self.outputs:
            out.describe((self.x if out is self.gates else self.hidden).shape, self.x.dtype)

    def reference(self) -> None:
        cell, hidden = self.scan.cell, self.hidden.array
        update, reset, candidate = cell.gru_gates(self.x.array, hidden, *self.scan.parameters(array_of(self.bias)))
        self.out.store(cell.blend(update, hidden, candidate))
        if self.gates is not None:
            self.gates.store(np.hstack([update, reset, candidate]))
        if self.reset_hidden is not None:
            self.reset_hidden.store(reset * hidden)


@native_kernel("scan", GruUnit, rules_out=lambda op: "its gates are read" if len(op.outputs) > 1 else None)
def gru_unit(op: GruUnit, tape: TapeBuilder) -> str | None:
    if refusal := unpackable(op.weights):
        return refusal
    x = tape.rows(tape.view(op.x), op.scan.width)
    op.scan.emit(op, tape, x, tape.output(op.out), tape.optional(op.bias), (tape.dense(op.hidden), None))
    return None


@register("lstm_unit")
class LstmUnit(Op):
    """X holds the sums of the input, forget and output gates and of the candidate."""

    x = fields.input("X")
    memory = fields.input("C_prev")
    new_hidden = fields.output("H")
    new_memory = fields.output("C")
    forget_bias = fields.real(0.0)

    def check_shape(self) -> None:
        expect_floats(self, self.memory)
        self.expect_rank(self.memory, 2)
        self.expect_shape(self.x, (self.memory.shape[0], 4 * self.memory.shape[1]))

    def infer_shape_impl(self) -> None:
        for out in self.outputs:
            out.describe(self.memory.shape, self.x.dtype)

    def reference(self) -> None:
        cell, gates = Cell("lstm", "ufoc"), self.x.array.copy()
        cell.block(gates, "f")[...] += self.forget_bias
        for out, state in zip(self.outputs, cell.lstm(gates, self.memory.array)):
            out.store(state)
