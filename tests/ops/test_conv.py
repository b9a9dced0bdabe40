"""The definitions of convolution, against loops. tests/kernels holds the C kernels to these references."""

import itertools

import numpy as np
import pytest

from support import check_op, noise, refusal, run_op


def by_loops(x, filters, out_shape, stride, pads, dilation, groups, transposed=False):
    out = np.zeros(out_shape, np.float32)
    small, large = (x, out) if transposed else (out, x)
    for first, second, tap_y, tap_x in np.ndindex(filters.shape):
        other = first // (len(filters) // groups) * filters.shape[1] + second
        for y, column in itertools.product(*map(range, small.shape[2:])):
            at = (y * stride - pads[0] + tap_y * dilation, column * stride - pads[1] + tap_x * dilation)
            if all(0 <= index < size for index, size in zip(at, large.shape[2:])):
                in_small, in_large = (slice(None), first, y, column), (slice(None), other, *at)
                to, source = (in_large, in_small) if transposed else (in_small, in_large)
                out[to] += x[source] * filters[first, second, tap_y, tap_x]
    return out


@pytest.mark.parametrize("op_type", ["conv2d", "depthwise_conv2d"])
@pytest.mark.parametrize(
    ("attrs", "size", "geometry"),
    [
        ({}, (4, 3), (1, (0, 0), 1)),
        ({"strides": [2, 2], "paddings": [1, 2]}, (3, 4), (2, (1, 2), 1)),
        ({"paddings": [2, 0, 0, 1], "dilations": [2, 2]}, (4, 2), (1, (2, 0), 2)),
        ({"padding_algorithm": "SAME", "strides": [2, 2], "dilations": [2, 2]}, (3, 3), (2, (0, 1), 1)),
        ({"padding_algorithm": "VALID", "paddings": [5, 5]}, (4, 3), (1, (0, 0), 1)),
    ],
)
def test_convolution(op_type, attrs, size, geometry):
    x, filters = noise(2, 4, 6, 5), noise(6, 2, 3, 3)
    expected = by_loops(x, filters, (2, 6, *size), *geometry, groups=2)
    attrs = {"groups": 2, **attrs}
    check_op(op_type, {"Input": x, "Filter": filters}, attrs, expected, "Output", weights=["Filter"])
    inputs = {"Input": x.transpose(0, 2, 3, 1), "Filter": filters}
    check_op(op_type, inputs, {"data_format": "NHWC", **attrs}, expected.transpose(0, 2, 3, 1), "Output")


@pytest.mark.parametrize("op_type", ["conv2d_transpose", "depthwise_conv2d_transpose"])
@pytest.mark.parametrize(
    ("attrs", "size", "geometry"),
    [
        ({}, (5, 4), (1, (0, 0), 1)),
        ({"strides": [2, 2], "paddings": [1, 0], "output_padding": [1, 0]}, (6, 5), (2, (1, 0), 1)),
        ({"strides": [3, 3], "dilations": [2, 2], "output_size": [12, 10]}, (12, 10), (3, (0, 0), 2)),
    ],
)
def test_transposed_convolution(op_type, attrs, size, geometry):
    x, filters = noise(2, 4, 3, 2), noise(4, 3, 3, 3)
    expected = by_loops(x, filters, (2, 6, *size), *geometry, groups=2, transposed=True)
    check_op(op_type, {"Input": x, "Filter": filters}, {"groups": 2, **attrs}, expected, "Output", weights=["Filter"])


def test_an_empty_batch_gives_an_empty_result():
    inputs = {"Input": noise(0, 3, 5, 5), "Filter": noise(4, 3, 3, 3)}
    assert run_op("conv2d", inputs, {}, "Output", weights=["Filter"]).shape == (0, 4, 3, 3)


@pytest.mark.parametrize(
    ("changed", "attrs", "message"),
    [
        ({"Input": noise(1, 5, 5, 3)}, {}, "must have 3 channels, on its second axis, not 5"),
        ({"Input": noise(3, 5, 5)}, {}, "must have rank 4, not 3"),
        ({"Input": noise(1, 3, 2, 5)}, {}, "too small"),
        ({"Bias": noise(3)}, {}, "for each channel"),
        ({"ResidualData": noise(1, 4, 2, 2)}, {}, "do not broadcast"),
        ({}, {"strides": [0, 1]}, "at least 1"),
        ({}, {"paddings": [1, 1, 1]}, "must hold 2 values"),
        ({}, {"fuse_relu": True}, "supported only as False"),
        ({}, {"stride": [1, 1]}, "did you mean 'strides'"),
    ],
)
def test_refusals(changed, attrs, message):
    assert message in refusal(
        "conv2d", {"Input": noise(1, 3, 5, 5), "Filter": noise(4, 3, 3, 3), **changed}, attrs, "Output"
    )


def test_an_output_size_that_the_stride_cannot_give_is_refused():
    inputs = {"Input": noise(1, 3, 4, 4), "Filter": noise(3, 2, 2, 2)}
    assert "at least [8, 8]" in refusal("conv2d_transpose", inputs, {"strides": 2, "output_size": [10, 8]}, "Output")


def test_gates_scale_the_input_and_the_result():
    x, filters, bias, before, after = (
        noise(2, 3, 4, 4),
        noise(5, 3, 1, 1),
        noise(5),
        noise(2, 3, 1, 1),
        noise(2, 5, 1, 1),
    )
    expected = (np.einsum("nchw,fcyx->nfhw", x * before, filters) + bias[:, None, None]) * after
    inputs = {"Input": x, "Filter": filters, "Bias": bias, "InputGate": before, "OutputGate": after}
    check_op("conv2d", inputs, {}, expected, "Output")
    assert "must have shape [2, 3, 1, 1]" in refusal("conv2d", inputs | {"InputGate": after}, {}, "Output")


def test_a_tap_sum_finishes_the_convolution_of_an_upsampled_map():
    x, filters = noise(1, 2, 3, 2), noise(4, 2, 3, 3)
    expected = by_loops(x.repeat(2, 2).repeat(2, 3), filters, (1, 4, 6, 4), 1, (1, 1), 1, groups=1)
    products = np.einsum("nchw,fcyx->nyxfhw", x, filters).reshape(1, 36, 3, 2)
    check_op("lite_tap_sum", {"X": products}, {"kernel_size": 3, "shift": 1}, expected)
    assert "as large as" in refusal("lite_tap_sum", {"X": products, "Addend": x}, {"kernel_size": 3, "shift": 1})
