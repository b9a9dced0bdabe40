"""The definition of convolution. Its C kernels are bound in the modules beside this one."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import ClassVar, NamedTuple

import numpy as np

from lite.core import Array, OpDesc, Scope, blas, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View
from lite.toolchain.instruction_sets import FLOAT

from ..elementwise.native import emit_elementwise
from ..epilogue import NO_ACTIVATION_WORDS, Weighted
from ..spatial import MAX_WINDOW, Pads, Windowed, same_pads, zero_padded


class Ending(NamedTuple):
    """Where a kernel writes, and what it does to each value first."""

    out: View
    residual: View | None
    bias: View | None
    activation: tuple[int, ...]
    """Its words: a `lite_activation`, or for an integer kernel a `lite_recoding`."""
    tables: tuple[View, ...] = ()
    """For an integer kernel: a pixel of the codes for zero, and the recoding's table."""


class Convolution(Windowed, Weighted):
    """What plain and transposed convolutions share."""

    x = fields.input("Input")
    weights = fields.input("Filter")
    out = fields.output("Output")
    dilations = fields.integers((1,), low=1, high=MAX_WINDOW)
    groups = fields.integer(1, low=1)

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.strides = self.per_axis(self.strides, "strides")
        self.dilations = self.per_axis(self.dilations, "dilations")
        if self.padding_algorithm == "SAME":  # as Paddle does
            self.dilations = (1,) * self.spatial_rank
        self.pads: Pads = self.explicit_pads()
        self.channel_axis = -1 if self.is_channels_last else 1

    def check_operands(self) -> None:
        x, weights, rank = self.x, self.weights, self.spatial_rank + 2
        if len(x.shape) != rank or len(weights.shape) != rank or x.dtype is not dtypes.FLOAT32:
            self.expect_rank(x, rank)
            self.expect_rank(weights, rank)
            self.expect_dtype(x, *dtypes.FLOATS)
        if weights.dtype != x.dtype or 0 in weights.shape:
            raise self.error(f"{self.label(weights)} must be {x.dtype}, and not empty")

    def check_channels(self, wanted: int) -> None:
        found = self.x.shape[self.channel_axis]
        if found != wanted:
            layout = "last" if self.is_channels_last else "second"
            raise self.error(f"{self.label(self.x)} must have {wanted} channels, on its {layout} axis, not {found}")

    def window(self, tap: Sequence[int], sizes: Sequence[int]) -> tuple[slice, ...]:
        """For the references: the pixels of the padded, larger image that one tap meets, `sizes` of them."""
        steps = zip(tap, self.dilations, sizes, self.strides)
        ranges = (slice(at * apart, at * apart + (size - 1) * step + 1, step) for at, apart, size, step in steps)
        return (slice(None), slice(None), *ranges)

    def ending(self, tape: TapeBuilder, takes_residual: bool = True) -> Ending:
        """The ending for a kernel to apply. Call `finish` with it after adding the kernel's steps."""
        residual, bias = self.residual, tape.optional(self.bias)
        if residual is None:
            return Ending(self.output_image(tape), None, bias, self.activation_words)
        if takes_residual and residual.shape == self.result_shape:
            return Ending(self.output_image(tape), self.input_image(tape, residual), bias, self.activation_words)
        return Ending(tape.new_image(self.shape_from_format(self.result_shape)), None, bias, NO_ACTIVATION_WORDS)

    def finish(self, tape: TapeBuilder, ending: Ending) -> None:
        """Adds the residual in a step of its own, if the kernel could not."""
        if self.residual is not None and ending.residual is None:
            result = ending.out.permuted(self.shape_to_format((0, 1, 2, 3)))
            emit_elementwise(tape, self.out, "add", result, tape.view(self.residual), self.activation_words)


