"""The integer kernels against their references. They must agree bit for bit, on every instruction set."""

import numpy as np
import pytest

from lite.ops.epilogue import Activation

from support import NATIVE_TARGETS, build, noise, numbered, op, run_op
from support.integers import CONSTANT_SLOTS, codes, grid, int8_weights
from support.targets import targets_with

ACTIVATIONS = [
    Activation(),
    Activation("floor", low=0),
    Activation("clamp", low=-1, high=1, scale=-2, shift=0.5),
    Activation("gate", 1, 3, 0, 6, 0.25, 0.5),
    Activation("leaky", 0.1),
    Activation("ramp", 0.2, 0.5, 0, 1),
    Activation("floor", low=0),
]
SMALL_BLOCKS = {
    "gemm_depth_block": 12,
    "gemm_small_weights": 1,
    "gemm_block_bytes": 1,
    "patch_bytes": 1,
    "winograd_bytes": 1,
}
ARITHMETIC = ["pairs", "quads"]
DIRECT = [*ARITHMETIC, "small_quads"]


def ending(shape, axis, variant):
    """`variant` cycles through what an epilogue can read, do and write."""
    channels = shape[axis] if variant % 4 else 1
    inputs = {"Bias": noise(shape[axis], seed=2)} if variant % 5 else {}
    if variant % 3 == 1:
        inputs |= {"ResidualData": codes(*shape, seed=3), "ResidualGrid": grid(channels, seed=3)}
    elif variant % 6 == 2:
        inputs |= {"ResidualData": noise(*shape, seed=3)}
    if variant % 4 != 3:
        inputs |= {"OutputGrid": grid(channels, seed=4)}
    return inputs, ACTIVATIONS[variant % 7].as_attrs() | {"code_range": [variant % 2, 255]}


def fitted(weights, kernel):
    return weights // 2 if kernel == "small_quads" else weights


def convolve(kernel, shape, filter_shape, variant=0, x=None, weights=None, **attrs):
    x = codes(*shape) if x is None else x
    weights = int8_weights(*filter_shape) if weights is None else weights
    inputs = {"Input": x, "Filter": fitted(weights, kernel), "InputZero": codes(shape[1] if variant % 3 else 1, seed=1)}
    inputs["Scale"] = np.abs(noise(len(weights))) / np.float32(6000 * weights[0].size ** 0.5)
    if variant % 2:
        inputs["Input"], attrs["data_format"] = np.ascontiguousarray(x.transpose(0, 2, 3, 1)), "NHWC"
    targets = targets_with("pairs" if "winograd" in kernel else kernel.removeprefix("depthwise_"))
    options = {"weights": CONSTANT_SLOTS, "kernel": kernel, "tolerance": 0, "targets": targets}
    options["tuning"] = SMALL_BLOCKS if variant % 4 > 1 else {}
    sums = run_op("lite_int8_conv2d", inputs, attrs, "Output", **options)
    more, activation = ending(sums.shape, -1 if variant % 2 else 1, variant)
    run_op("lite_int8_conv2d", inputs | more, attrs | activation, "Output", **options)


@pytest.mark.parametrize("kernel", DIRECT)
@pytest.mark.parametrize("filters", [1, 3, 4, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 49, 63, 64, 65, 97, 130])
def test_pointwise_at_every_panel_edge(kernel, filters):
    convolve(kernel, (2, 17 + filters % 5, 3, 5), (filters, 17 + filters % 5, 1, 1), filters)


@pytest.mark.parametrize("filters", [12, 16, 20, 32, 40, 44, 48, 60, 64, 68, 148])
def test_every_ending_at_every_tile_width(filters):
    """Whole words of codes, which AVX-512 recodes in registers."""
    for variant in (0, 1, 4, 6, 10, 13, 17, 22, 24, 52):
        convolve("quads", (1, 20 + variant, 3, 5), (filters, 20 + variant, 1, 1), variant)


@pytest.mark.parametrize("kernel", DIRECT)
@pytest.mark.parametrize("pixels", [*range(1, 10), 13, 17, 25, 49, 400])
def test_pointwise_at_every_tile_height(kernel, pixels):
    for filters in (5, 29, 64):
        convolve(kernel, (1, 7, 1, pixels), (filters, 7, 1, 1), pixels + filters)


