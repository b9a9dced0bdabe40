"""matmul, and the fully connected layers mul and fc."""

from math import prod

import numpy as np

from lite.core import Array, Shape, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View

from ..elementwise.native import emit_elementwise, emit_temporary
from ..epilogue import IDENTITY, NO_ACTIVATION_WORDS, RELU, Activation, Weighted, broadcast_shapes
from ..gemm import blocking
from .native import ProductEnding, as_stack, emit_linear, emit_product


class Product(Weighted):
    """X times a matrix or a stack of them."""

    x = fields.input("X")
    weights = fields.input("Y")
    out = fields.output("Out")
    transposes_weights = False
    channel_axis = -1

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.expect_dtype(self.weights, self.x.dtype)
        self.expect_min_rank(self.x, 1)
        self.expect_min_rank(self.weights, 1)

    def check_depths(self, of_x: int, of_weights: int) -> None:
        self.depth = of_x
        if of_x != of_weights:
            raise self.error(
                f"{self.label(self.x)} has rows of {of_x}, but {self.label(self.weights)} needs rows of {of_weights}"
            )

    def channel_count(self) -> int | None:
        return self.weights.shape[not self.transposes_weights] if self.weights.rank == 2 else None

    def scaled_weights(self, scale: Array) -> Array:
        scaled: Array = self.weights.array * (scale[:, None] if self.transposes_weights else scale)
        return scaled

    def is_fully_connected(self) -> bool:
        """Whether it is only rows of X times a constant matrix, which `filters` gives."""
        return self.weights.is_weight and self.weights.rank == 2

    def filters(self) -> Array:
        """That matrix, as [columns, depth]."""
        return self.weights.peek() if self.transposes_weights else self.weights.peek().T

    def multiply(self, tape: TapeBuilder, out: View, ending: ProductEnding) -> None:
        emit_linear(tape, out, tape.view(self.x), self.weights, self.depth, self.transposes_weights, ending)

    def native_refusal(self) -> str | None:
        return None


@native_kernel("gemm", Product)
def product(op: Product, tape: TapeBuilder) -> str | None:
    if refusal := op.native_refusal():
        return refusal
    bias, residual = tape.optional(op.bias), tape.view(op.residual) if op.residual else None
    if residual is None or residual.shape == op.result_shape:
        op.multiply(tape, tape.output(op.out), (residual, bias, op.activation_words))
    else:
        result = tape.new(op.result_shape)
        op.multiply(tape, result, (None, bias, NO_ACTIVATION_WORDS))
        emit_elementwise(tape, op.out, "add", result, residual, op.activation_words)
    return None


@register("matmul_v2")
class Matmul(Product):
    """NumPy's matmul, of operands that may be transposed first."""

    transposes_x = fields.flag(False, name="trans_x")
    transposes_weights = fields.flag(False, name="trans_y")
    alpha = fields.real(1.0)
    min_rank = fields.integer(0, low=0, high=1)

    def is_fully_connected(self) -> bool:
        return super().is_fully_connected() and not self.transposes_x and self.alpha == 1

    def matrix_shapes(self) -> tuple[Shape, Shape]:
        """The operands' shapes after transposing, with a vector as a row on the left and a column on the right."""
        x, y = self.x.shape, self.weights.shape
        x = (1, *x) if len(x) == 1 else (*x[:-2], x[-1], x[-2]) if self.transposes_x else x
        y = (*y, 1) if len(y) == 1 else (*y[:-2], y[-1], y[-2]) if self.transposes_weights else y
        return x, y

    def infer_shape_impl(self) -> None:
        x, y = self.matrix_shapes()
        self.check_depths(x[-1], y[-2])
        self.batch = broadcast_shapes(self, x[:-2], y[:-2]) if len(y) > 2 else x[:-2]
        shape = self.batch + x[-2:-1] * (self.x.rank > 1) + y[-1:] * (self.weights.rank > 1)
        self.describe_result(shape or (1,) * self.min_rank, self.x, shares_lod=self.type == "matmul")

    def reference(self) -> None:
        x, y = self.x.array, self.weights.array
        x = x.swapaxes(-1, -2) if self.transposes_x and x.ndim > 1 else x
        y = y.swapaxes(-1, -2) if self.transposes_weights and y.ndim > 1 else y
        self.store_result(np.asarray(blas.matmul(x, y) * (1 if self.alpha == 1 else self.alpha)))

    def native_refusal(self) -> str | None:
        has_ending = self.bias is not None or self.residual is not None
        return "it has an ending after a product with a vector" if has_ending and self.weights.rank == 1 else None

    def multiply(self, tape: TapeBuilder, out: View, ending: ProductEnding) -> None:
        x, y = self.matrix_shapes()
        source = _oriented(tape.view(self.x), x, self.transposes_x)
        addend, bias, activation = ending
        if self.alpha != 1:
            scaling = IDENTITY.followed_by(self.alpha, 0).words()
            if addend is None and bias is None and activation == NO_ACTIVATION_WORDS:
                activation = scaling
            else:
                source = emit_temporary(tape, "copy", source, None, scaling)
        if len(y) == 2:
            emit_linear(
                tape, out, source, self.weights, self.depth, self.transposes_weights, (addend, bias, activation)
            )
            return
        shape = (*self.batch, x[-2], y[-1])
        a = as_stack(tape, source, self.batch + x[-2:])
        matrices = _oriented(tape.view(self.weights), y, self.transposes_weights)
        b = as_stack(tape, matrices, self.batch + y[-2:], dense_rows=False)
        addend = addend and as_stack(tape, addend.split_as(shape), shape)
        out = as_stack(tape, out.split_as(shape), shape)
        emit_product(tape, out, a, b, False, blocking(tape, *y[-2:]), (addend, bias, activation))