class Filtering(Convolution):
    """What plain and deformable convolutions share. Filter is [filters, channels / groups, height, width]."""

    measure_names: ClassVar[tuple[str, ...]] = ("channels", "filters", "kernel_size", "pixels", "tile_fill")

    def check_shape(self) -> None:
        self.check_operands()
        self.check_channels(self.weights.shape[1] * self.groups)
        if self.weights.shape[0] % self.groups:
            raise self.error(f"{self.label(self.weights)} must have a multiple of {self.groups} (groups) filters")

    def infer_shape_impl(self) -> None:
        batch, _, *sizes = self.shape_from_format(self.x.shape)
        filters, _, *kernel = self.weights.shape
        if self.padding_algorithm == "SAME":
            self.pads = same_pads(sizes, kernel, self.strides)
        shape = [batch, filters]
        for size, taps, stride, dilation, pad in zip(sizes, kernel, self.strides, self.dilations, self.pads):
            room = size + pad[0] + pad[1] - (taps - 1) * dilation - 1
            if room < 0:
                raise self.error(f"{self.label(self.x)} is too small for a kernel of {kernel} with padding {self.pads}")
            shape.append(room // stride + 1)
        self.describe_result(self.shape_to_format(tuple(shape)), self.x)

    def channel_count(self) -> int | None:
        return self.weights.shape[0] if self.weights.rank == self.spatial_rank + 2 else None

    def scaled_weights(self, scale: Array) -> Array:
        scaled: Array = self.weights.array * scale.reshape(-1, *[1] * (self.spatial_rank + 1))
        return scaled

    def convolve(self, x: Array, weights: Array) -> Array:
        """For the references: the sums for an NCHW input, in the op's own format."""
        x = zero_padded(self, x, self.pads)
        batch, filters, *sizes = self.shape_from_format(self.result_shape)
        _, channels, *kernel = weights.shape
        weights = weights.reshape(self.groups, -1, channels, *kernel)
        result = np.zeros((batch, self.groups, filters // self.groups, prod(sizes)), x.dtype)
        for tap in np.ndindex(*kernel):
            pixels = x[self.window(tap, sizes)].reshape(batch, self.groups, channels, prod(sizes))
            factors = np.ascontiguousarray(weights[(..., *tap)])
            result += factors * pixels if channels == 1 else blas.matmul(factors, pixels)
        return self.array_to_format(result.reshape(batch, filters, *sizes))

    def filter_measures(self) -> dict[str, float]:
        filters, channels, *kernel = self.weights.shape
        return {"channels": channels, "filters": filters // self.groups, "kernel_size": prod(kernel)}

    def fixed_measures(self) -> Mapping[str, float]:
        return self.filter_measures() if self.weights.is_weight and self.weights.rank > 2 else {}

    def measures(self) -> Mapping[str, float]:
        batch, _, *sizes = self.shape_from_format(self.result_shape)
        # Winograd takes the phases of a dilation in turn, but in a lone image those of a row together.
        pixels = batch * prod(sizes) // prod(self.dilations[: -1 if batch == 1 else None])
        covered = prod([-(-size // (4 * apart)) * 4 * apart for size, apart in zip(sizes, self.dilations)])
        return self.filter_measures() | {"pixels": pixels, "tile_fill": prod(sizes) / covered}


@register("conv2d", "depthwise_conv2d")
class Conv2d(Filtering):
    input_gate = fields.optional_input("InputGate")
    output_gate = fields.optional_input("OutputGate")
    """lite's own: [N, C, 1, 1] factors for the input, and for the result with its bias."""
    follows_relu = fields.flag(False)
    """lite's own hint, which changes no result: the input is likely to hold many zeros."""
    measure_names = (*Filtering.measure_names, "follows_relu")

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.is_gated = self.input_gate is not None or self.output_gate is not None
        if self.is_gated and (self.is_channels_last or self.groups != 1 or self.spatial_rank != 2):
            raise self.model_error("only a two-dimensional NCHW convolution without groups takes gates")

    def infer_shape_impl(self) -> None:
        super().infer_shape_impl()
        if self.is_gated:
            for gate, gated in ((self.input_gate, self.x.shape), (self.output_gate, self.result_shape)):
                self.expect_shape(gate, (*gated[:2], 1, 1))
                self.expect_dtype(gate, self.x.dtype)

    def reference(self) -> None:
        x = self.x.array if self.input_gate is None else self.x.array * self.input_gate.array
        self.store_result(self.convolve(self.array_from_format(x), self.weights.array), self.output_gate)

    def filter_measures(self) -> dict[str, float]:
        return super().filter_measures() | {"follows_relu": self.follows_relu}

    def channel_count(self) -> int | None:
        return None if self.is_gated else super().channel_count()


Refusal = Callable[[Conv2d], str | None]
Emit = Callable[[Conv2d, TapeBuilder], str | None]


def conv_kernel(
    name: str, refusal: Refusal, takes_gates: bool = False, arithmetic: str = FLOAT
) -> Callable[[Emit], object]:
    """Registers a kernel for 2-D convolutions with a constant filter, which `refusal` may object to.

    The filter is usually a weight, and the objection then comes at load and not for each shape.
    """

    def rules_out(op: Conv2d) -> str | None:
        if op.spatial_rank != 2:
            return "it is not two-dimensional"
        if op.is_gated and not takes_gates:
            return "it has a gate"
        return refusal(op) if op.weights.is_weight and op.weights.rank == 4 else None

    def add(emit: Emit) -> object:
        def emit_or_refuse(op: Conv2d, tape: TapeBuilder) -> str | None:
            if not op.weights.is_weight:
                reason = refusal(op) if op.weights.has_data else "the filter is not a constant"
                if reason:
                    return reason
            return emit(op, tape)

        return native_kernel(name, Conv2d, layout="channels last", rules_out=rules_out, arithmetic=arithmetic)(
            emit_or_refuse
        )

    return add