@pytest.mark.parametrize("kernel", DIRECT)
@pytest.mark.parametrize(
    ("variant", "case"),
    numbered(
        2
        * [
            ((2, 3, 17, 19), (10, 3, 3, 3), {"strides": [2, 2], "paddings": [1, 1]}),
            ((1, 3, 20, 20), (33, 3, 7, 7), {"strides": [2, 2], "paddings": [3, 3]}),
            ((1, 3, 9, 21), (8, 3, 3, 3), {"paddings": [1, 1]}),
            ((1, 1, 9, 1), (4, 1, 3, 1), {"paddings": [1, 0]}),
            ((1, 1, 11, 13), (4, 1, 5, 5), {"strides": [4, 4]}),
            ((1, 35, 9, 8), (20, 35, 3, 2), {"dilations": [2, 3], "paddings": [0, 3, 4, 1]}),
            ((2, 16, 8, 9), (18, 16, 1, 1), {"strides": [2, 3]}),
            ((1, 6, 2, 2), (5, 6, 1, 1), {"paddings": [3, 4], "strides": [1, 7]}),
            ((1, 15, 7, 7), (9, 5, 3, 3), {"groups": 3, "paddings": [1, 1]}),
            ((1, 16, 7, 7), (40, 8, 3, 3), {"groups": 2, "padding_algorithm": "SAME", "strides": [2, 2]}),
            ((1, 5, 6, 6), (10, 1, 3, 3), {"groups": 5}),
            ((1, 1024, 2, 3), (17, 1024, 1, 1), {}),
            ((1, 512, 3, 3), (9, 512, 3, 3), {"paddings": [1, 1]}),
        ]
    ),
)
def test_windows(kernel, variant, case):
    shape, filter_shape, attrs = case
    convolve(kernel, shape, filter_shape, variant, **attrs)


@pytest.mark.parametrize("arithmetic", ARITHMETIC)
@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (7, 2), (2, 1)])
def test_depthwise_at_every_tile_edge(arithmetic, size, stride):
    for variant, (width, channels) in enumerate(
        [(1, 16), (2, 3), (5, 17), (7, 8), (8, 33), (15, 24), (29, 130), (170, 5)]
    ):
        attrs = {"groups": channels, "strides": [stride, stride], "paddings": [size // 2] * 2}
        convolve(f"depthwise_{arithmetic}", (2, channels, 4, width), (channels, 1, size, size), variant + size, **attrs)


@pytest.mark.parametrize("arithmetic", ARITHMETIC)
@pytest.mark.parametrize(
    ("kernel", "attrs"),
    [
        ((3, 3), {"dilations": [2, 2], "paddings": [2, 2]}),
        ((3, 3), {"dilations": [3, 1], "paddings": [5, 1]}),
        ((3, 3), {"paddings": [0, 1, 0, 1], "strides": [2, 2]}),
        ((3, 3), {"paddings": [1, 1], "strides": [2, 1]}),
        ((3, 3), {"paddings": [3, 3]}),
        ((5, 5), {}),
        ((1, 9), {"paddings": [0, 4]}),
        ((9, 1), {"paddings": [4, 0], "strides": [3, 3]}),
    ],
)
def test_other_depthwise_windows(arithmetic, kernel, attrs):
    convolve(f"depthwise_{arithmetic}", (1, 20, 9, 16), (20, 1, *kernel), sum(kernel), groups=20, **attrs)


@pytest.mark.parametrize("kernel", ["winograd2", "winograd4"])
@pytest.mark.parametrize(
    ("variant", "shape"),
    numbered(
        [
            (1, 1, 1, 1),
            (2, 7, 4, 5),
            (1, 16, 8, 8),
            (1, 17, 9, 3),
            (2, 33, 6, 13),
            (1, 64, 7, 7),
            (1, 8, 5, 90),
            (1, 31, 13, 2),
        ]
    ),
)
def test_winograd(kernel, variant, shape):
    for filters, attrs in (
        (5, {"paddings": [1, 1]}),
        (50, {"paddings": [2, 2], "dilations": [2, 2]}),
        (16, {"paddings": [0, 2, 2, 0]}),
    ):
        convolve(kernel, shape, (filters, shape[1], 3, 3), variant + filters, **attrs)


@pytest.mark.parametrize("kernel", [*DIRECT, "winograd2", "winograd4"])
def test_the_largest_products_do_not_saturate(kernel):
    weights = np.full((4, 112, 3, 3), -128, np.int8)
    weights[1], weights[2, :, 1], weights[3, :, :, 1] = 127, 127, 127
    x = np.full((1, 112, 8, 8), 255, np.uint8)
    x[:, :, 4:, ::2] = 0
    convolve(kernel, x.shape, weights.shape, x=x, weights=weights, paddings=[1, 1])


@pytest.mark.parametrize("target", targets_with("small_quads"))
@pytest.mark.parametrize(
    ("pair", "kernel"),
    [((127, 1), "small_quads"), ((-64, -64), "small_quads"), ((127, 2), "pairs"), ((-1, -128), "pairs")],
)
def test_small_quads_give_way_where_they_would_saturate(target, pair, kernel):
    x = {"x": np.full((3, 4), 255, np.uint8)}
    weights = {"w": np.int8([[127, -128, *pair]]), "z": np.zeros(1, np.uint8), "s": np.ones(1, np.float32)}
    layer = op("lite_int8_fc", {"Input": "x", "Filter": "w", "InputZero": "z", "Scale": "s"}, {"Output": "y"})
    model = build([layer], x, weights, target=target)
    assert model.profile(x, runs=0).ops[0].kernel == kernel
    assert (model.run(x)["y"] == 255 * (sum(pair) - 1)).all()


@pytest.mark.parametrize("scale", [1.0, 1e3, 1e30])
def test_results_far_outside_the_codes_saturate(scale):
    inputs = {"Input": np.full((2, 512), 255, np.uint8), "Filter": np.int8([[60], [-60]]).repeat(512, 1)}
    inputs |= {
        "InputZero": np.zeros(1, np.uint8),
        "Scale": np.full(2, scale, "f4"),
        "OutputGrid": np.array([[1.0], [9]]),
    }
    assert run_op("lite_int8_fc", inputs, {}, "Output", weights=CONSTANT_SLOTS).tolist() == [[255, 0]] * 2


@pytest.mark.parametrize("target", targets_with("pairs"))
def test_winograd_gives_way_where_it_would_not_be_exact(target):
    x = {"x": np.full((1, 128, 24, 24), 255, np.uint8)}
    weights = {"w": np.full((64, 128, 3, 3), 127, np.int8), "z": np.zeros(1, np.uint8), "s": np.ones(64, np.float32)}
    layer = op("lite_int8_conv2d", {"Input": "x", "Filter": "w", "InputZero": "z", "Scale": "s"}, {"Output": "y"})
    model = build([layer], x, weights, target=target)
    assert "too large to be exact" in model.profile(x, runs=0).ops[0].reason
    assert (model.run(x)["y"] == np.float32(128 * 9 * 127 * 255)).all()


@pytest.mark.parametrize("kernel", DIRECT)
@pytest.mark.parametrize(
    ("variant", "case"),
    numbered(
        [
            ((1, 64), -1, 10),
            ((37, 5), -1, 33),
            ((2, 3, 21), -1, 16),
            ((3, 2, 2, 5), 1, 7),
            ((9,), -1, 4),
            ((2, 3, 2, 8), 3, 70),
        ]
    ),
)
def test_fully_connected(kernel, variant, case):
    shape, row_axes, filters = case
    depth = int(np.prod(shape[row_axes:]))
    inputs = {
        "Input": codes(*shape),
        "Filter": fitted(int8_weights(filters, depth), kernel),
        "InputZero": codes(depth, seed=1),
    }
    more, attrs = ending((*shape[:row_axes], filters), -1, variant)
    inputs |= more | {"Scale": np.full(filters, 1e-4, np.float32)}
    options = {"weights": CONSTANT_SLOTS, "kernel": kernel, "tolerance": 0, "targets": targets_with(kernel)}
    run_op("lite_int8_fc", inputs, attrs | {"row_axes": row_axes}, "Output", **options)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 7, 8, 12, 15, 16, 17, 31, 32, 40, 49, 64, 65, 130])
