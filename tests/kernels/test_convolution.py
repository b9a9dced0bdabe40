"""The convolution kernels against their references, around the edges of tiles, panels and blocks."""

import numpy as np
import pytest

from lite.ops.epilogue import Activation

from support import NATIVE_TARGETS, noise, run_op

ACTIVATIONS = [
    Activation(),
    Activation("floor", low=0),
    Activation("clamp", low=0, high=1),
    Activation("gate", 1, 3, 0, 6, -0.25, 0.5),
    Activation("swish", scale=2, shift=1),
]
SMALL_BLOCKS = {
    "gemm_depth_block": 20,
    "gemm_small_block_bytes": 1,
    "gemm_block_bytes": 1,
    "patch_bytes": 1,
    "winograd_bytes": 1,
}
SMALL_BLOCKS |= {"sparse_l1_bytes": 1, "sparse_l2_bytes": 1}


def convolve(
    kernel, shape, filter_shape, variant=0, op_type="conv2d", x=None, tuning=None, targets=NATIVE_TARGETS, **attrs
):
    """`variant` cycles through the endings, layouts and cache blocks, so that a sweep of sizes meets them all."""
    x = noise(*shape) if x is None else x
    inputs = {"Input": x, "Filter": noise(*filter_shape, seed=1)}
    if variant % 2:
        inputs["Input"], attrs["data_format"] = np.ascontiguousarray(x.transpose(0, 2, 3, 1)), "NHWC"
    options = {"weights": ["Filter", "Bias"], "kernel": kernel, "tolerance": 3e-5 if "winograd" in kernel else 1e-5}
    options["targets"] = targets
    options["tuning"] = (SMALL_BLOCKS if variant % 4 > 1 else {}) | (tuning or {})
    plain = run_op(op_type, inputs, attrs, "Output", **options)
    inputs["Bias"] = noise(plain.shape[-1 if variant % 2 else 1], seed=2)
    if variant % 3:
        inputs["ResidualData"] = noise(*plain.shape, seed=3)
    options["tolerance"] *= max(np.abs(plain).max(), 1)  # a clamp hides the size of the sums, but not their rounding
    run_op(op_type, inputs, attrs | ACTIVATIONS[variant % 5].as_attrs(), "Output", **options)


@pytest.mark.parametrize("filters", [1, 3, 4, 7, 8, 9, 16, 17, 24, 25, 31, 32, 33, 48, 49, 63, 64, 65, 97, 130])
def test_pointwise_at_every_panel_edge(filters):
    convolve("direct", (2, 21, 3, 5), (filters, 21, 1, 1), filters)


@pytest.mark.parametrize("pixels", [*range(1, 19), 24, 25, 49])
def test_pointwise_at_every_tile_height(pixels):
    for filters in (5, 29, 48, 64):
        convolve("direct", (1, 7, 1, pixels), (filters, 7, 1, 1), pixels)


@pytest.mark.parametrize("variant", range(4))
@pytest.mark.parametrize(
    ("shape", "filter_shape", "attrs"),
    [
        ((2, 3, 17, 19), (10, 3, 3, 3), {"strides": [2, 2], "paddings": [1, 1]}),
        ((1, 3, 20, 20), (33, 3, 7, 7), {"strides": [2, 2], "paddings": [3, 3]}),
        ((1, 1, 9, 1), (4, 1, 3, 1), {"paddings": [1, 0]}),
        ((1, 2, 5, 1), (4, 2, 1, 1), {}),
        ((2, 20, 9, 8), (18, 20, 2, 5), {"strides": [3, 1], "dilations": [2, 2], "paddings": [0, 3, 4, 1]}),
        ((1, 12, 7, 7), (18, 4, 3, 3), {"groups": 3, "padding_algorithm": "SAME", "strides": [2, 2]}),
        ((1, 5, 6, 6), (10, 1, 3, 3), {"groups": 5}),
        ((2, 9, 7, 8), (6, 9, 1, 1), {"strides": [2, 3]}),
        ((1, 9, 2, 2), (6, 9, 1, 1), {"paddings": [3, 3], "strides": [2, 2]}),
        ((1, 256, 40, 3), (8, 256, 3, 3), {"paddings": [1, 1]}),
        ((2, 9, 1, 1), (6, 9, 3, 3), {"paddings": [1, 1]}),
        ((2, 9, 2, 7), (6, 9, 5, 3), {"paddings": [4, 2], "strides": [2, 1], "dilations": [2, 1]}),
        ((1, 9, 1, 1), (6, 9, 2, 1), {"paddings": [3, 2], "strides": [9, 9]}),
        ((40, 24, 1, 1), (30, 24, 1, 1), {}),
    ],
)
def test_direct_windows(shape, filter_shape, attrs, variant):
    convolve("direct", shape, filter_shape, variant, **attrs)