def _oriented(view: View, shape: Shape, is_transposed: bool) -> View:
    rank = len(view.shape)
    return view.permuted((*range(rank - 2), rank - 1, rank - 2)) if is_transposed and rank > 1 else view.split_as(shape)


@register("matmul")
class OldMatmul(Matmul):
    transposes_x = fields.flag(False, name="transpose_X")
    transposes_weights = fields.flag(False, name="transpose_Y")


@register("bmm")
class BatchedMatmul(Matmul):
    def check_shape(self) -> None:
        super().check_shape()
        self.expect_rank(self.x, 3)
        self.expect_rank(self.weights, 3)
        if self.x.shape[0] != self.weights.shape[0]:
            raise self.error(f"{self.label(self.x)} and {self.label(self.weights)} must hold as many matrices")


@register("mul")
class Mul(Product):
    """Flattens X and Y to matrices, whose rows are the first `*_num_col_dims` axes."""

    x_row_axes = fields.integer(1, name="x_num_col_dims", low=1)
    weight_row_axes = fields.integer(1, name="y_num_col_dims", low=1)
    ignored_attrs = ("scale_x", "scale_y", "scale_out")

    def infer_shape_impl(self) -> None:
        self.expect_min_rank(self.x, self.x_row_axes + 1)
        self.expect_min_rank(self.weights, self.weight_row_axes + 1)
        x, y = self.x.shape, self.weights.shape
        self.check_depths(prod(x[self.x_row_axes :]), prod(y[: self.weight_row_axes]))
        self.describe_result(x[: self.x_row_axes] + y[self.weight_row_axes :], self.x)

    def reference(self) -> None:
        rows = self.x.array.reshape(prod(self.x.shape[: self.x_row_axes]), self.depth)
        self.store_result(
            blas.matmul(rows, self.weights.array.reshape(self.depth, prod(self.weights.shape[self.weight_row_axes :])))
        )

    def is_fully_connected(self) -> bool:
        return super().is_fully_connected() and self.weight_row_axes == 1

    def native_refusal(self) -> str | None:
        spans_axes = self.weights.rank > self.weight_row_axes + 1
        return "its bias covers only part of a row" if self.bias is not None and spans_axes else None


@register("fc")
class FullyConnected(Mul):
    x = fields.input("Input")
    weights = fields.input("W")
    x_row_axes = fields.integer(1, name="in_num_col_dims", low=1)
    activation_type = fields.text("", ("", "relu"))
    fixed_attrs = {"padding_weights": False}

    def choose_activation(self, fused: Activation) -> Activation:
        """`post_op` replaces `activation_type`: rewrites use that to add a scale and a shift."""
        return RELU if self.activation_type and fused == IDENTITY else fused

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_rank(self.weights, 2)
