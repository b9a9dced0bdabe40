"""The ops that read feature maps at places that the data gives."""

import numpy as np
import pytest

from lite import LoDTensor

from support import assert_close, build, check_op, noise, op, outputs_of, refusal, run_op

# Interpolation is exact on a ramp: the pixel at (y, x) of image n holds 100 n + 10 y + x.
RAMP = np.float32(np.tensordot([100, 0, 10, 1], np.indices((2, 1, 8, 8)), 1))


@pytest.mark.parametrize(("aligned", "shift"), [(False, 0), (True, -5.5)])
@pytest.mark.parametrize("sampling_ratio", [-1, 1, 3])
def test_roi_align_gives_the_centres_of_bins_on_a_ramp(aligned, shift, sampling_ratio):
    roi, expected = np.float32([[2, 4, 10, 12]]), np.float32([[[[142, 144]]]]) + shift
    attrs = {"spatial_scale": 0.5, "pooled_width": 2, "aligned": aligned, "sampling_ratio": sampling_ratio}
    check_op("roi_align", {"X": RAMP, "ROIs": roi, "RoisNum": np.int32([0, 1])}, attrs, expected, kernel="separable")
    check_op("roi_align", {"X": RAMP, "ROIs": roi, "RoisLod": np.int64([0, 0, 1])}, attrs, expected)
    check_op("roi_align", {"X": RAMP, "ROIs": LoDTensor(roi, [[0, 0, 1]])}, attrs, expected)


def test_roi_align_outside_the_map_and_without_regions():
    inputs = {"X": RAMP, "ROIs": np.float32([[20, 20, 30, 30], [3, 3, 3, 3]]), "RoisNum": np.int32([1, 1])}
    check_op("roi_align", inputs, {"aligned": True}, np.zeros((2, 1, 1, 1), np.float32))
    check_op("roi_align", {"X": RAMP, "ROIs": noise(0, 4)}, {}, noise(0, 1, 1, 1))


@pytest.mark.parametrize("channels", [1, 7, 16, 33, 64, 83, 256])
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align_kernel(channels, aligned):
    rois = np.sort(noise(9, 2, 2) * 5 + 3, axis=1).reshape(9, 4)
    inputs = {"X": noise(3, channels, 6, 7), "ROIs": rois, "RoisNum": np.int64([2, 0, 7])}
    run_op("roi_align", inputs, {"pooled_height": 2, "pooled_width": 3, "aligned": aligned}, kernel="separable")


@pytest.mark.parametrize(
    ("right", "counts", "message"),
    [(np.nan, [1, 0], "finite"), (1e30, [1, 0], "finite"), (3, [1, 1], "add up"), (3, [1], "for 1 images")],
)
def test_roi_align_refusals(right, counts, message):
    inputs = {"X": RAMP, "ROIs": np.float32([[0, 0, right, 3]]), "RoisNum": np.int32(counts)}
    assert message in refusal("roi_align", inputs)


def test_perspective_transform_keeps_proportions():
    # A square that is turned a quarter, so that its first edge runs down the image.
    rois = LoDTensor(np.float32([[5, 1, 5, 3, 3, 3, 3, 1]]), [[0, 0, 1]])
    attrs, outputs = {"transformed_height": 2, "transformed_width": 3}, ["Out", "Mask", "TransformMatrix"]
    expected = [
        LoDTensor(np.float32([[[[115, 135, 0], [113, 133, 0]]]]), rois.lod),
        np.int32([[[[1, 1, 0], [1, 1, 0]]]]),
        np.float32([[0, -2, 5, 2, 0, 1, 0, 0, 1]]),
    ]
    check_op("roi_perspective_transform", {"X": RAMP, "ROIs": rois}, attrs, expected, outputs)
    assert "more than" in refusal("roi_perspective_transform", {"X": RAMP[:1], "ROIs": rois}, attrs)


def test_deformable_conv_reads_between_pixels():
    offsets = np.zeros((2, 2, 8, 8), np.float32) + np.float32([0, 0.5]).reshape(2, 1, 1)
    inputs = {"Input": RAMP, "Filter": np.float32([[[[2]]]]), "Offset": offsets}
    expected = 2 * RAMP + 1
    expected[..., -1] = RAMP[..., -1]  # half of it is beyond the edge
    check_op("deformable_conv_v1", inputs, {}, expected, "Output", weights=["Filter"], kernel="sample_and_gemm")
    check_op("deformable_conv", inputs | {"Mask": RAMP * 0 + 0.25}, {}, expected / 4, "Output")
    assert "must have shape [2, 2, 8, 8]" in refusal("deformable_conv", inputs | {"Offset": RAMP}, {}, "Output")
    assert "multiple of 2" in refusal("deformable_conv", inputs, {"deformable_groups": 2}, "Output")


@pytest.mark.parametrize("channels", [6, 18, 48, 102])
@pytest.mark.parametrize(("groups", "moving"), [(1, 1), (2, 3), (3, 1)])
def test_deformable_kernel(channels, groups, moving):
    attrs = {"groups": groups, "deformable_groups": moving, "strides": [2, 1], "paddings": [1, 2], "dilations": [1, 2]}
    inputs = {"Input": noise(2, channels, 5, 4), "Filter": noise(18, channels // groups, 2, 3), "Bias": noise(18)}
    offsets = noise(2, 12 * moving, 3, 4) * 2
    offsets[0, :3, 0, 0] = np.nan, 1e30, -np.inf
    inputs |= {"Offset": offsets, "Mask": noise(2, 6 * moving, 3, 4)}
    run_op("deformable_conv", inputs, attrs, "Output", weights=["Filter"], kernel="sample_and_gemm")


def test_deformable_conv_takes_an_epilogue():
    ops = [
        op("deformable_conv_v1", {"Input": "x", "Filter": "w", "Offset": "offsets"}, {"Output": "a"}),
        op("scale", "a", "b", scale=2.0, bias=1.0),
        op("elementwise_add", {"X": "b", "Y": "x"}, "c"),
        op("relu", "c", "y"),
    ]
    feeds, weights = {"x": noise(1, 4, 3, 3), "offsets": noise(1, 2, 3, 3)}, {"w": noise(4, 4, 1, 1)}
    model = build(ops, feeds, weights)
    assert_close(outputs_of(model, feeds)["y"], build(ops, feeds, weights, optimize=False).run(feeds)["y"])
    assert len(model.profile(feeds, runs=0).ops) == 1


@pytest.mark.parametrize(("kernel", "stride1", "stride2"), [(1, 1, 1), (3, 2, 2)])
def test_correlation(kernel, stride1, stride2):
    first, second = noise(1, 2, 5, 6), noise(1, 2, 5, 6, seed=1)
    a, b = (np.pad(x[0], ((0, 0), (3, 3), (3, 3))) for x in (first, second))
    shifts, rows, columns = range(-2, 3, stride2), range(2, 10 - kernel, stride1), range(2, 11 - kernel, stride1)

    def patch(image, y, x):
        return image[:, y : y + kernel, x : x + kernel]

    def matches(down, across):
        return [[(patch(a, y, x) * patch(b, y + down, x + across)).mean() for x in columns] for y in rows]

    expected = np.float32([[matches(down, across) for down in shifts for across in shifts]])
    inputs = {"Input1": first, "Input2": second}
    attrs = {"pad_size": 3, "kernel_size": kernel, "max_displacement": 2, "stride1": stride1, "stride2": stride2}
    check_op("correlation", inputs, attrs, expected, "Output")
    assert "must be over" in refusal("correlation", inputs, attrs | {"max_displacement": 9}, "Output")
