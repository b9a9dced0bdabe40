"""Write a model of one op for each entry below, at a small, an odd and a large shape, into CACHE/single_ops/.

Usage: build_single_ops.py CACHE   (run by `untuned.py --single-ops --build`, under paddlepaddle 2.6.2)
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from build_zoo import build, export
from paddle import nn
from paddle.nn import functional

IMAGES = {"small": (1, 16, 8, 8), "odd": (1, 37, 29, 43), "large": (1, 64, 160, 160)}
ROWS = {"small": (1, 4, 32), "odd": (3, 37, 101), "large": (8, 256, 512)}


class Function(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class WithIdleWeight(nn.Layer):
    """Paddle saves no file of weights for a model without any, and then cannot load it."""

    def __init__(self, layer):
        super().__init__()
        self.layer, self.idle = layer, self.create_parameter([1])

    def forward(self, x):
        return self.layer(x), self.idle


def plain(function):
    return lambda channels: Function(function)


# Each is given the number of channels, or the length of a row.
ON_IMAGES = {
    "conv_1x1": lambda c: nn.Conv2D(c, c, 1),
    "conv_3x3": lambda c: nn.Conv2D(c, c, 3, padding=1),
    "conv_3x3_stride_2": lambda c: nn.Conv2D(c, c, 3, 2, 1),
    "depthwise_3x3": lambda c: nn.Conv2D(c, c, 3, padding=1, groups=c),
    "depthwise_dilated": lambda c: nn.Conv2D(c, c, 3, padding=2, dilation=2, groups=c),
    "conv_transpose": lambda c: nn.Conv2DTranspose(c, c, 4, 2, 1),
    "max_pool": lambda c: nn.MaxPool2D(3, 2, 1),
    "average_pool": lambda c: nn.AvgPool2D(2, 2),
    "global_pool": lambda c: nn.AdaptiveAvgPool2D(1),
    "batch_norm": nn.BatchNorm2D,
    "instance_norm": nn.InstanceNorm2D,
    "prelu": nn.PReLU,
    "bilinear": lambda c: nn.Upsample(scale_factor=2, mode="bilinear"),
    "nearest": lambda c: nn.Upsample(scale_factor=2),
    "pad": lambda c: nn.Pad2D(1, "reflect"),
    "softmax_of_channels": lambda c: nn.Softmax(1),
    "to_nhwc": plain(lambda x: x.transpose([0, 2, 3, 1])),
    "concat": plain(lambda x: paddle.concat([x, x], 1)),
}
ON_ROWS = {
    "linear": lambda n: nn.Linear(n, n),
    "layer_norm": nn.LayerNorm,
    "matmul": plain(lambda x: paddle.matmul(x, x, transpose_y=True)),
    "softmax": plain(functional.softmax),
    "gelu": plain(functional.gelu),
    "sigmoid": plain(functional.sigmoid),
    "product": plain(lambda x: x * x),
    "mean_of_rows": plain(lambda x: x.mean(-1)),
    "max_of_columns": plain(lambda x: x.max(1)),
    "top_k": plain(lambda x: paddle.topk(x, 5)[0]),
}


def writer(make, shape, axis):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)

    def write(folder):
        layer = make(shape[axis])
        return export(layer if layer.parameters() else WithIdleWeight(layer), x, folder)

    return write


if __name__ == "__main__":
    zoo = {
        f"{name}_{size}": writer(make, shape, axis)
        for layers, shapes, axis in ((ON_IMAGES, IMAGES, 1), (ON_ROWS, ROWS, -1))
        for name, make in layers.items()
        for size, shape in shapes.items()
    }
    build(Path(sys.argv[1]).resolve(), zoo, home="single_ops")