@pytest.mark.parametrize("filters", [3, 8, 20, 30, 40, 47, 56, 64, 70, 80, 85, 96, 97, 130, 176, 200])
@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_sparse_at_every_panel_width(filters, density):
    x = noise(2, 75, 6, 7) * (np.random.default_rng(0).random((2, 75, 6, 7)) < density)
    convolve("sparse", x.shape, (filters, 75, 1, 1), filters, x=x, tuning={"sparse_overhead": 1})


@pytest.mark.parametrize("variant", range(4))
def test_sparse_windows(variant):
    x = np.maximum(noise(2, 32, 9, 11) - 0.5, 0)
    convolve("sparse", x.shape, (70, 32, 3, 3), variant, x=x, strides=[2, 1], paddings=[1, 1])
    convolve("sparse", x.shape, (80, 16, 1, 1), variant, x=x, groups=2, strides=[2, 2])


@pytest.mark.parametrize("pixels", [1, 2, 3, 7, 65])
def test_sparse_rows_that_do_not_fill_a_tile(pixels):
    x = np.maximum(noise(1, 48, 1, pixels) - 0.8, 0)
    convolve("sparse", x.shape, (130, 48, 1, 1), pixels, x=x, tuning={"sparse_l1_bytes": 1})


def test_sparse_keeps_nan():
    x = np.maximum(noise(1, 32, 5, 5) - 1, 0)
    x[0, 3, 2, 2] = np.nan
    inputs = {"Input": x, "Filter": noise(64, 32, 1, 1)}
    assert np.isnan(run_op("conv2d", inputs, {}, "Output", weights=["Filter"], kernel="sparse")).sum() == 64


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (7, 2)])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 14, 17, 33])
def test_depthwise_at_every_tile_length(size, stride, width):
    channels = (3, 8, 17, 40)[width % 4]
    attrs = {"groups": channels, "strides": [stride, stride], "paddings": [size // 2] * 2}
    convolve("depthwise", (2, channels, 4, width), (channels, 1, size, size), width, **attrs)


@pytest.mark.parametrize(
    "attrs",
    [
        {"paddings": [0, 0]},
        {"paddings": [4, 0, 0, 3]},
        {"paddings": [0, 1, 0, 1], "strides": [2, 2]},
        {"paddings": [2, 2], "dilations": [2, 2]},
        {"paddings": [3, 1], "dilations": [3, 1]},
        {"strides": [1, 3]},
    ],
)
@pytest.mark.parametrize("kernel_shape", [(3, 3), (2, 2), (1, 5), (3, 1)])
def test_depthwise_windows(attrs, kernel_shape):
    convolve("depthwise", (1, 35, 7, 12), (35, 1, *kernel_shape), sum(kernel_shape), groups=35, **attrs)


@pytest.mark.parametrize(("size", "channels"), [(2, 16), (4, 48), (8, 32), (16, 64)])
@pytest.mark.parametrize("stride", [1, 2])
def test_narrow_groups_at_every_tile_length(size, channels, stride):
    targets = [
        name for name, lanes in (("x86_avx512", 16), ("x86_avx2", 8)) if name in NATIVE_TARGETS and size <= lanes
    ]
    for width in (*range(1, 10), 11, 14, 15, 33):
        attrs = {"groups": channels // size, "strides": [stride, stride], "paddings": [1, 1]}
        filter_shape = (channels, size, 1 + width % 3, 3)
        convolve("narrow_groups", (2, channels, 4, width), filter_shape, width, targets=targets, **attrs)


@pytest.mark.parametrize("filters", [17, 24, 25, 33, 40, 72, 88])
@pytest.mark.parametrize("channels", [11, 12, 15, 30])
def test_a_last_vector_that_is_half_empty(filters, channels):
    for pixels in (6, 7, 16):
        convolve("direct", (1, channels, 2, pixels), (filters, channels, 1 + pixels % 2, 1), filters + pixels)


@pytest.mark.parametrize("kernel", ["winograd2", "winograd4"])
@pytest.mark.parametrize("size", range(1, 11))
def test_winograd_at_every_tile_edge(kernel, size):
    channels, filters = (3, 16, 21)[size % 3], (5, 24, 50, 70)[size % 4]
    convolve(kernel, (2, channels, size, 12 - size), (filters, channels, 3, 3), size, paddings=[1, 1])


@pytest.mark.parametrize("kernel", ["winograd2", "winograd4"])
@pytest.mark.parametrize("paddings", [[0, 0], [2, 0, 0, 3]])
def test_winograd_in_several_blocks(kernel, paddings):
    convolve(kernel, (1, 9, 23, 30), (17, 9, 3, 3), 2, paddings=paddings)


@pytest.mark.parametrize("kernel", ["winograd2", "winograd4"])
@pytest.mark.parametrize(
    ("size", "dilations", "paddings"),
    [(13, [2, 2], [2, 2]), (14, [3, 5], [0, 4]), (2, [4, 3], [5, 3]), (29, [12, 12], [12, 12])],
)
def test_dilated_winograd(kernel, size, dilations, paddings):
    for batch in (1, 2):
        convolve(
            kernel, (batch, 9, size, size + 1), (17, 9, 3, 3), size + batch, dilations=dilations, paddings=paddings
        )


@pytest.mark.parametrize(
    ("width", "size", "apart", "pad"),
    [(37, 3, 2, 2), (20, 3, 6, 6), (3, 3, 4, 4), (30, 5, 3, 3), (25, 7, 2, 0), (1, 5, 2, 4), (19, 3, 2, 1)],
)
def test_dilated_depthwise(width, size, apart, pad):
    attrs = {"groups": 20, "dilations": [2, apart], "paddings": [4, pad]}
    convolve("depthwise", (2, 20, 7, width), (20, 1, size, size), width, **attrs)


@pytest.mark.parametrize(
    ("variant", "size", "kernel", "attrs"),
    [
        (0, 13, (5, 5), {"paddings": [2, 2]}),
        (1, 14, (7, 7), {"paddings": [3, 0, 9, 2]}),
        (2, 15, (5, 5), {"paddings": [2, 2], "strides": [2, 2]}),
        (4, 12, (7, 6), {"padding_algorithm": "SAME", "strides": [2, 1]}),
        (5, 1, (5, 5), {"paddings": [2, 2], "strides": [2, 2]}),
        (7, 23, (11, 3), {"strides": [4, 1]}),
    ],
)
def test_large_kernels_in_pieces(variant, size, kernel, attrs):
    convolve("winograd_pieces", (2, 9, size, size + 1), (17, 9, *kernel), variant, **attrs)


@pytest.mark.parametrize("variant", range(2))
@pytest.mark.parametrize(
    ("filter_shape", "attrs"),
    [
        ((6, 9, 2, 2), {"strides": [2, 2]}),
        ((6, 9, 4, 4), {"strides": [2, 2], "paddings": [1, 1]}),
        ((6, 5, 3, 3), {"strides": [2, 3], "paddings": [1, 1], "output_padding": [1, 2]}),
        ((6, 5, 3, 2), {"strides": [2, 4], "dilations": [2, 3]}),
        ((6, 2, 1, 1), {"strides": [3, 3], "groups": 3}),
        ((6, 1, 3, 3), {"groups": 6, "paddings": [2, 0, 1, 2]}),
        ((6, 4, 1, 1), {"paddings": [1, 1]}),
    ],
)
def test_transposed_phases(filter_shape, attrs, variant):
    convolve("phases", (2, 6, 5, 4), filter_shape, variant + 4, "conv2d_transpose", **attrs)


def test_a_residual_that_broadcasts_is_added_afterwards():
    for residual in (noise(1, 9, 1, 1), noise(3, 9, 4, 5), noise(2, 1, 1, 1, 5)):
        inputs = {"Input": noise(1, 6, 4, 5), "Filter": noise(9, 6, 1, 1), "ResidualData": residual}
        run_op("conv2d", inputs, ACTIVATIONS[1].as_attrs(), "Output", weights=["Filter"], kernel="direct")


@pytest.mark.parametrize("kernel", ["direct", "sparse"])
@pytest.mark.parametrize(("size", "filters"), [(1, 5), (1, 29), (1, 100), (3, 17)])
def test_gates(kernel, size, filters):
    inputs = {
        "Input": np.maximum(noise(3, 16, 6, 7), 0),
        "Filter": noise(filters, 16, size, size),
        "Bias": noise(filters),
    }
    for gates in ({"InputGate": noise(3, 16, 1, 1)}, {"OutputGate": noise(3, filters, 1, 1)}):
        inputs |= gates
        run_op("conv2d", inputs, {"post_op": "abs"}, "Output", weights=["Filter", "Bias"], kernel=kernel)


@pytest.mark.parametrize(("size", "shift"), [(1, 1), (3, 1), (3, 3), (5, 1)])
@pytest.mark.parametrize("filters", [1, 8, 21])
def test_tap_sums(size, shift, filters):
    inputs, attrs = {"X": noise(2, size * size * filters, 3, 2)}, {"kernel_size": size, "shift": shift}
    plain = run_op("lite_tap_sum", inputs, attrs, kernel="tap_sum")
    run_op("lite_tap_sum", inputs | {"Addend": plain}, attrs | ACTIVATIONS[filters % 5].as_attrs(), kernel="tap_sum")
