"""Write the models of untuned.py into CACHE/untuned/<name>/: work that lite was not tuned to.

Usage: build_untuned.py CACHE [CASE...]   (run by `untuned.py --build`, under paddlepaddle 2.6.2)
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import paddle
from build_zoo import build, encoder, export, pp_ocr, seeded
from paddle import nn
from paddle.nn import functional
from paddle.vision import models


def conv_block(channels, filters, size=3, dilation=1, **options):
    conv = nn.Conv2D(channels, filters, size, padding=size // 2 * dilation, dilation=dilation, **options)
    return nn.Sequential(conv, nn.BatchNorm2D(filters), nn.ReLU())


def two_blocks(channels, filters):
    return nn.Sequential(conv_block(channels, filters), conv_block(filters, filters))


class UNet(nn.Layer):
    def __init__(self, widths=(16, 32, 64, 128)):
        super().__init__()
        self.down = nn.LayerList(map(two_blocks, (3, *widths), widths))
        self.widen = nn.LayerList(nn.Conv2DTranspose(2 * width, width, 2, 2) for width in widths[-2::-1])
        self.up = nn.LayerList(two_blocks(2 * width, width) for width in widths[-2::-1])
        self.head = nn.Conv2D(widths[0], 2, 1)

    def forward(self, x):
        skips = []
        for level, down in enumerate(self.down):
            x = down(functional.max_pool2d(x, 2) if level else x)
            skips.append(x)
        for widen, up, skip in zip(self.widen, self.up, skips[-2::-1]):
            x = up(paddle.concat([widen(x), skip], 1))
        return functional.softmax(self.head(x), 1)


class DilatedPyramid(nn.Layer):
    """A segmentation head of parallel dilated convolutions, as in DeepLab."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(conv_block(3, 32, stride=2), conv_block(32, 64, stride=2))
        self.branches = nn.LayerList(conv_block(64, 64, dilation=dilation) for dilation in (2, 6, 12))
        self.head = nn.Conv2D(192, 19, 1)

    def forward(self, x):
        x = self.stem(x)
        scores = self.head(paddle.concat([branch(x) for branch in self.branches], 1))
        return functional.interpolate(scores, scale_factor=4, mode="bilinear")


def large_kernels():
    """Dense 7x7 and 5x5 convolutions."""
    sizes = [(3, 32, 7, 2), (32, 32, 7, 1), (32, 64, 5, 2), (64, 64, 5, 1), (64, 128, 5, 2)]
    return nn.Sequential(*(conv_block(channels, filters, size, stride=step) for channels, filters, size, step in sizes))


class ConvNextBlock(nn.Layer):
    """A 7x7 depthwise convolution, then a layer norm and an MLP with channels last."""

    def __init__(self, width):
        super().__init__()
        self.spatial = nn.Conv2D(width, width, 7, padding=3, groups=width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        return x + self.mlp(self.spatial(x).transpose([0, 2, 3, 1])).transpose([0, 3, 1, 2])


def convnext():
    layers = []
    for channels, width, step, depth in [(3, 40, 4, 2), (40, 80, 2, 2), (80, 160, 2, 6), (160, 320, 2, 2)]:
        layers += [nn.Conv2D(channels, width, step, step), *(ConvNextBlock(width) for _ in range(depth))]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(320, 1000))


class VisionTransformer(nn.Layer):
    def __init__(self, width=192, heads=3, layers=6):
        super().__init__()
        self.patches = nn.Conv2D(3, width, 16, 16)
        self.positions = self.create_parameter([1, 196, width])
        layer = nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", normalize_before=True)
        self.encoder = nn.TransformerEncoder(layer, layers)
        self.head = nn.Linear(width, 1000)

    def forward(self, x):
        return self.head(self.encoder(self.patches(x).flatten(2).transpose([0, 2, 1]) + self.positions).mean(1))


