"""Boxes laid round each cell of a feature map. They follow from shapes alone, so they are computed while planning."""

from math import sqrt

import numpy as np

from lite.core import Array, Op, Shape, dtypes, fields, register

from .boxes import corners, round_half_up

_SAME_RATIO = 1e-6
# Each ratio is compared with all before it.
_MOST_VALUES = 1024


class BoxGrid(Op):
    """The same few boxes at every cell, and four variances for each box."""

    x = fields.input("Input", shape_only=True)
    boxes = fields.output("Boxes")
    box_variances = fields.output("Variances")
    variances = fields.reals((0.1, 0.1, 0.2, 0.2))
    offset = fields.real(0.5)

    def boxes_per_cell(self) -> int:
        raise NotImplementedError

    def grid(self) -> Array:
        """The boxes, as [height, width, boxes per cell, 4]."""
        raise NotImplementedError

    def expect_positive(self, *names: str) -> None:
        for name in names:
            values = getattr(self, name)
            if not 0 < len(values) <= _MOST_VALUES or not all(0 < value < np.inf for value in values):
                raise self.model_error(
                    f"attribute {name} must hold positive numbers that are finite, and at most {_MOST_VALUES} of them, "
                    f"but is {list(values[:16])}"
                )

    def cells(self) -> Array:
        """The column and row of each cell, as [height, width, 1, 2]."""
        return np.indices(self.x.shape[2:])[::-1].transpose(1, 2, 0)[:, :, None]

    def grid_shape(self) -> Shape:
        return (*self.x.shape[2:], self.boxes_per_cell(), 4)

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        if len(self.variances) != 4:
            raise self.model_error(f"attribute variances must hold 4 values, but is {list(self.variances)}")

    def infer_shape_impl(self) -> None:
        self.boxes.describe(self.grid_shape(), dtypes.FLOAT64 if self.x.dtype == dtypes.FLOAT64 else dtypes.FLOAT32)
        self.box_variances.describe_like(self.boxes)

    def reference(self) -> None:
        self.boxes.store(self.grid().reshape(self.boxes.shape))
        self.box_variances.store(np.tile(np.array(self.variances, self.boxes.dtype), (*self.boxes.shape[:-1], 1)))


class Priors(BoxGrid):
    """Boxes in fractions of the image's width and height."""

    image = fields.input("Image", shape_only=True)
    clip = fields.flag(True)
    step_w = fields.real(0.0)
    step_h = fields.real(0.0)
    img_w = fields.integer(0, low=0)
    img_h = fields.integer(0, low=0)
    """Paddle-Lite's way to give a size other than that of Image."""
    ignored_attrs = ("order", "prior_num")

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_rank(self.image, 4)
        if not (0 <= self.step_w < np.inf and 0 <= self.step_h < np.inf):
            raise self.model_error(f"step_w and step_h must be 0 or more, but are {self.step_w} and {self.step_h}")

    def image_size(self) -> Array:
        return np.array((self.img_w, self.img_h) if self.img_w and self.img_h else self.image.shape[:1:-1], np.float32)

    def steps(self) -> Array:
        if self.step_w and self.step_h:
            return np.array((self.step_w, self.step_h), np.float32)
        return self.image_size() / np.maximum(self.x.shape[:1:-1], 1).astype(np.float32)

    def placed(self, sizes: Array, shifts: Array | float = 0) -> Array:
        """Boxes of these widths and heights, this far from the centre of each cell."""
        centres = (self.cells() + self.offset) * self.steps() + shifts
        boxes: Array = corners(centres, sizes) / np.tile(self.image_size(), 2)
        return np.clip(boxes, 0, 1) if self.clip else boxes


def _stretched(size: float, ratio: float) -> tuple[float, float]:
    return size * sqrt(ratio), size / sqrt(ratio)


