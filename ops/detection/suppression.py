"""Non-maximum suppression in NumPy, for all the ops that use it. kernels_c/kernels/suppression.c is its twin."""

import numpy as np

from lite.core import Array

from .boxes import overlaps
from .polygons import polygon_overlaps

# As in kernels_c/kernels/suppression.h.
_KEY_BYTES, _KEPT_BOX_BYTES, _MOST_LANES = 8, 24, 16


def workspace_bytes(keys: int, kept_boxes: int) -> int:
    return keys * _KEY_BYTES + (kept_boxes + _MOST_LANES) * _KEPT_BOX_BYTES


def at_most(count: int, limit: int) -> int:
    """A negative limit is none."""
    return count if limit < 0 else min(count, limit)


def best_first(scores: Array, limit: int = -1, above: float | None = None) -> Array:
    """The positions of the highest scores, up to `limit` of them. Equal scores keep their order."""
    chosen = np.arange(len(scores)) if above is None else np.flatnonzero(scores > np.float32(above))
    return chosen[np.argsort(-scores[chosen], kind="stable")[: at_most(len(chosen), limit)]]


def greedy(boxes: Array, threshold: float, eta: float, pixel: int, limit: int = -1) -> Array:
    """The positions of the boxes, given best first, that overlap no earlier kept one by more than the threshold.

    While the threshold is over a half, each kept box multiplies it by `eta`.
    """
    kept: list[int] = []
    bound, shrink = np.array([threshold, eta], np.float32).astype(boxes.dtype)
    waiting, worst = np.arange(len(boxes)), np.full(len(boxes), -np.inf, boxes.dtype)
    while len(waiting) and len(kept) != limit:
        kept.append(waiting[0])
        if shrink < 1 and bound > 0.5:
            bound *= shrink
        box, others = boxes[waiting[0]], boxes[waiting[1:]]
        worst = np.maximum(worst[1:], overlaps(others, box, pixel) if len(box) == 4 else polygon_overlaps(box, others))
        waiting, worst = waiting[1:][worst <= bound], worst[worst <= bound]
    return np.array(kept, np.intp)


def decays(boxes: Array, pixel: int, sigma: float | None) -> Array:
    """Matrix NMS: the factor for the score of each box, given best first. It is Gaussian if there is a `sigma`."""
    is_earlier = np.tri(len(boxes), k=-1, dtype=bool)
    overlap = overlaps(boxes[:, None], boxes, pixel)
    worst = np.fmax.reduce(overlap, axis=1, where=is_earlier, initial=0)
    factors = (1 - overlap) / (1 - worst) if sigma is None else np.exp((worst * worst - overlap * overlap) * sigma)
    least: Array = np.fmin.reduce(factors, axis=1, where=is_earlier, initial=1)
    return least
