"""Paddle 2's `rnn`: stacked, optionally bidirectional layers over a padded batch."""

import numpy as np

from lite.core import Op, Tensor, blas, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..epilogue import NO_ACTIVATION_WORDS
from ..linear.native import emit_linear
from ..sequence.batch import Batch
from .cell import Cell, Scan, expect_floats, unpackable

_CELLS = {
    "LSTM": Cell("lstm", "ufco"),
    "GRU": Cell("gru", "fuc"),
    "RNN_TANH": Cell("simple", "c"),
    "RNN_RELU": Cell("simple", "c", candidate_function="relu"),
}


@register("rnn")
class Rnn(Op):
    """Input is [steps, batch, features]. Out is zero past a sequence's length, and State is taken at its end.

    A scan is one direction of one layer. WeightList holds each scan's input and recurrent weights, then their biases.
    """

    x = fields.input("Input")
    first_states = fields.input_list("PreState")
    parameters = fields.input_list("WeightList")
    lengths = fields.optional_input("SequenceLength")
    out = fields.output("Out")
    last_states = fields.output_list("State", required=False)
    mode = fields.text("LSTM", _CELLS)
    size = fields.integer(100, name="hidden_size", low=1)
    layers = fields.integer(1, name="num_layers", low=1)
    is_bidirectional = fields.flag(False, name="is_bidirec")
    ignored_attrs = ("dropout_prob", "seed", "input_size")
    ignored_inputs = ("DropoutState",)
    unused_outputs = ("DropoutState", "Reserve")

    @property
    def directions(self) -> int:
        return 1 + self.is_bidirectional

    def parameters_of(self, index: int) -> tuple[Tensor, ...]:
        """A scan's input weights, recurrent weights, input bias and recurrent bias."""
        half = len(self.parameters) // 2
        return (*self.parameters[2 * index : 2 * index + 2], *self.parameters[half + 2 * index : half + 2 * index + 2])

    def check_shape(self) -> None:
        self.expect_rank(self.x, 3)
        expect_floats(self, *self.first_states, *self.parameters)
        scans, states = self.layers * self.directions, 1 + (self.mode == "LSTM")
        for slot, tensors, count in (
            ("WeightList", self.parameters, 4 * scans),
            ("PreState", self.first_states, states),
            ("State", self.last_states or self.first_states, states),
        ):
            if len(tensors) != count:
                raise self.model_error(f"{slot} must hold {count} tensors, not {len(tensors)}")
        for state in self.first_states:
            self.expect_shape(state, (scans, self.x.shape[1], self.size))
        width = len(_CELLS[self.mode].order) * self.size
        for index in range(scans):
            features = self.x.shape[2] if index < self.directions else self.directions * self.size
            shapes = ((width, features), (width, self.size), (width,), (width,))
            for tensor, shape in zip(self.parameters_of(index), shapes):
                self.expect_shape(tensor, shape)

    def infer_shape_impl(self) -> None:
        steps, count, _ = self.x.shape
        self.batch = Batch.padded(self, count, steps, self.lengths, is_time_major=True)
        self.out.describe((steps, count, self.directions * self.size), self.x.dtype)
        for last, first in zip(self.last_states, self.first_states):
            last.describe(first.shape, first.dtype)

    def scan(self, index: int) -> Scan:
        is_reverse = index % self.directions == 1
        return Scan(_CELLS[self.mode], self.size, self.batch, self.parameters[2 * index + 1], True, is_reverse)

    def reference(self) -> None:
        steps, count, features = self.x.shape
        x, lasts = self.x.array.reshape(steps * count, features), []
        for layer in range(self.layers):
            halves = []
            for index in range(layer * self.directions, (layer + 1) * self.directions):
                weights, _, input_bias, bias = (tensor.array for tensor in self.parameters_of(index))
                first = self.first_states[0].array[index], self.first_states[-1].array[index]
                by_row, last = self.scan(index).compute(self, blas.matmul(x, weights.T) + input_bias, bias, first)
                halves.append(by_row[0])
                lasts.append(last)
            x = np.hstack(halves)
        self.out.store(x.reshape(self.out.shape))
        for tensor, state in zip(self.last_states, np.stack(lasts, 1)):
            tensor.store(state)


def _states_of(stacks: list[View], index: int) -> tuple[View | None, View | None]:
    hidden, memory, *_ = *(stack.sliced(0, index, 1) for stack in stacks), None, None
    return hidden, memory


@native_kernel("scan", Rnn)
def rnn(op: Rnn, tape: TapeBuilder) -> str | None:
    if refusal := unpackable(*op.parameters[1 : len(op.parameters) // 2 : 2]):
        return refusal
    x, rows = tape.rows(tape.view(op.x), op.x.shape[2]), op.x.shape[0] * op.x.shape[1]
    firsts, lasts = [tape.dense(state) for state in op.first_states], [tape.output(state) for state in op.last_states]
    for layer in range(op.layers):
        shape = (rows, op.out.shape[2])
        out = tape.output(op.out).split_as(shape) if layer == op.layers - 1 else tape.new(shape)
        for direction in range(op.directions):
            index = layer * op.directions + direction
            scan, (weights, _, input_bias, bias) = op.scan(index), op.parameters_of(index)
            projected = tape.new((rows, scan.width))
            ending = (None, tape.dense(input_bias), NO_ACTIVATION_WORDS)
            emit_linear(tape, projected, x, weights, x.shape[1], True, ending)
            half = out.sliced(1, direction * op.size, op.size)
            scan.emit(op, tape, projected, half, tape.dense(bias), _states_of(firsts, index), _states_of(lasts, index))
        x = out
    return None
