"""Blocks that mix the patterns which rewrites look for with look-alikes, layouts and shared tensors."""

import numpy as np

from .graph import CHANNELS, Graph

ACTIVATIONS = ["relu", "relu", "relu", "relu6", "hard_swish", "hard_sigmoid", "sigmoid", "swish", "tanh", "leaky_relu"]


class Patterns(Graph):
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

    def add_uneven_conv(self, x, batch, channels, height, width):
        size, groups = (self.pick(1, 2, 3, 7), self.pick(1, 3, 4, 5)), self.pick(1, 1, channels)
        filters = self.pick(1, 2, 3) * groups if groups > 1 else self.pick(*CHANNELS)
        attrs = {"strides": self.several(2, 1, 1, 2, 3), "dilations": self.several(2, 1, 1, 2), "groups": groups}
        op_type, shape = self.pick(
            *[("conv2d", (filters, channels // groups))] * 3, ("conv2d_transpose", (channels, filters // groups))
        )
        attrs |= self.pick({"paddings": self.several(4, 0, 1, 2, 3)}, {"padding_algorithm": "SAME"})
        weights = self.weight(self.noise(*shape, *size) / np.sqrt(channels // groups * np.prod(size)))
        if is_nhwc := self.chance(0.3):
            x, attrs["data_format"] = self.emit("transpose2", x, axis=[0, 2, 3, 1]), "NHWC"
        y = self.emit(op_type, {"Input": x, "Filter": weights}, "Output", **attrs)
        return self.ending(self.emit("transpose2", y, axis=[0, 3, 1, 2]) if is_nhwc else y, filters)

    def add_bottleneck(self, x, batch, channels, height, width):
        wide, size = self.pick(32, 56, 64, 72), self.pick(3, 5)
        y = self.emit("relu", self.conv(x, channels, wide))
        y = self.emit("relu", self.conv(y, wide, wide, size, wide, paddings=size // 2, strides=self.pick(1, 2)))
        return self.ending(self.conv(y, wide, filters := self.pick(channels, 56, 65)), filters)

    def add_spelled_activation(self, x, *shape):
        function, slope, offset, scale, shift = self.pick(
            ("sigmoid", 1.7, 0, 1, 0), ("relu6", 1, 3, 1 / 6, 0), ("erf", 0.5**0.5, 0, 0.5, 0.5), ("erf", 1, 0, 1, 1)
        )
        gate = self.emit(function, self.emit("scale", x, scale=slope, bias=offset))
        pair = [x, self.emit("scale", gate, scale=scale, bias=shift)][:: self.pick(1, -1)]
        return self.emit("elementwise_mul", dict(zip("XY", pair)))

    def add_spelled_layer_norm(self, x, *shape):
        along = {"dim": [self.pick(3, 3, -1, 1)], "keep_dim": True}
        centred = self.emit("elementwise_sub", {"X": x, "Y": self.emit("reduce_mean", x, **along)})
        variance = self.emit("reduce_mean", self.emit("square", centred), **along)
        return self.emit(
            "elementwise_div", {"X": centred, "Y": self.emit("sqrt", self.emit("scale", variance, bias=0.1))}
        )
