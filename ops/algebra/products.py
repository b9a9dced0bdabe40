"""Products of vectors and matrices, beyond matmul, and the inverse."""

import numpy as np

from lite.core import Op, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..elementwise.native import emit_elementwise, emit_temporary
from ..epilogue import IDENTITY, NO_ACTIVATION_WORDS, broadcast_shapes
from ..linear.matmul import Matmul
from ..linear.native import emit_linear
from ..reduce import emit_reduce


@register("mv")
class MatrixTimesVector(Matmul):
    weights = fields.input("Vec")

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_rank(self.x, 2)
        self.expect_rank(self.weights, 1)


@register("addmm")
class AddProduct(Op):
    """Alpha * X Y + Beta * Input, where Input broadcasts to the product's shape."""

    x = fields.input("X")
    y = fields.input("Y")
    addend = fields.input("Input")
    out = fields.output("Out")
    alpha = fields.real(1.0, name="Alpha")
    beta = fields.real(1.0, name="Beta")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)
        for tensor, ranks in ((self.x, (2,)), (self.y, (2,)), (self.addend, (1, 2))):
            self.expect_dtype(tensor, self.x.dtype)
            self.expect_rank(tensor, *ranks)
        self.expect_shape(self.y, (self.x.shape[1], self.y.shape[1]))

    def infer_shape_impl(self) -> None:
        shape = (self.x.shape[0], self.y.shape[1])
        if broadcast_shapes(self, shape, self.addend.shape) != shape:
            raise self.error(f"{self.label(self.addend)} must broadcast to {list(shape)}")
        self.out.describe(shape, self.x.dtype, self.addend.lod)

    def reference(self) -> None:
        self.out.store(self.alpha * blas.matmul(self.x.array, self.y.array) + self.beta * self.addend.array)


@native_kernel("gemm", AddProduct)
def add_product(op: AddProduct, tape: TapeBuilder) -> str | None:
    alpha, beta = (IDENTITY.followed_by(factor, 0).words() for factor in (op.alpha, op.beta))
    product = tape.new(op.out.shape)
    emit_linear(tape, product, tape.view(op.x), op.y, op.x.shape[1], False, (None, None, alpha))
    addend = emit_temporary(tape, "copy", tape.view(op.addend), None, beta)
    emit_elementwise(tape, op.out, "add", product, addend, NO_ACTIVATION_WORDS)
    return None


@register("dot")
class Dot(Op):
    """Of two vectors, or of each pair of rows."""

    x = fields.input("X")
    y = fields.input("Y")
    out = fields.output("Out")
    keep_dim = fields.flag(False)
    """In files from before Paddle had tensors of rank 0, the last axis stays."""

    def check_shape(self) -> None:
        self.expect_rank(self.x, 1, 2)
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.expect_dtype(self.y, self.x.dtype)
        self.expect_shape(self.y, self.x.shape)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape[:-1] + (1,) * self.keep_dim, self.x.dtype)

    def reference(self) -> None:
        self.out.store((self.x.array * self.y.array).sum(-1, keepdims=self.keep_dim))


@native_kernel("reduce", Dot)
def dot(op: Dot, tape: TapeBuilder) -> str | None:
    products = emit_temporary(tape, "mul", tape.view(op.x), tape.view(op.y))
    tape.alias(op.out, emit_reduce(tape, products, (op.x.rank - 1,), "sum").split_as(op.out.shape))
    return None


@register("axpy")
class Axpy(Op):
    """Caffe's squeeze-and-excite step: X times one Scale for each image and channel, plus the map Bias."""

    x = fields.input("X")
    scale = fields.input("Scale")
    bias = fields.input("Bias")
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        self.expect_shape(self.bias, self.x.shape)
        self.expect_shape(self.scale, self.x.shape[:2] + (1,) * (self.scale.rank - 2))
        for tensor in (self.scale, self.bias):
            self.expect_dtype(tensor, self.x.dtype)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype)

    def reference(self) -> None:
        self.out.store(self.x.array * self.scale.array.reshape(*self.x.shape[:2], 1, 1) + self.bias.array)


@native_kernel("elementwise", Axpy)
def axpy(op: Axpy, tape: TapeBuilder) -> str | None:
    scaled = emit_temporary(tape, "mul", tape.view(op.x), tape.view(op.scale).split_as((*op.x.shape[:2], 1, 1)))
    emit_elementwise(tape, op.out, "add", scaled, tape.view(op.bias), NO_ACTIVATION_WORDS)
    return None


@register("inverse")
class Inverse(Op):
    x = fields.input("Input")
    out = fields.output("Output")

    def check_shape(self) -> None:
        self.expect_min_rank(self.x, 2)
        self.expect_dtype(self.x, dtypes.FLOAT32, dtypes.FLOAT64)
        if self.x.shape[-1] != self.x.shape[-2]:
            raise self.error(f"{self.label(self.x)} must hold square matrices")

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        try:
            self.out.store(blas.inverse(self.x.array))
        except np.linalg.LinAlgError:
            raise self.data_error(f"{self.label(self.x)} holds a singular matrix") from None