class Tagger(nn.Layer):
    """Two bidirectional LSTM layers over embedded tokens."""

    def __init__(self, width=128):
        super().__init__()
        self.words = nn.Embedding(8000, width, weight_attr=nn.initializer.Normal())
        self.lstm = nn.LSTM(width, width, 2, direction="bidirect")
        self.head = nn.Linear(2 * width, 32)

    def forward(self, x):
        return self.head(self.lstm(self.words(x))[0])


def tagger(tokens):
    return lambda folder: export(Tagger(), np.random.default_rng(0).integers(0, 8000, (1, tokens)), folder)


ZOO = {
    "resnext50": seeded(models.resnext50_32x4d),
    "densenet121": seeded(models.densenet121),
    "inception_v3": seeded(models.inception_v3, (1, 3, 299, 299)),
    "dilated": seeded(DilatedPyramid, (1, 3, 256, 256)),
    "large_kernels": seeded(large_kernels, (1, 3, 128, 128)),
    "convnext": seeded(convnext),
    "unet": seeded(UNet, (1, 3, 256, 256)),
    "vit": seeded(VisionTransformer),
    "lstm_50_tokens": tagger(50),
    "lstm_500_tokens": tagger(500),
    "encoder_8_tokens": encoder(8),
    "encoder_512_tokens": encoder(512, layers=2),
    "ocr_rec_batch_6": pp_ocr("ch_PP-OCRv4_rec_infer", (6, 3, 48, 320)),
    "mobilenet_v2_96_batch_6": seeded(models.mobilenet_v2, (6, 3, 96, 96)),
    "mobilenet_v2_96_batch_32": seeded(models.mobilenet_v2, (32, 3, 96, 96)),
    "resnet18_32x32": seeded(models.resnet18, (1, 3, 32, 32)),
    "resnet18_32x32_batch_32": seeded(models.resnet18, (32, 3, 32, 32)),
    "ocr_det_32x32": pp_ocr("ch_PP-OCRv4_det_infer", (1, 3, 32, 32)),
    "ocr_det_544x384": pp_ocr("ch_PP-OCRv4_det_infer", (1, 3, 384, 544)),
    "ocr_det_1920x1088": pp_ocr("ch_PP-OCRv4_det_infer", (1, 3, 1088, 1920)),
}


def with_pooling_sizes(graph, name, shape):
    """paddle2onnx writes an invalid file for an adaptive pool whose input has no declared size, so this infers them."""
    program = paddle.base.core.ProgramDesc(graph)
    block = program.block(0)
    ops = [op for op in map(block.op, range(block.op_size())) if op.type() not in ("feed", "fetch")]
    adaptive = [op for op in ops if op.has_attr("adaptive") and op.attr("adaptive")]
    if all(op.attr("ksize") == [1, 1] for op in adaptive):
        return graph
    block.var(name.encode()).set_shape(list(shape))
    for op in ops:
        op.infer_shape(block)
    return program.serialize_to_string()


def recorded(case):
    """A float model that tools/record_case.py recorded, on its own input. None for one that no peer can time here."""
    description = json.loads((case / "case.json").read_text())
    graph = next(iter([*case.glob("*.pdmodel"), *case.glob("__model__")]), None)
    if graph is None or any("quantize" in op_type for op_type in description.get("op_types", ())):
        return None

    def write(folder):
        (source,), x = description["inputs"], np.load(case / "io.npz")["in0"]
        (folder / "model.pdmodel").write_bytes(with_pooling_sizes(graph.read_bytes(), source["name"], x.shape))
        weights = graph.with_suffix(".pdiparams") if graph.suffix else case / "__params__"
        shutil.copyfile(weights, folder / "model.pdiparams")
        if "lod" in source:
            (folder / "lod.json").write_text(json.dumps(source["lod"]))
        return x

    return write


if __name__ == "__main__":
    cases = {case.name: write for case in map(Path, sys.argv[2:]) if (write := recorded(case))}
    build(Path(sys.argv[1]).resolve(), ZOO | cases, home="untuned")
