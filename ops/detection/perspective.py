"""Warping quadrilaterals of a feature map into rectangles."""

import numpy as np

from lite.core import Array, Op, dtypes, fields, register

from .batches import image_count, image_of_each_row, rows_per_image
from .boxes import expect_coordinates, round_half_up
from .sampling import bilinear

# Paddle's margins: within the first, coordinates count as equal, and the second keeps a flat region's matrix finite.
_NEAR, _DETERMINANT_EPSILON = 1e-4, 1e-5


def _is_inside(x: Array, y: Array, quad: Array) -> Array:
    """Whether points are in a quadrilateral or on its edge."""
    is_on_edge, crosses_oddly = np.zeros(x.shape, bool), np.zeros(x.shape, bool)
    for (x0, y0), (x1, y1) in zip(quad, np.roll(quad, -1, axis=0)):
        if abs(y0 - y1) < _NEAR:
            is_level = (abs(y - y0) < _NEAR) & (abs(y - y1) < _NEAR)
            is_on_edge |= is_level & (min(x0, x1) - x < _NEAR) & (x - max(x0, x1) < _NEAR)
            continue
        gap = (y - y0) * (x1 - x0) / (y1 - y0) + x0 - x
        past_top, past_bottom = y - min(y0, y1), y - max(y0, y1)
        is_on_edge |= (abs(gap) < _NEAR) & (past_top > -_NEAR) & (past_bottom < _NEAR)
        crosses_oddly ^= (gap > _NEAR) & (past_top >= _NEAR) & (past_bottom < _NEAR)
    return is_on_edge | crosses_oddly


@register("roi_perspective_transform")
class RoiPerspectiveTransform(Op):
    """A region is x and y of four corners, clockwise from the top left. It keeps its proportions, and zeros follow."""

    x = fields.input("X")
    rois = fields.input("ROIs")
    out = fields.output("Out")
    mask = fields.optional_output("Mask")
    matrices = fields.optional_output("TransformMatrix")
    spatial_scale = fields.real(1.0)
    transformed_height = fields.integer(1, low=1)
    transformed_width = fields.integer(1, low=1)
    unused_outputs = ("Out2InIdx", "Out2InWeights")

    def check_shape(self) -> None:
        expect_coordinates(self, self.x, self.rois)
        self.expect_rank(self.x, 4)
        images = image_count(self, self.rois, None)
        self.expect_shape(self.rois, (self.rois.shape[0], 8))
        if images > self.x.shape[0]:
            raise self.error(f"{self.label(self.rois)} is for {images} images, more than {self.label(self.x)} has")

    def infer_shape_impl(self) -> None:
        count, sizes = self.rois.shape[0], (self.transformed_height, self.transformed_width)
        self.out.describe((count, self.x.shape[1], *sizes), self.x.dtype, self.rois.lod)
        if self.mask is not None:
            self.mask.describe((count, 1, *sizes), dtypes.INT32)
        if self.matrices is not None:
            self.matrices.describe((count, 9), self.x.dtype)

    def matrix(self, quad: Array) -> Array:
        """Takes an output's (column, row, 1) to homogeneous coordinates in X."""
        top, right, bottom, left = np.hypot(*(quad - np.roll(quad, -1, axis=0)).T)
        last_row = max(self.transformed_height, 2) - 1
        natural = round_half_up((top + bottom) * last_row / (right + left))
        last_column = np.fmax(np.fmin(natural, self.transformed_width - 1), 1)
        (x1, y1), (x2, y2), (x3, y3) = quad[1] - quad[2], quad[3] - quad[2], quad[0] - quad[1] + quad[2] - quad[3]
        tilts = np.array([x3 * y2 - x2 * y3, x1 * y3 - x3 * y1]) / (x1 * y2 - x2 * y1 + _DETERMINANT_EPSILON)
        ends = quad[[1, 3]].T
        slopes = np.vstack([ends - quad[0, :, None] + tilts * ends, tilts]) / (last_column, last_row)
        return np.column_stack([slopes, [*quad[0], 1]]).astype(quad.dtype)

    def reference(self) -> None:
        height, width = self.x.shape[2:]
        quads = self.rois.array.reshape(-1, 4, 2) * np.float32(self.spatial_scale)
        rows, columns = np.indices(self.out.shape[2:], quads.dtype)
        result, masks = np.zeros(self.out.shape, self.out.dtype), np.zeros((len(quads), 1, *rows.shape), bool)
        matrices = np.array([self.matrix(quad) for quad in quads])
        for index, image in enumerate(image_of_each_row(rows_per_image(self, self.rois, None))):
            x, y, scale = (across * columns + down * rows + shift for across, down, shift in matrices[index])
            x, y = x / scale, y / scale
            margin = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y)) + 0.5
            masks[index] = _is_inside(x, y, quads[index]) & (margin >= _NEAR)
            samples = bilinear(self.x.array[image], np.clip(y, 0, height - 1), np.clip(x, 0, width - 1))
            result[index] = np.where(masks[index], samples, 0)
        self.out.store(result)
        if self.mask is not None:
            self.mask.store(masks)
        if self.matrices is not None:
            self.matrices.store(matrices.reshape(-1, 9))
