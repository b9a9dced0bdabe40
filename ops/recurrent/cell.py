"""The formulas of recurrent cells, and their scan over sequences, in NumPy and in C."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lite.core import Array, Op, Tensor, blas, dtypes
from lite.planner import TapeBuilder, View

from ..epilogue import sigmoid
from ..gemm import blocking, pack_matrices
from ..sequence.batch import Batch

# In the order of the enums in kernels_c/kernels/recurrent.c. gru_unit numbers the functions in the same way.
_KINDS = ("simple", "lstm", "gru", "gru_reset_first")
FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda x: x,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
}
_FUNCTION_NUMBERS = {name: number for number, name in enumerate(FUNCTIONS)}
_MAX_SLOTS = 32
_WORK_PER_GATE = 40


class Cell(NamedTuple):
    kind: str
    """A "gru" applies its reset gate after the product with the hidden state, and a "gru_reset_first" before."""
    order: str
    """Of the blocks of columns: candidate, update (an LSTM's input gate), forget (a GRU's reset gate), output."""
    gate_function: str = "sigmoid"
    candidate_function: str = "tanh"
    memory_function: str = "tanh"
    update_keeps: bool = True
    """A GRU's update gate is the share of the old state, not that of the candidate."""

    def block(self, gates: Array, letter: str) -> Array:
        size, index = gates.shape[1] // len(self.order), self.order.index(letter)
        return gates[:, index * size : (index + 1) * size]

    def gru_gates(self, x: Array, hidden: Array, weights: Array, bias: Array) -> tuple[Array, Array, Array]:
        """The update gate, the reset gate and the candidate."""
        product = blas.matmul(hidden, weights) + bias
        update, reset = (FUNCTIONS[self.gate_function](self.block(x + product, letter)) for letter in "uf")
        if self.kind == "gru":
            recalled = reset * self.block(product, "c")
        else:
            recalled = blas.matmul(reset * hidden, self.block(weights, "c")) + self.block(bias, "c")
        return update, reset, FUNCTIONS[self.candidate_function](self.block(x, "c") + recalled)

    def blend(self, update: Array, hidden: Array, candidate: Array) -> Array:
        chosen, other = (hidden, candidate) if self.update_keeps else (candidate, hidden)
        blended: Array = update * chosen + (1 - update) * other
        return blended

    def lstm(self, gates: Array, memory: Array, peepholes: Array | None = None) -> tuple[Array, Array]:
        """The new hidden state and memory."""

        def gate(letter: str, seen: Array) -> Array:
            glance = 0 if peepholes is None else seen * peepholes.reshape(3, -1)["ufo".index(letter)]
            return FUNCTIONS[self.gate_function](self.block(gates, letter) + glance)

        candidate = FUNCTIONS[self.candidate_function](self.block(gates, "c"))
        memory = gate("u", memory) * candidate + gate("f", memory) * memory
        return gate("o", memory) * FUNCTIONS[self.memory_function](memory), memory


