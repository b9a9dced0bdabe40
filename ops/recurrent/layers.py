"""Recurrent layers over the sequences of a LoD."""

from lite.core import Op, Tensor, blas, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..epilogue import NO_ACTIVATION_WORDS
from ..linear.native import emit_linear
from ..sequence.batch import Batch
from .cell import FUNCTIONS, Cell, Scan, array_of, expect_floats, unpackable


class Projected(Op):
    """An op whose Input has been through the input weights already, and whose Weight is [size, gates * size]."""

    x = fields.input("Input")
    weights = fields.input("Weight")
    bias = fields.optional_input("Bias")
    out = fields.output("Hidden")

    def check_layer(self, scan: Scan, *first_states: Tensor | None, extra_bias: int = 0) -> None:
        expect_floats(self, *self.inputs)
        self.expect_shape(self.weights, (scan.size, scan.width))
        self.expect_shape(self.x, (self.x.shape[0], scan.width))
        self.expect_size(self.bias, scan.width + extra_bias)
        for state in first_states:
            self.expect_shape(state, (scan.batch.sequences, scan.size))

    def unit_count(self) -> int:
        self.expect_rank(self.x, 2)
        self.expect_rank(self.weights, 2)
        if not self.weights.shape[0]:
            raise self.error(f"{self.label(self.weights)} is empty")
        return self.weights.shape[0]


class Layer(Projected):
    first_hidden = fields.optional_input("H0")
    is_reverse = fields.flag(False)
    gate_activation = fields.text("sigmoid", FUNCTIONS)

    def scan_of(self, cell: Cell) -> Scan:
        batch = Batch.cut_at(self.expect_lod(self.x))
        return Scan(cell, self.unit_count(), batch, self.weights, is_reverse=self.is_reverse)

    def infer_shape_impl(self) -> None:
        for out in self.outputs:
            out.describe((self.x.shape[0], self.weights.shape[0]), self.x.dtype, self.x.lod)


@register("gru")
class Gru(Layer):
    activation = fields.text("tanh", FUNCTIONS)
    origin_mode = fields.flag(False)
    unused_outputs = ("BatchGate", "BatchResetHiddenPrev", "BatchHidden")

    def check_shape(self) -> None:
        cell = Cell("gru_reset_first", "ufc", self.gate_activation, self.activation, update_keeps=self.origin_mode)
        self.scan = self.scan_of(cell)
        self.check_layer(self.scan, self.first_hidden)

    def reference(self) -> None:
        by_row, _ = self.scan.compute(self, self.x.array, array_of(self.bias), (array_of(self.first_hidden), None))
        self.out.store(by_row[0])


@native_kernel("scan", Gru)
def gru(op: Gru, tape: TapeBuilder) -> str | None:
    if refusal := unpackable(op.weights):
        return refusal
    x, first = tape.rows(tape.view(op.x), op.scan.width), (tape.optional(op.first_hidden), None)
    op.scan.emit(op, tape, x, tape.output(op.out), tape.optional(op.bias), first)
    return None


@register("lstm")
class Lstm(Layer):
    """With `use_peepholes`, Bias goes on with the weights by which the input, forget and output gates see the cell."""

    first_memory = fields.optional_input("C0")
    memories = fields.optional_output("Cell")
    use_peepholes = fields.flag(True)
    cell_activation = fields.text("tanh", FUNCTIONS)
    candidate_activation = fields.text("tanh", FUNCTIONS)
    unused_outputs = ("BatchGate", "BatchCellPreAct")

    def check_shape(self) -> None:
        cell = Cell("lstm", "cufo", self.gate_activation, self.candidate_activation, self.cell_activation)
        self.scan = self.scan_of(cell)
        if self.use_peepholes and self.bias is None:
            raise self.model_error("use_peepholes is set, but input Bias is missing")
        peepholes = 3 * self.scan.size * self.use_peepholes
        self.check_layer(self.scan, self.first_hidden, self.first_memory, extra_bias=peepholes)

    def reference(self) -> None:
        bias = peepholes = None
        if self.bias is not None:
            bias = self.bias.array.ravel()[: self.scan.width]
            peepholes = self.bias.array.ravel()[self.scan.width :] if self.use_peepholes else None
        first = array_of(self.first_hidden), array_of(self.first_memory)
        for out, states in zip(self.outputs, self.scan.compute(self, self.x.array, bias, first, peepholes)[0]):
            out.store(states)


@native_kernel("scan", Lstm)
def lstm(op: Lstm, tape: TapeBuilder) -> str | None:
    if refusal := unpackable(op.weights):
        return refusal
    scan, bias, peepholes = op.scan, tape.optional(op.bias), None
    if bias and op.use_peepholes:
        peepholes = bias.split_as((scan.width + 3 * scan.size,)).sliced(0, scan.width, 3 * scan.size)
    x, first = tape.rows(tape.view(op.x), scan.width), (tape.optional(op.first_hidden), tape.optional(op.first_memory))
    memories = None if op.memories is None else tape.output(op.memories)
    scan.emit(op, tape, x, tape.output(op.out), bias, first, memories=memories, peepholes=peepholes)
    return None


@register("search_grnn")
class SearchGrnn(Op):
    """A GRU without biases. Wi and Wh are [3, num_hidden, inputs]: the candidate, the reset and the update gate."""

    x = fields.input("X")
    input_weights = fields.input("Wi")
    weights = fields.input("Wh")
    out = fields.output("Out")
    features = fields.integer(name="num_input", low=1)
    size = fields.integer(name="num_hidden", low=1)
    unused_outputs = ("idx_sorted_by_width", "layout_input", "tmp_buffer")

    def check_shape(self) -> None:
        expect_floats(self, *self.inputs)
        self.scan = Scan(Cell("gru", "cfu"), self.size, Batch.cut_at(self.expect_lod(self.x, 0)), self.weights, True)
        self.expect_shape(self.x, (self.x.shape[0], self.features))
        self.expect_shape(self.input_weights, (3, self.size, self.features))
        self.expect_shape(self.weights, (3, self.size, self.size))

    def infer_shape_impl(self) -> None:
        self.out.describe((self.x.shape[0], self.size), self.x.dtype, self.x.lod[:1])

    def reference(self) -> None:
        by_row, _ = self.scan.compute(
            self, blas.matmul(self.x.array, self.input_weights.array.reshape(-1, self.features).T)
        )
        self.out.store(by_row[0])


@native_kernel("scan", SearchGrnn)
def search_grnn(op: SearchGrnn, tape: TapeBuilder) -> str | None:
    if refusal := unpackable(op.weights):
        return refusal
    projected = tape.new((op.x.shape[0], op.scan.width))
    emit_linear(
        tape, projected, tape.view(op.x), op.input_weights, op.features, True, (None, None, NO_ACTIVATION_WORDS)
    )
    op.scan.emit(op, tape, projected, tape.output(op.out))
    return None
