import numpy as np
import pytest

from support import check_op, noise, refusal, run_op

F = np.float32
CENTRES = {"align_corners": False, "align_mode": 0}


@pytest.mark.parametrize("suffix", ["", "_v2"])
@pytest.mark.parametrize(("method", "rank"), [("linear", 3), ("bilinear", 4), ("trilinear", 5)])
@pytest.mark.parametrize(
    ("attrs", "line"), [({}, [0, 4, 8, 12]), (CENTRES, [0, 3, 9, 12]), ({"align_corners": False}, [0, 6, 12, 12])]
)
def test_linear_methods(suffix, method, rank, attrs, line):
    """A sum of one ramp along each axis stays such a sum."""

    def ramps(values):
        return F(sum((axis + 1) * ramp for axis, ramp in enumerate(np.ix_(*[values] * (rank - 2)))))[None, None]

    check_op(f"{method}_interp{suffix}", {"X": ramps([0, 12])}, attrs | {"scale": 2}, ramps(line))


@pytest.mark.parametrize("suffix", ["", "_v2"])
def test_nearest_and_the_ways_to_give_a_size(suffix):
    op_type, x, attrs = f"nearest_interp{suffix}", F([[[[1, 2]]]]), {"out_h": 1, "out_w": 3, "align_corners": False}
    check_op(op_type, {"X": x}, attrs, F([[[[1, 1, 2]]]]), kernel="resize")
    check_op(op_type, {"X": x}, attrs | {"align_corners": True}, F([[[[1, 2, 2]]]]), kernel="resize")
    check_op(op_type, {"X": x, "OutSize": np.int32([2, 1])}, attrs, F([[[[1], [1]]]]))
    check_op(op_type, {"X": x, "SizeTensor": [np.int32([1]), np.int32([4])]}, attrs, F([[[[1, 1, 2, 2]]]]))
    check_op(op_type, {"X": x, "Scale": F([2])}, attrs, F([[[[1, 1, 2, 2]] * 2]]))


@pytest.mark.parametrize("suffix", ["", "_v2"])
def test_bicubic(suffix):
    # Halfway between pixels, the four weights are -3, 19, 19 and -3, over 32.
    line, stretched = F([0, 32, 0, 0]), F([0, 19, 32, 19, 0, -3, 0])
    x, expected = np.outer(line, line)[None, None], np.outer(stretched, stretched)[None, None]
    check_op(f"bicubic_interp{suffix}", {"X": x}, {"out_h": 7, "out_w": 7}, expected)
    halved = np.outer([19, -3], [19, -3]).astype(F)[None, None]
    check_op(f"bicubic_interp{suffix}", {"X": x}, {"scale": 0.5, "align_corners": False}, halved)


@pytest.mark.parametrize("channels", [1, 5, 17])
def test_lines_run_in_c(channels):
    run_op("linear_interp_v2", {"X": noise(2, channels, 6)}, CENTRES | {"out_w": 11}, kernel="resize")
    run_op("linear_interp_v2", {"X": noise(2, 6, channels)}, {"out_w": 4, "data_layout": "NHWC"}, kernel="resize")


@pytest.mark.parametrize("op_type", ["nearest_interp_v2", "bilinear_interp_v2"])
@pytest.mark.parametrize("channels", [1, 3, 8, 17])
def test_planes_and_pixels_at_every_vector_edge(op_type, channels):
    for height, width in ((11, channels + 14), (2, channels)):
        attrs = CENTRES | {"out_h": height, "out_w": width}
        run_op(op_type, {"X": noise(2, channels, 5, 9)}, attrs, kernel="resize")
        run_op(op_type, {"X": noise(2, 5, 9, channels)}, attrs | {"data_layout": "NHWC"}, kernel="resize")


def test_a_line_too_long_for_float32_to_count_stays_inside():
    x = np.zeros((1, 1, 2**24 + 4), F)
    x[..., -1] = 7
    assert run_op("linear_interp_v2", {"X": x}, {"out_w": 2}, targets=[]).tolist() == [[[0, 7]]]


def test_refusals():
    x = noise(1, 1, 2, 2)
    tiny = {"scale": [1e-45, 2.0], "align_corners": False}  # its reciprocal is infinite
    assert "from 2^-31" in refusal("nearest_interp_v2", {"X": x, "OutSize": np.int32([3, 3])}, tiny)
    assert "must be positive" in refusal("bilinear_interp", {"X": x})
    assert "rank 3" in refusal("linear_interp", {"X": x}, {"out_w": 3})
    assert "must hold 2 values" in refusal("nearest_interp_v2", {"X": x, "OutSize": np.int32([3])})
    assert "no pixels" in refusal("bicubic_interp_v2", {"X": noise(1, 1, 0, 2)}, {"scale": 2})