def test_recoding_at_every_vector_edge(channels):
    options = {"weights": CONSTANT_SLOTS, "kernel": "recode", "tolerance": 0}
    for variant, (shape, axis) in enumerate(
        [((2, channels, 3, 19), 1), ((2, 3, 5, channels), -1), ((300, channels), 1)]
    ):
        floats = 3 * noise(*shape)
        floats.flat[:4] = np.nan, np.inf, -np.inf, 1e30
        for round_type in (-1, 0, 1):
            attrs = {"channel_axis": axis, "round_type": round_type}
            run_op("lite_recode", {"X": floats, "OutputGrid": grid(channels if round_type else 1)}, attrs, **options)
        more, attrs = ending(shape, axis, variant + channels)
        run_op(
            "lite_recode",
            {"X": codes(*shape), "InputGrid": grid(channels)} | more,
            attrs | {"channel_axis": axis},
            **options,
        )


@pytest.mark.parametrize("channels", [1, 8, 15, 16, 17, 48, 70])
@pytest.mark.parametrize(
    "attrs",
    [
        {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]},
        {"ksize": [2, 2], "strides": [3, 3], "ceil_mode": True},
        {"ksize": [1, 5], "paddings": [0, 2], "data_format": "NHWC"},
    ],
)
def test_max_pooling(channels, attrs):
    shape = (2, 7, 9, channels) if "data_format" in attrs else (2, channels, 7, 9)
    run_op("lite_int8_max_pool2d", {"X": codes(*shape)}, attrs | {"pooling_type": "max"}, kernel="codes")


def test_every_target_has_integer_kernels():
    assert [name.partition("+")[0] for name in targets_with("pairs")] == NATIVE_TARGETS
