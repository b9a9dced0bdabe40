"""Interpolation: nearest and linear in one to three dimensions, and bicubic."""

from math import prod
from typing import NamedTuple

import numpy as np

from lite.core import Array, OpDesc, Scope, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import WORK_PER_ELEMENT

from .spatial import DATA_FORMATS, ImageOp

_RANKS = {"nearest": (4, 5), "linear": (3,), "bilinear": (4,), "trilinear": (5,), "bicubic": (4,)}
_HALF = np.float32(0.5)


class Samples(NamedTuple):
    """Along one axis, each output takes (1 - weight) of the input at `first` and `weight` of the one at `second`."""

    first: Array
    second: Array
    weight: Array


def _cubic_weight(distance: Array) -> Array:
    """Keys' kernel with a = -0.75, for distances up to 2."""
    near = (1.25 * distance - 2.25) * distance**2 + 1
    weight: Array = np.where(distance <= 1, near, -0.75 * (distance - 1) * (distance - 2) ** 2)
    return weight


@register(*(f"{method}_interp{suffix}" for method in _RANKS for suffix in ("", "_v2")))
class Interpolate(ImageOp):
    """The output's size comes from SizeTensor, OutSize, Scale, `scale` or `out_*`, whichever is first."""

    x = fields.input("X")
    size_list = fields.input_list("SizeTensor", required=False, decides_shape=True)
    out_size = fields.optional_input("OutSize", decides_shape=True)
    scale_tensor = fields.optional_input("Scale", decides_shape=True)
    out = fields.output("Out")
    data_format = fields.text("NCHW", DATA_FORMATS, name="data_layout")
    out_d = fields.integer(-1)
    out_h = fields.integer(-1)
    out_w = fields.integer(-1)
    scale = fields.reals(())
    interp_method = fields.text("")
    align_corners = fields.flag(True)
    align_mode = fields.integer(1, low=0, high=1)

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.interp_method = self.interp_method or self.type.partition("_")[0]

    def allowed_ranks(self) -> tuple[int, ...]:
        if self.interp_method not in _RANKS:
            raise self.model_error(f"attribute interp_method is {self.interp_method!r}, not one of {', '.join(_RANKS)}")
        return _RANKS[self.interp_method]

    def check_shape(self) -> None:
        self.expect_rank(self.x, *self.allowed_ranks())
        self.expect_dtype(self.x, *dtypes.NUMBERS)
        self.expect_size(self.out_size, self.x.rank - 2)
        for tensor in (*self.size_list, self.out_size):
            self.expect_dtype(tensor, *dtypes.INDICES)
        if self.size_list and [tensor.size for tensor in self.size_list] != [1] * (self.x.rank - 2):
            raise self.error(f"SizeTensor must be {self.x.rank - 2} tensors of one value, but is {self.size_list}")
        if 0 in self.shape_from_format(self.x.shape)[2:]:
            raise self.error(f"{self.label(self.x)} has no pixels")

    def scales(self) -> tuple[float, ...]:
        """One for each spatial axis, or none."""
        given = self.scale if self.scale_tensor is None else tuple(self.scale_tensor.array.ravel().tolist())
        count = self.x.rank - 2
        if self.size_list or not given or (self.scale_tensor is None and max(given) <= 0):
            return ()
        if not all(2**-31 < scale < 2**31 for scale in given) or 1 < len(given) < count:
            raise self.error(
                f"the scale must be 1 or {count} positive numbers from 2^-31 to 2^31, but is {list(given)}"
            )
        return given * count if len(given) == 1 else given[:count]

    def infer_shape_impl(self) -> None:
        batch, channels, *in_sizes = self.shape_from_format(self.x.shape)
        if self.size_list:
            sizes = [tensor.array.item() for tensor in self.size_list]
        elif self.out_size is not None:
            sizes = self.out_size.array.ravel().tolist()
        elif scales := self.scales():
            sizes = [int(np.float32(size) * np.float32(scale)) for size, scale in zip(in_sizes, scales)]
        else:
            sizes = [self.out_d, self.out_h, self.out_w][-len(in_sizes) :]
        if min(sizes) < 1:
            raise self.error(f"the output's size must be positive, but is {sizes} for {self.label(self.x)}")
        self.out.describe(self.shape_to_format((batch, channels, *sizes)), self.x.dtype)

    def ratios(self) -> list[np.float32]:
        """For each spatial axis, the distance in the input between neighbouring outputs."""
        in_sizes, sizes = (self.shape_from_format(tensor.shape)[2:] for tensor in (self.x, self.out))
        if in_sizes == sizes:  # Paddle copies, whatever the scale
            return [np.float32(1)] * len(sizes)
        scales = self.scales() if self.type.endswith("_v2") else ()
        ratios = []
        for axis, (in_size, size) in enumerate(zip(in_sizes, sizes)):
            if size == 1:
                ratios.append(0.0)
            elif self.align_corners:
                ratios.append((in_size - 1) / (size - 1))
            else:
                ratios.append(1 / float(np.float32(scales[axis])) if scales else in_size / size)
        return list(map(np.float32, ratios))

    def samples(self) -> list[Samples]:
        """For each spatial axis. The arithmetic is float32, as Paddle's is, since it decides which pixel is taken."""
        found = []
        in_sizes, sizes = (self.shape_from_format(tensor.shape)[2:] for tensor in (self.x, self.out))
        for ratio, in_size, size in zip(self.ratios(), in_sizes, sizes):
            index = np.arange(size, dtype=np.float32)
            if self.interp_method == "nearest":
                position = np.floor((ratio * index).astype(np.float64) + 0.5 * self.align_corners)
            elif self.align_mode == 0 and not self.align_corners:
                position = np.maximum(ratio * (index + _HALF) - _HALF, 0)
            else:
                position = ratio * index
            first = np.minimum(position, in_size - 1, dtype=np.float64).astype(np.int32)  # float32 can round up
            found.append(Samples(first, np.minimum(first + 1, in_size - 1), (position - first).astype(np.float32)))
        return found

    def _cubic(self, result: Array) -> Array:
        for axis, (ratio, size) in enumerate(zip(self.ratios(), self.shape_from_format(self.out.shape)[2:]), 2):
            index = np.arange(size, dtype=np.float32)
            position = ratio * index if self.align_corners else ratio * (index + _HALF) - _HALF
            taps = np.floor(position) + np.arange(-1, 3)[:, None]
            weights = _cubic_weight(np.abs(taps - position)).reshape(4, size, *[1] * (3 - axis))
            pixels = np.clip(taps, 0, result.shape[axis] - 1).astype(np.intp)
            result = np.sum([result.take(at, axis) * weight for at, weight in zip(pixels, weights)], 0)
        return result

    def reference(self) -> None:
        result = self.array_from_format(self.x.array)
        sizes = self.shape_from_format(self.out.shape)
        for axis in range(3, result.ndim):  # they are resized in turn
            self.expect_room(*sizes[:axis], *result.shape[axis:])
        if self.interp_method == "bicubic":
            self.out.store(self.array_to_format(self._cubic(result)))
            return
        for axis, (first, second, weight) in enumerate(self.samples(), 2):
            if self.interp_method == "nearest":
                result = result.take(first, axis)
            else:
                weight = weight.reshape(-1, *[1] * (result.ndim - 1 - axis))
                result = result.take(first, axis) * (1 - weight) + result.take(second, axis) * weight
        self.out.store(self.array_to_format(result))

    def whole_factor(self) -> int | None:
        """n, if for any input this repeats each pixel of an NCHW image n times each way."""
        sized: list[Tensor | None] = [*self.size_list, self.out_size, self.scale_tensor]
        if self.interp_method != "nearest" or self.align_corners or self.is_channels_last or any(sized):
            return None
        factors = set(self.scale)
        # Only a power of two has a reciprocal that float32 holds exactly.
        return int(factors.pop()) if len(factors) == 1 and factors <= {2, 4, 8, 16, 32} else None


