"""Seeded random models that mix the patterns which rewrites look for with look-alikes, layouts and shared tensors."""

import contextlib
import functools

import numpy as np

from lite import ShapeError
from lite.core import Scope, create_op

from .models import build, op, outputs_of

ACTIVATIONS = ["relu", "relu", "relu", "relu6", "hard_swish", "hard_sigmoid", "sigmoid", "swish", "tanh", "leaky_relu"]
CHANNELS = [1, 2, 3, 4, 8, 12, 16, 17, 24, 32, 40, 64]


class RandomGraph:
    """Grows an image model one block at a time. Each block reads the latest tensor or, sometimes, an earlier one."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.ops, self.weights = [], {}
        self.shape = (self.pick(1, 1, 2, 3), self.pick(*CHANNELS), *self.random.integers(1, 30, 2).tolist())
        self.feeds = {"x": self.noise(*self.shape)}
        self.images = {"x": self.shape}
        for _ in range(self.random.integers(1, 12)):
            names = list(self.images)
            x = names[-1] if self.chance(0.8) else self.pick(*names)
            block = self.pick(
                *[getattr(self, name) for name in sorted(dir(self)) if name.startswith("add_")], self.add_conv
            )
            before = len(self.ops)
            y = block(x, *self.images[x])
            shape = y and self.shape_of(y)
            if shape and len(shape) == 4 and 0 < np.prod(shape) < 200_000:
                self.images[y] = shape
            else:
                del self.ops[before:]
        names = list(self.images)
        self.fetch = list(dict.fromkeys([names[-1], *(name for name in names if self.chance(0.1))]))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def noise(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def weight(self, array):
        self.weights[f"w{len(self.weights)}"] = np.asarray(array, np.float32)
        return f"w{len(self.weights) - 1}"

    def emit(self, op_type, inputs, slot="Out", **attrs):
        self.ops.append(op(op_type, inputs, {slot: f"t{len(self.ops)}"}, **attrs))
        return f"t{len(self.ops) - 1}"

    def shape_of(self, name):
        scope = Scope()
        for key, value in (self.feeds | self.weights).items():
            scope.set(key, value)
        try:
            for desc in self.ops:
                instance = create_op(desc.type)
                instance.attach_impl(desc, scope)
                instance.check_shape()
                instance.infer_shape()
        except ShapeError:
            return None
        return scope.find(name).shape

    def conv(self, x, channels, filters, size=1, groups=1, op_type="conv2d", **attrs):
        shape = (filters, channels // groups) if op_type == "conv2d" else (channels, filters // groups)
        weights = self.weight(self.noise(*shape, size, size) / np.sqrt(channels // groups * size * size))
        return self.emit(op_type, {"Input": x, "Filter": weights}, "Output", groups=groups, **attrs)

    def ending(self, x, channels):
        for _ in range(self.random.integers(4)):
            x = self.pick(self.add_affine, self.add_activation)(x, 0, channels, 0, 0)
        return x

    def add_conv(self, x, batch, channels, height, width):
        size, groups = self.pick(1, 1, 3, 3, 5, 2), self.pick(1, 1, 1, channels, 2 - channels % 2)
        filters = channels if groups == channels > 1 else self.pick(*CHANNELS) * groups
        attrs = {"strides": [self.pick(1, 1, 1, 2)] * 2, "paddings": [self.pick(size // 2, size // 2, 0, 1)] * 2}
        return self.ending(
            self.conv(x, channels, filters, size, groups, dilations=self.pick(1, 1, 1, 2), **attrs), filters
        )

    def add_transposed_convs(self, x, batch, channels, height, width):
        for filters in (self.pick(*CHANNELS[:6]), self.pick(1, 1, 2))[self.pick(0, 1) :]:
            size, stride = self.pick((2, 2), (2, 2), (3, 2), (1, 1))
            x = self.ending(self.conv(x, channels, filters, size, op_type="conv2d_transpose", strides=stride), filters)
            channels = filters
        return x

    def add_activation(self, x, *shape):
        return self.emit(self.pick(*ACTIVATIONS), x)

    def add_affine(self, x, batch, channels, height, width):
        kind = self.pick("batch_norm", "scale", "dropout", "add", "mul", "sub")
        if kind == "batch_norm":
            parts = {slot: self.weight(self.noise(channels)) for slot in ("Scale", "Bias", "Mean")}
            return self.emit(kind, {"X": x, "Variance": self.weight(1 + self.noise(channels) ** 2), **parts}, "Y")
        if kind in ("scale", "dropout"):
            attrs = {"scale": self.pick(-1.5, 1), "bias": self.pick(0, 0.5)} if kind == "scale" else {}
            return self.emit(kind, x, **attrs)
        shape, axis = self.pick(((1,), -1), ((channels,), 1), ((channels, 1, 1), -1), ((width or 1,), -1))
        pair = [x, self.weight(self.noise(*shape))][:: self.pick(1, 1, -1)]
        return self.emit(f"elementwise_{kind}", dict(zip("XY", pair)), axis=axis)

    def add_residual(self, x, batch, channels, height, width):
        fitting = [name for name, shape in self.images.items() if shape[1] == channels]
        y = self.add_activation(x) if self.chance(0.5) else x
        size = self.pick(1, 3)
        y = self.conv(y, channels, channels, size, self.pick(1, channels), paddings=size // 2)
        pair = [self.pick(x, x, *fitting), y][:: self.pick(1, -1)]
        return self.ending(self.emit("elementwise_add", dict(zip("XY", pair))), channels)

    def add_pool(self, x, *shape):
        attrs = {"ksize": self.pick(2, 3), "strides": self.pick(1, 2), "paddings": self.pick(0, 1)}
        return self.emit("pool2d", x, pooling_type=self.pick("max", "avg"), **attrs)

    def add_gate(self, x, batch, channels, height, width):
        if self.chance(0.5):
            x = self.conv(x, channels, channels := self.pick(*CHANNELS))
        gate = self.emit("pool2d", x, pooling_type="avg", adaptive=True, ksize=1)
        gate = self.emit("hard_sigmoid", self.conv(self.emit("relu", self.conv(gate, channels, 4)), 4, channels))
        y = self.emit("elementwise_mul", {"X": x, "Y": gate})
        y = self.emit("elementwise_add", {"X": x, "Y": y}) if self.chance(0.5) else y
        return self.conv(y, channels, self.pick(*CHANNELS)) if self.chance(0.5) else y

    def upsample(self, x, factor):
        method = self.pick("nearest", "nearest", "nearest", "bilinear")
        return self.emit(f"{method}_interp_v2", x, scale=[factor, factor], align_corners=False)

    def add_upsampled_conv(self, x, batch, channels, height, width):
        factor = self.pick(2, 2, 4, 3)
        parts = [self.upsample(self.ending(x, channels), factor) for _ in range(self.pick(1, 2, 3))]
        if self.chance(0.5):
            parts[-1] = self.add_activation(parts[-1])
        x = self.emit("concat", parts, axis=1) if len(parts) > 1 else parts[0]
        size, filters = self.pick(3, 3, 1), self.pick(*CHANNELS)
        return self.ending(
            self.conv(x, channels * len(parts), filters, size, paddings=self.pick(size // 2, 1)), filters
        )

    def add_concat(self, x, batch, channels, height, width):
        axis = self.pick(1, 1, 1, 0, 2, 3)
        filters = self.pick(*CHANNELS) if axis == 1 else channels
        branch = self.ending(self.conv(x, channels, filters), filters)
        return self.emit("concat", [self.pick(x, branch), branch, x][: self.pick(2, 3)], axis=axis)

    def add_shuffle(self, x, batch, channels, height, width):
        x = self.emit("reshape2", x, shape=[0, 2, -1, height, width])
        x = self.emit("transpose2", x, axis=self.pick([0, 2, 1, 3, 4], [0, 2, 1, 3, 4], [0, 1, 3, 2, 4]))
        return self.emit("reshape2", x, shape=[0, channels, height, width])

    def add_view(self, x, *shape):
        if self.chance(0.5):
            return self.emit("transpose2", x, axis=self.random.permutation(4).tolist())
        axis = self.pick(0, 1, 1, 2, 3)
        return self.emit("slice", {"Input": x}, axes=[axis], starts=[self.pick(0, 1)], ends=[self.pick(-1, 99)])

    def add_padded_conv(self, x, batch, channels, height, width):
        x = self.emit("unsqueeze2", x, axes=[2])
        attrs = {"mode": self.pick("constant", "constant", "reflect", "replicate"), "value": self.pick(0, 0, 1)}
        x = self.emit(
            "pad3d", x, paddings=[*self.random.integers(0, 3, 4).tolist(), 0, 0], data_format="NCDHW", **attrs
        )
        return self.conv(self.emit("squeeze2", x, axes=[2]), channels, self.pick(*CHANNELS), 3)

    def add_normalisation(self, x, *shape):
        kind = self.pick("softmax", "reduce_mean", "reduce_max")
        axis = self.pick(1, 2, 3)
        return self.emit(kind, x, **({"axis": axis} if kind == "softmax" else {"dim": [axis], "keep_dim": True}))

    def add_linear(self, x, batch, channels, height, width):
        columns = self.pick(*CHANNELS)
        y = self.emit("matmul_v2", {"X": x, "Y": self.weight(self.noise(width, columns) / np.sqrt(width))})
        return self.ending(self.emit("elementwise_add", {"X": y, "Y": self.weight(self.noise(columns))}), channels)

    def add_attention(self, x, batch, channels, height, width):
        query = self.emit("scale", self.emit("tanh", x), scale=0.3)
        scores = self.emit("matmul_v2", {"X": query, "Y": self.emit("sigmoid", x)}, trans_y=True)
        if self.chance(0.5):
            scores = self.emit("elementwise_add", {"X": scores, "Y": self.weight(self.noise(height))})
        return self.emit("matmul_v2", {"X": self.emit("softmax", scores, axis=self.pick(-1, -1, 2)), "Y": x})


def random_tuning(random):
    """Thresholds so low that small tensors are chained, blocked and split as large ones are."""
    choices = {
        "parallel_min_work": [1, 50_000],
        "parallel_mean_work": [1],
        "chain_min_bytes": [1, 1, 2**40],
        "band_pixels": [1, 48],
        "patch_bytes": [1, 32768],
        "gemm_depth_block": [16, 1024],
        "winograd_bytes": [1, 200_000],
    }
    return {key: int(random.choice(values)) for key, values in choices.items()}


def check_random_graph(seed, targets, guarded=True):
    """Optimised native runs must agree with the unoptimised reference, for two input shapes."""
    graph = RandomGraph(seed)
    model_of = functools.partial(build, graph.ops, graph.feeds, graph.weights, graph.fetch)
    reference = model_of(target="reference", optimize=False)
    runs = [(graph.feeds, reference.run(graph.feeds))]
    batch, channels, height, width = graph.shape
    other = {"x": graph.noise(batch % 2 + 1, channels, height + graph.pick(0, 3, 8), width)}
    with contextlib.suppress(ShapeError):  # some graphs fit only their first shape
        runs.append((other, reference.run(other)))
    for target in targets:
        model = model_of(target=target, threads=graph.pick(1, 2, 3), tuning=random_tuning(graph.random))
        for feeds, expected in runs:
            got = outputs_of(model, feeds) if guarded else model.run(feeds)
            for name, wanted in expected.items():
                assert got[name].shape == wanted.shape, f"seed {seed} on {target}: {name}"
                error = np.linalg.norm(got[name] - wanted) / max(
                    np.linalg.norm(wanted), 0.05 * np.sqrt(wanted.size or 1)
                )
                assert error < 1e-4, f"seed {seed} on {target}: {name} is off by {error:.2g}"