@register("prior_box")
class PriorBox(Priors):
    """SSD's priors: each of `min_sizes` at each ratio, and a square between it and its entry in `max_sizes`."""

    min_sizes = fields.reals()
    max_sizes = fields.reals(())
    aspect_ratios = fields.reals(())
    flip = fields.flag(True)
    min_max_aspect_ratios_order = fields.flag(False)

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_positive("min_sizes", *(name for name in ("max_sizes", "aspect_ratios") if getattr(self, name)))
        if len(self.max_sizes) not in (0, len(self.min_sizes)):
            raise self.model_error(f"max_sizes {list(self.max_sizes)} must be empty or as long as min_sizes")

    def ratios(self) -> list[float]:
        ratios = [1.0]
        for ratio in self.aspect_ratios:
            if all(abs(ratio - earlier) >= _SAME_RATIO for earlier in ratios):
                ratios += (ratio, 1 / ratio) if self.flip else (ratio,)
        return ratios

    def boxes_per_cell(self) -> int:
        return len(self.ratios()) * len(self.min_sizes) + len(self.max_sizes)

    def grid(self) -> Array:
        sizes, ratios = [], self.ratios()
        for index, smallest in enumerate(self.min_sizes):
            group = [_stretched(smallest, ratio) for ratio in ratios]
            if self.max_sizes:
                position = 1 if self.min_max_aspect_ratios_order else len(group)
                group.insert(position, _stretched(sqrt(smallest * self.max_sizes[index]), 1))
            sizes += group
        return self.placed(np.array(sizes))


@register("density_prior_box")
class DensityPriorBox(Priors):
    """Each of `fixed_sizes` at each ratio, repeated on a square lattice whose side is its entry in `densities`."""

    fixed_sizes = fields.reals()
    fixed_ratios = fields.reals()
    densities = fields.integers(low=1)
    flatten_to_2d = fields.flag(False)

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_positive("fixed_sizes", "fixed_ratios")
        if len(self.densities) != len(self.fixed_sizes):
            raise self.model_error(f"densities {list(self.densities)} must be as long as fixed_sizes")

    def boxes_per_cell(self) -> int:
        return len(self.fixed_ratios) * sum(density**2 for density in self.densities)

    def grid_shape(self) -> Shape:
        height, width, boxes, _ = shape = super().grid_shape()
        return (height * width * boxes, 4) if self.flatten_to_2d else shape

    def grid(self) -> Array:
        step = int(self.steps().sum() / 2)
        sizes, shifts = [], []
        for size, density in zip(self.fixed_sizes, self.densities):
            lattice = (np.indices((density, density))[::-1].reshape(2, -1).T + 0.5) * (step // density) - step / 2
            for ratio in self.fixed_ratios:
                sizes.append(np.broadcast_to(_stretched(size, ratio), lattice.shape))
                shifts.append(lattice)
        boxes = self.placed(np.concatenate(sizes), np.concatenate(shifts))
        return np.clip(boxes, (0, 0, -np.inf, -np.inf), (np.inf, np.inf, 1, 1))


@register("anchor_generator")
class AnchorGenerator(BoxGrid):
    """Faster R-CNN's anchors, in pixels: each of `anchor_sizes` at each ratio of height to width."""

    boxes = fields.output("Anchors")
    anchor_sizes = fields.reals()
    aspect_ratios = fields.reals()
    stride = fields.reals((16.0, 16.0))

    def check_shape(self) -> None:
        super().check_shape()
        self.expect_positive("anchor_sizes", "aspect_ratios", "stride")
        if len(self.stride) != 2:
            raise self.model_error(f"attribute stride must hold 2 values, but is {list(self.stride)}")

    def boxes_per_cell(self) -> int:
        return len(self.aspect_ratios) * len(self.anchor_sizes)

    def grid(self) -> Array:
        stride, ratios = np.array(self.stride, np.float32), np.array(self.aspect_ratios, np.float32)
        widths = round_half_up(np.sqrt(stride.prod() / ratios))
        bases = np.stack([widths, round_half_up(widths * ratios)], axis=-1)
        sizes = bases[:, None] * (np.array(self.anchor_sizes)[:, None] / stride)
        return corners(self.cells() * stride + self.offset * (stride - 1), sizes.reshape(-1, 2) - 1)
