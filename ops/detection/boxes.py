"""The geometry of boxes, which are [..., 4] arrays of left, top, right and bottom.

`pixel` is 1 where the corners are pixel numbers, so that a box includes its last row and column, and otherwise 0.
"""

import numpy as np

from lite.core import Array, Op, Tensor, dtypes

COORDINATES = (dtypes.FLOAT32, dtypes.FLOAT64)


def expect_coordinates(op: Op, first: Tensor, *others: Tensor | None) -> None:
    """The tensors must share a floating-point dtype."""
    op.expect_dtype(first, *COORDINATES)
    for tensor in others:
        op.expect_dtype(tensor, first.dtype)


def expect_boxes(op: Op, tensor: Tensor, *ranks: int) -> None:
    if ranks:
        op.expect_rank(tensor, *ranks)
    if tensor.shape[-1:] != (4,):
        raise op.error(f"the last axis of {op.label(tensor)} must have size 4")


def round_half_up(values: Array) -> Array:
    """As C rounds sizes. NumPy would take halves to the even neighbour."""
    rounded: Array = np.floor(values + 0.5)
    return rounded


def centres_and_sizes(boxes: Array, pixel: int) -> tuple[Array, Array]:
    sizes = boxes[..., 2:] - boxes[..., :2] + pixel
    return boxes[..., :2] + sizes / 2, sizes


def corners(centres: Array, sizes: Array, pixel: int = 0) -> Array:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2 - pixel], axis=-1)


def decoded(priors: Array, deltas: Array, pixel: int, most_growth: float = np.inf) -> Array:
    """Priors, moved by the first two deltas times their size and grown by the exponentials of the last two."""
    centres, sizes = centres_and_sizes(priors, pixel)
    return corners(deltas[..., :2] * sizes + centres, np.exp(np.minimum(deltas[..., 2:], most_growth)) * sizes, pixel)


def clipped(boxes: Array, height_and_width: Array, pixel: int) -> Array:
    last = height_and_width[..., [1, 0, 1, 0]] - pixel
    inside: Array = np.maximum(np.where(boxes > last, last, boxes), 0)
    return inside


def original_sizes(image_info: Array) -> Array:
    """The height and width of images before they were resized, from rows of height, width and scale."""
    return round_half_up(image_info[..., :2] / image_info[..., 2:3])


def areas(boxes: Array, pixel: int) -> Array:
    sides = boxes[..., 2:] - boxes[..., :2]
    return np.where((sides < 0).any(axis=-1), 0, (sides + pixel).prod(axis=-1))


def overlaps(first: Array, second: Array, pixel: int) -> Array:
    """Intersection over union, with broadcasting."""
    are_apart = ((second[..., :2] > first[..., 2:]) | (second[..., 2:] < first[..., :2])).any(axis=-1)
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = (sides + pixel).prod(axis=-1)
    return np.where(are_apart, 0, shared / (areas(first, pixel) + areas(second, pixel) - shared))
