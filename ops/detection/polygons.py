"""The overlap of polygons, which need not be convex."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from lite.core import Array

from .boxes import overlaps

Polygon = list[complex]


def _edges(polygon: Polygon) -> Iterator[tuple[complex, complex]]:
    return zip(polygon, polygon[1:] + polygon[:1])


def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


def _signed_area(polygon: Polygon) -> float:
    return sum(_cross(start, end) for start, end in _edges(polygon)) / 2


def _left_of(polygon: Polygon, start: complex, end: complex) -> Polygon:
    """The part of a polygon on the left of a line."""
    part = []
    for here, following in _edges(polygon):
        side, next_side = _cross(end - start, here - start), _cross(end - start, following - start)
        if side >= 0:
            part.append(here)
        if side * next_side < 0:
            part.append(here + (following - here) * side / (side - next_side))
    return part


def _overlap(first: Polygon, second: Polygon) -> float:
    # `second` is a signed sum of triangles that fan out from one corner, and a triangle is easy to clip to.
    shared = 0.0
    for edge in pairwise(second[1:]):
        triangle, part = [second[0], *edge], first
        if area := _signed_area(triangle):
            for start, end in _edges(triangle if area > 0 else triangle[::-1]):
                part = _left_of(part, start, end)
            shared += _signed_area(part) if area > 0 else -_signed_area(part)
    union = abs(_signed_area(first)) + abs(_signed_area(second)) - abs(shared)
    return abs(shared) / union if union else 0.0


def polygon_overlaps(one: Array, others: Array) -> Array:
    """The intersection over union of one polygon with each of several. A polygon is x and y of each corner in turn."""
    points = np.vstack([one, others]).astype(np.float64).reshape(len(others) + 1, -1, 2)
    bounds = np.hstack([points.min(axis=1), points.max(axis=1)])
    first, *rest = (points[..., 0] + 1j * points[..., 1]).tolist()
    are_near = overlaps(bounds[0], bounds[1:], 0) > 0
    return np.array([_overlap(first, other) if is_near else 0 for other, is_near in zip(rest, are_near)], one.dtype)