def _planes_of(op: Interpolate, tape: TapeBuilder) -> View | None:
    """An image that lies as planes, as a batch of them. Putting its channels last and back would cost more than all."""
    view = tape.view(op.x)
    if op.x.rank != 4 or op.is_channels_last or view.strides[3] != 1 or view.shape[3] == 1:
        return None
    return view.reshaped((view.shape[0] * view.shape[1], 1, *view.shape[2:]))


def _as_row(op: Interpolate, line: View) -> View:
    line = line.permuted(op.shape_from_format((0, 1, 2)))
    return line.split_as((*line.shape[:2], 1, line.shape[2]))


@native_kernel("resize", Interpolate, layout="channels last, or planes")
def resize(op: Interpolate, tape: TapeBuilder) -> str | None:
    if op.x.rank > 4 or op.interp_method == "bicubic":
        return "it is not nearest or linear in one or two dimensions"
    tables = [np.stack((s.first, s.second, s.weight.view(np.int32)), 1) for s in op.samples()]
    planes = _planes_of(op, tape)
    if planes is not None:
        source, out = planes, tape.output(op.out).split_as((planes.shape[0], 1, *op.out.shape[2:]))
    elif op.x.rank == 4:
        source, out = op.input_image(tape, op.x), op.output_image(tape)
    else:  # a line is an image of one row
        tables.insert(0, np.zeros((1, 3), np.int32))
        source = _as_row(op, tape.view(op.x))
        source = source if source.is_dense_along(1) else tape.copied_image(source)
        out = _as_row(op, tape.output(op.out, None if op.is_channels_last else (0, 2, 1)))
    table = np.concatenate(tables)
    tape.stage(
        "resize" if planes is None else "resize_planes",
        (out, source, None, tape.constant(table)),
        Window(0),
        (op.interp_method != "nearest",),
        work=prod(out.shape) * WORK_PER_ELEMENT,
        scratch=0 if planes is None else 8 * (out.shape[3] + 16),
        channel_slices=-(-out.shape[1] // 16),
    )
    return None
