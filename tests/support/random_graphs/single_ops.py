"""Blocks of one op each, with what it takes to bring the result back to an image."""

import numpy as np

from .graph import CHANNELS, Graph

_UNARY = [
    "abs",
    "erf",
    "gelu",
    "silu",
    "mish",
    "elu",
    "selu",
    "celu",
    "softplus",
    "brelu",
    "assign",
    "softsign",
    "atan",
]
_OF_POSITIVES = ["sqrt", "rsqrt", "log", "reciprocal", "square", "exp", "pow"]


class SingleOps(Graph):
    def partner(self, x, shape):
        """Something that broadcasts against an image: another image, a reduction of it, or a weight."""
        return self.pick(
            lambda: self.pick(*[name for name, other in self.images.items() if other == tuple(shape)]),
            lambda: self.emit("reduce_mean", x, dim=self.some_axes(), keep_dim=True),
            lambda: self.weight(self.noise(*[self.pick(1, size) for size in shape])),
        )()

    def some_axes(self):
        return sorted(set(self.several(self.pick(1, 2, 3), 0, 1, 2, 3)))

    def positive(self, x):
        return self.emit("scale", self.emit("sigmoid", x), bias=0.5)

    def add_unary(self, x, *shape):
        if self.chance(0.3):
            op_type = self.pick(*_OF_POSITIVES)
            return self.emit(
                op_type, self.positive(x), **{"factor": self.pick(2, 3, 0.5, -1.5)} if op_type == "pow" else {}
            )
        return self.emit("clip", x, min=-0.5, max=0.7) if self.chance(0.2) else self.emit(self.pick(*_UNARY), x)

    def add_binary(self, x, *shape):
        kind, y = self.pick("add", "sub", "mul", "div", "max", "min"), self.partner(x, shape)
        y = self.positive(y) if kind in ("mul", "div") else y
        return self.emit(f"elementwise_{kind}", dict(zip("XY", [x, y][:: 1 if kind == "div" else self.pick(1, -1)])))

    def add_sum(self, x, *shape):
        return self.emit("sum", self.several(self.pick(1, 2, 3), *[k for k, s in self.images.items() if s == shape]))

    def add_choice(self, x, *shape):
        y = self.emit("elementwise_sub", {"X": self.partner(x, shape), "Y": x})
        condition = self.emit(self.pick("less_than", "greater_equal"), {"X": x, "Y": y})
        return self.emit("where", {"Condition": condition, "X": x, "Y": y})

    def add_per_channel(self, x, batch, channels, height, width):
        first, second = (self.weight(self.noise(channels)) for _ in range(2))
        if self.chance(0.5):
            return self.emit("prelu", {"X": x, "Alpha": first}, mode="channel")
        return self.emit("affine_channel", {"X": x, "Scale": first, "Bias": second})

    def add_norm(self, x, batch, channels, height, width):
        axis = self.pick(1, 2, 3, 3)
        op_type, size, attrs = self.pick(
            ("layer_norm", np.prod((channels, height, width)[axis - 1 :]), {"begin_norm_axis": axis}),
            ("group_norm", channels, {"groups": self.pick(1, 2, channels)}),
            ("instance_norm", channels, {}),
        )
        affine = {slot: self.weight(self.noise(size)) for slot in ("Scale", "Bias") if self.chance(0.7)}
        return self.emit(op_type, {"X": x, **affine}, "Y", epsilon=0.1, **attrs)

    def add_along_axis(self, x, *shape):
        op_type, attrs = self.pick(("log_softmax", {}), ("norm", {"epsilon": 0.1}), ("p_norm", {"keepdim": True}))
        return self.emit(op_type, x, axis=self.pick(0, 1, 2, 3, -1), **attrs)

    def add_reduction(self, x, *shape):
        op_type, axes = self.pick("reduce_sum", "reduce_mean", "reduce_max", "reduce_min"), self.some_axes()
        x = self.emit("abs", x) if op_type == "reduce_sum" else x
        y = self.emit(op_type, x, dim=axes, keep_dim=(keeps := self.chance(0.5)))
        y = self.emit("scale", y, scale=1 / np.prod([shape[axis] for axis in axes])) if op_type == "reduce_sum" else y
        return y if keeps else self.emit("unsqueeze2", y, axes=axes)

    def add_uneven_pool(self, x, *shape):
        attrs = self.pick(
            {"adaptive": True},
            {"global_pooling": True},
            {"strides": self.several(2, 1, 2, 3), "padding_algorithm": "SAME"},
            {"strides": self.several(2, 1, 2), "paddings": self.several(2, 0, 1), "ceil_mode": self.chance(0.5)},
        )
        ksize, kind = self.several(2, 3, 3, 4, 5), self.pick("max", "avg")
        return self.emit("pool2d", x, pooling_type=kind, ksize=ksize, exclusive=self.chance(0.5), **attrs)

    def add_resize(self, x, *shape):
        method = self.pick("nearest", "bilinear", "bicubic")
        size = self.pick({"out_h": self.size(), "out_w": self.size()}, {"scale": self.several(2, 1, 1.5, 2, 0.6)})
        attrs = {"align_corners": self.chance(0.5), "align_mode": self.pick(0, 1)}
        return self.emit(f"{method}_interp_v2", x, **size, **attrs)

    def add_resize_like_input(self, x, *shape):
        sizes = self.emit("slice", {"Input": self.emit("shape", {"Input": "x"})}, axes=[0], starts=[2], ends=[4])
        return self.emit(self.pick("nearest_interp_v2", "bilinear_interp_v2"), {"X": x, "OutSize": sizes})

    def add_sampling(self, x, batch, channels, height, width):
        grid = self.weight(self.noise(batch, self.size(), self.size(), 2))
        attrs = {"padding_mode": self.pick("zeros", "border", "reflection"), "align_corners": self.chance(0.5)}
        return self.emit("grid_sampler", {"X": x, "Grid": grid}, "Output", **attrs)

    def add_rearrangement(self, x, *shape):
        op_type, attrs = self.pick(
            ("pixel_shuffle", {"upscale_factor": 2}),
            ("pixel_unshuffle", {"downscale_factor": 2}),
            ("shuffle_channel", {"group": self.pick(2, 4)}),
            ("maxout", {"groups": 2}),
            ("temporal_shift", {"seg_num": self.pick(1, 2)}),
            ("flip", {"axis": self.some_axes()}),
            ("roll", {"axis": self.several(2, 0, 1, 2, 3), "shifts": self.several(2, -3, 1, 5)}),
            ("tile", {"repeat_times": self.several(4, 1, 1, 2)}),
            ("expand_v2", {"shape": [3 if size == 1 else -1 for size in shape]}),
            ("repeat_interleave", {"Repeats": 2, "dim": self.pick(0, 1, 2, 3)}),
            ("pad", {"paddings": self.several(8, 0, 0, 1, 2), "pad_value": 0.5}),
            ("pad2d", {"paddings": self.several(4, 0, 1, 2), "mode": self.pick("constant", "reflect", "edge")}),
            ("reshape2", {"shape": self.pick([0, -1, 1, shape[3]], [1, -1, shape[2], 0], [0, 0, 1, -1])}),
        )
        return self.emit(op_type, x, **attrs)

    def add_strided_slice(self, x, *shape):
        axes = self.some_axes()
        starts, ends, strides = zip(*self.several(len(axes), (0, 99, 2), (1, 99, 3), (-1, -99, -1), (-1, 0, -2)))
        return self.emit("strided_slice", {"Input": x}, axes=axes, starts=starts, ends=ends, strides=strides)

    def add_overwrite(self, x, *shape):
        attrs = {"axes": [self.pick(0, 1, 2, 3)], "starts": [0], "ends": [99], "steps": [self.pick(2, 3)]}
        return self.emit("set_value", {"Input": x, "ValueTensor": self.weight([0.25])}, **attrs)

    def add_split(self, x, *shape):
        axis = self.pick(1, 1, 1, 0, 2, 3)
        sections = self.pick([1, -1], [-1, shape[axis] // 2])
        first, second = self.emit_several("split", x, ["Out"] * 2, axis=axis, sections=sections)
        parts = [self.emit(self.pick("relu", "assign", "tanh"), second), first]
        return self.emit("concat", parts[:: self.pick(1, -1)], axis=axis) if self.chance(0.7) else parts[0]

    def add_stack(self, x, *shape):
        axis = self.pick(0, 1, 2, 4)
        y = self.emit("stack", [x, self.emit("tanh", x)], "Y", axis=axis)
        if self.chance(0.5):
            return self.pick(*self.emit_several("unstack", y, ["Y"] * 2, axis=axis, num=2))
        start = self.pick(0, 1, 3)
        return self.emit("flatten_contiguous_range", y, start_axis=start, stop_axis=start + 1)

    def add_gather(self, x, *shape):
        axis = self.pick(0, 1, 2, 3)
        index = self.weight(self.random.integers(0, shape[axis], self.size()), np.int64)
        op_type, key = self.pick(("gather", "axis"), ("index_select", "dim"))
        return self.emit(op_type, {"X": x, "Index": index}, **{key: axis})

    def add_sort(self, x, *shape):
        axis = self.pick(0, 1, 2, 3)
        op_type, attrs = self.pick(
            ("argsort", {}), ("top_k_v2", {"k": self.pick(1, 2, 5), "largest": self.chance(0.5)})
        )
        return self.emit_several(op_type, x, ["Out", "Indices"], axis=axis, **attrs)[0]

    def add_decision(self, x, *shape):
        """Rounding could change these results, so they are taken from the input itself."""
        x = self.emit("transpose2", "x", axis=self.random.permutation(4).tolist())
        if self.chance(0.3):
            signs = self.emit("greater_than", {"X": x, "Y": self.weight([0])})
            return self.emit("cast", self.emit("logical_not", signs), out_dtype="float32")
        ids = self.emit(self.pick("arg_max", "arg_min"), x, axis=self.pick(0, 1, 2, 3), dtype=self.pick(2, 3))
        return self.emit("lookup_table_v2", {"Ids": ids, "W": self.weight(self.noise(99, self.pick(*CHANNELS)))})

    def add_product(self, x, batch, channels, height, width):
        y = self.emit("scale", self.emit("tanh", x), scale=0.2)
        if self.chance(0.3):
            equation = self.pick("nchw,ndhw->ncdh", "nchw,nckw->nchk", "nchw,mchw->nmcw")
            return self.emit("einsum", {"Operands": [x, y]}, equation=equation)
        flips = self.chance(0.5)
        return self.emit("matmul", {"X": x, "Y": y}, transpose_X=flips, transpose_Y=not flips, alpha=self.pick(1, 0.5))

    def add_fc(self, x, batch, channels, height, width):
        columns, x = self.pick(*CHANNELS), self.emit("transpose2", x, axis=[0, 2, 3, 1])
        weights, bias = self.weight(self.noise(channels, columns) / channels**0.5), self.weight(self.noise(columns))
        attrs = {"in_num_col_dims": 3, "activation_type": self.pick("", "relu")}
        y = self.emit("fc", {"Input": x, "W": weights, "Bias": bias}, **attrs)
        return self.emit("transpose2", y, axis=[0, 3, 1, 2])

    def add_unfold(self, x, *shape):
        attrs = {"kernel_sizes": self.several(2, 1, 2, 3), "strides": self.several(2, 1, 2)}
        return self.emit("unsqueeze2", self.emit("unfold", x, "Y", paddings=self.several(4, 0, 1), **attrs), axes=[1])

    def add_rnn(self, x, batch, channels, height, width):
        (mode, gates), size, ways = self.pick(("LSTM", 4), ("GRU", 3), ("RNN_TANH", 1)), self.size(), self.pick(1, 2)
        steps = self.emit("transpose2", self.emit("reduce_mean", x, dim=[2]), axis=[2, 0, 1])
        matrices = [self.noise(gates * size, depth) * 0.5 / depth**0.5 for depth in (channels, size) * ways]
        weights = [*map(self.weight, matrices), *(self.weight(self.noise(gates * size)) for _ in range(2 * ways))]
        attrs = {"shape": [ways, -1, size], "input_dim_idx": 1, "output_dim_idx": 1, "value": 0.1}
        state = self.emit("fill_constant_batch_size_like", {"Input": steps}, **attrs)
        inputs = {"Input": steps, "PreState": [state] * (1 + (mode == "LSTM")), "WeightList": weights}
        y = self.emit("rnn", inputs, mode=mode, hidden_size=size, is_bidirec=ways == 2)
        return self.emit("unsqueeze2", self.emit("transpose2", y, axis=[1, 2, 0]), axes=[2])

    def add_sequences(self, x, batch, channels, height, width):
        count = batch * height * width
        rows = self.emit("reshape2", self.emit("transpose2", x, axis=[0, 2, 3, 1]), shape=[count, channels])
        rows = self.emit("lod_reset", rows, target_lod=sorted([0, *self.random.integers(0, count, 3).tolist(), count]))
        if self.chance(0.5):
            filters = self.weight(self.noise(3 * channels, self.pick(*CHANNELS)) / (3 * channels) ** 0.5)
            rows = self.emit("sequence_conv", {"X": rows, "Filter": filters}, contextLength=3, contextStart=-1)
        rows = self.emit("sequence_reverse", rows, "Y") if self.chance(0.5) else rows
        pooled = self.emit("sequence_pool", rows, pooltype=self.pick("AVERAGE", "MAX", "FIRST", "LAST"))
        return self.emit("unsqueeze2", pooled, axes=[2, 3])
