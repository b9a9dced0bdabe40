"""Reading images between their pixels, for the references."""

import numpy as np

from lite.core import Array


def bilinear(image: Array, rows: Array, columns: Array) -> Array:
    """[channels, *points] from [channels, height, width]. All round the image are zeros, as at a NaN point."""
    _, height, width = image.shape
    padded = np.pad(image, ((0, 0), (1, 2), (1, 2)))
    rows, columns = np.fmin(np.fmax(rows, -1), height), np.fmin(np.fmax(columns, -1), width)
    top, left = np.floor(rows).astype(np.intp) + 1, np.floor(columns).astype(np.intp) + 1
    down, across = rows - np.floor(rows), columns - np.floor(columns)
    upper, lower = (padded[:, row, left] * (1 - across) + padded[:, row, left + 1] * across for row in (top, top + 1))
    blended: Array = upper * (1 - down) + lower * down
    return blended
