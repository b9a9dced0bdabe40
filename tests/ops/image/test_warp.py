import numpy as np
import pytest

from support import check_op, noise, refusal, run_op

F = np.float32


def test_affine_grid():
    theta = F([[[2, 0, 1], [0, 1, 0]]])
    corners = F([[[[-1, -1], [3, -1]], [[-1, 1], [3, 1]]]])
    check_op("affine_grid", {"Theta": theta}, {"output_shape": [1, 1, 2, 2]}, corners, "Output")
    inputs = {"Theta": theta, "OutputShape": np.int32([1, 1, 1, 2])}
    check_op("affine_grid", inputs, {"align_corners": False}, F([[[[0, 0], [2, 0]]]]), "Output")
    depths = F([[[[[0, 0, -0.5]]], [[[0, 0, 0.5]]]]])
    attrs = {"output_shape": [1, 1, 2, 1, 1], "align_corners": False}
    check_op("affine_grid", {"Theta": np.eye(3, 4, dtype=F)[None]}, attrs, depths, "Output")


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({}, [5, 10, 25, 30, 0, 0]),
        ({"padding_mode": "border"}, [10, 10, 25, 30, 30, 0]),
        ({"padding_mode": "reflection"}, [15, 10, 25, 30, 20, 0]),
        ({"mode": "nearest"}, [0, 10, 30, 30, 0, 0]),
        ({"mode": "nearest", "halves_to_even": True}, [10, 10, 30, 30, 0, 0]),
        ({"align_corners": False}, [0, 5, 27.5, 15, 0, 0]),
        ({"align_corners": False, "padding_mode": "reflection"}, [12.5, 10, 27.5, 30, 20, 0]),
    ],
)
def test_grid_sampler(attrs, expected):
    line, xs = F([10, 20, 30]), F([-1.5, -1, 0.5, 1, 2, np.nan])
    for rank in (2, 3):
        for axis in range(rank):  # the first coordinate runs along the last axis
            x = np.moveaxis(line.reshape(1, 1, *[1] * (rank - 1), 3), -1, -1 - axis)
            grid = np.zeros((1, *[1] * (rank - 1), len(xs), rank), F)
            grid[..., axis] = xs
            wanted = F(expected).reshape(1, 1, *grid.shape[1:-1])
            check_op("grid_sampler", {"X": x, "Grid": grid}, attrs, wanted, "Output")


@pytest.mark.parametrize("channels", [1, 7, 16, 35])
@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_the_c_kernel_stays_inside_the_image(channels, mode, padding):
    grid = noise(2, 5, 6, 2)
    grid[0, 0, :, 0] = grid[1, 0, :, 1] = [np.inf, -np.inf, np.nan, 3e38, -1e20, 1]
    attrs = {"mode": mode, "padding_mode": padding, "align_corners": channels % 2}
    run_op("grid_sampler", {"X": noise(2, channels, 4, 3), "Grid": grid}, attrs, "Output", kernel="grid_sample")


def test_refusals():
    assert "[N, 2, 3]" in refusal("affine_grid", {"Theta": noise(1, 3, 3)}, {"output_shape": [1] * 4}, "Output")
    assert "must have 4 sizes" in refusal("affine_grid", {"Theta": noise(1, 2, 3)}, {}, "Output")
    inputs = {"X": noise(2, 1, 2, 2), "Grid": noise(1, 2, 2, 2)}
    assert "must have shape [2, 2, 2, 2]" in refusal("grid_sampler", inputs, {}, "Output")