class Scan(NamedTuple):
    """One direction of one layer. Its input is projected already: it has a column for each gate of each unit."""

    cell: Cell
    size: int
    batch: Batch
    weights: Tensor
    is_transposed: bool = False
    """The weights are [gates * size, size]."""
    is_reverse: bool = False

    @property
    def width(self) -> int:
        return len(self.cell.order) * self.size

    def _matrices(self, data: Array) -> list[Array]:
        """The recurrent weights as [size, columns]. A GRU that resets first stores its candidate's after the rest."""
        if self.cell.kind == "gru_reset_first":
            return [part.reshape(self.size, -1) for part in np.split(data.ravel(), [2 * self.size**2])]
        return [data.reshape(self.width, self.size).T if self.is_transposed else data.reshape(self.size, self.width)]

    def parameters(self, bias: Array | None) -> tuple[Array, Array]:
        """The weights as [size, width], and the bias as [1, width]."""
        weights = np.hstack(self._matrices(self.weights.array))
        return weights, np.zeros((1, self.width), weights.dtype) if bias is None else bias.reshape(1, self.width)

    def compute(
        self,
        op: Op,
        x: Array,
        bias: Array | None = None,
        first: tuple[Array | None, Array | None] = (None, None),
        peepholes: Array | None = None,
    ) -> tuple[Array, Array]:
        """The states at each row, and after each sequence. Each is a stack of the hidden state and the memory."""
        cell, (weights, bias), (starts, lengths) = self.cell, self.parameters(bias), self.batch.spans(op)
        by_row, state = np.zeros((2, len(x), self.size), x.dtype), np.zeros((2, len(starts), self.size), x.dtype)
        for index, given in enumerate(first):
            if given is not None:
                state[index] = given
        for step in range(lengths.max(initial=0)):
            live = np.flatnonzero(lengths > step)
            rows = starts[live] + self.batch.step_stride * (lengths[live] - 1 - step if self.is_reverse else step)
            hidden, memory = state[:, live]
            if cell.kind == "simple":
                hidden = FUNCTIONS[cell.candidate_function](x[rows] + blas.matmul(hidden, weights) + bias)
            elif cell.kind == "lstm":
                hidden, memory = cell.lstm(x[rows] + blas.matmul(hidden, weights) + bias, memory, peepholes)
            else:
                update, _, candidate = cell.gru_gates(x[rows], hidden, weights, bias)
                hidden = cell.blend(update, hidden, candidate)
            state[:, live] = by_row[:, rows] = hidden, memory
        return by_row, state

    def _packed(self, tape: TapeBuilder) -> tuple[list[View], tuple[int, ...]]:
        """The views of the packed matrices, and the words that describe the cell and how they are blocked."""
        cell, size, key = self.cell, self.size, (self.weights, self.cell, self.is_transposed)
        found: tuple[list[View], tuple[int, ...]] | None = tape.memo.get(key)
        if found is not None:
            return found
        widths = (2 * size, size) if cell.kind == "gru_reset_first" else (self.width,)
        blocks = [blocking(tape, size, columns) for columns in widths]

        def pack(part: int) -> View:
            layout, shape = ("recurrent", self.is_transposed, len(widths), part), (1, size, widths[part])
            return pack_matrices(
                tape,
                self.weights,
                layout,
                shape,
                blocks[part].panel,
                lambda data: self._matrices(data)[part][None],
                is_reversible=len(widths) == 1,
            )

        functions = (cell.gate_function, cell.candidate_function, cell.memory_function)
        words = (
            *(_KINDS.index(cell.kind), cell.update_keeps),
            *(cell.order.find(letter) * size for letter in "cufo"),
            *(_FUNCTION_NUMBERS[name] for name in functions),
            *blocks[0],
            *blocks[-1],
        )
        found = [pack(part) for part in range(len(widths))], words
        if self.weights.is_weight:
            tape.memo[key] = found
        return found

    def emit(
        self,
        op: Op,
        tape: TapeBuilder,
        x: View,
        hiddens: View,
        bias: View | None = None,
        first: tuple[View | None, View | None] = (None, None),
        last: tuple[View | None, View | None] = (None, None),
        memories: View | None = None,
        peepholes: View | None = None,
    ) -> None:
        """`x` and `hiddens` are matrices with dense rows. The other views are dense."""
        matrices, cell_words = self._packed(tape)
        batch, size, slots = self.batch, self.size, min(self.batch.sequences, _MAX_SLOTS)
        multiply_adds = x.shape[0] * size * self.width
        tape.call(
            "recurrent",
            (x, matrices[0], matrices[-1], bias, peepholes, *first, hiddens, memories, *last, *batch.operands(tape)),
            (
                *batch.words(),
                *(size, len(self.cell.order), x.strides[0], hiddens.strides[0], self.is_reverse, slots),
                *cell_words,
            ),
            work=multiply_adds + x.shape[0] * self.width * _WORK_PER_GATE if batch.sequences > 1 else 0,
            multiply_adds=multiply_adds,
            scratch=4 * slots * (2 * size + self.width),
            failure=batch.range_message(op),
        )


def unpackable(*weights: Tensor) -> str | None:
    """Why C cannot take these recurrent weights, if it cannot."""
    return None if all(tensor.has_data for tensor in weights) else "its recurrent weights are not constant"


def array_of(tensor: Tensor | None) -> Array | None:
    return None if tensor is None else tensor.array


def expect_floats(op: Op, *tensors: Tensor | None) -> None:
    """All must have the dtype of the op's first input, which must be a float."""
    op.expect_dtype(op.inputs[0], *dtypes.FLOATS)
    for tensor in tensors:
        op.expect_dtype(tensor, op.inputs[0].dtype)
