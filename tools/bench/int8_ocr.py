#!/usr/bin/env python3
"""Quantise the zoo's detector and recogniser on rendered text, and compare them with float32 on other rendered text.

Run it after ./setup, with a Python that can import lite.
"""

import argparse
import difflib
import itertools
import string
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scoreboard import CACHE

import lite

WORDS = "the order number and payment are due within thirty days Thank you for your receipt Total quickly jazz box"
MASK_THRESHOLD = 0.3  # PaddleOCR's


def random_text(random, words):
    codes = ("".join(random.choice(list(string.ascii_uppercase + string.digits), 5)) for _ in itertools.count())
    return " ".join(random.choice(WORDS.split()) if random.random() < 0.7 else next(codes) for _ in range(words))


def rendered(random, size, lines):
    """Dark text on light paper, both tinted, with some blur and noise. `lines` holds each one's place and size."""
    picture = Image.new("RGB", size, tuple(random.integers(200, 256, 3)))
    for place, height in lines:
        ink, font = tuple(random.integers(0, 90, 3)), ImageFont.load_default(height)
        ImageDraw.Draw(picture).text(place, random_text(random, random.integers(2, 7)), fill=ink, font=font)
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.8))), np.float32)
    return np.clip(pixels + random.normal(0, random.uniform(0, 5), pixels.shape), 0, 255) / 255


def as_input(pixels, mean, spread):
    return {"x": ((pixels - mean) / spread).transpose(2, 0, 1)[None].astype(np.float32)}


def page(random):
    lines = [((random.integers(8, 160), top), random.integers(14, 30)) for top in range(16, 600, 44)]
    return as_input(rendered(random, (640, 640), lines), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def line(random):
    return as_input(rendered(random, (320, 48), [((4, random.integers(0, 6)), random.integers(28, 38))]), 0.5, 0.5)


def mask_agreement(pairs):
    return np.mean([(exact > MASK_THRESHOLD) == (rounded > MASK_THRESHOLD) for exact, rounded in pairs])


def character_agreement(pairs):
    """Matching characters, as a share of the longer reading."""
    same = total = 0
    for scores in pairs:
        exact, rounded = ([best for best, _ in itertools.groupby(each[0].argmax(1)) if best] for each in scores)
        same += sum(block.size for block in difflib.SequenceMatcher(None, exact, rounded, False).get_matching_blocks())
        total += max(len(exact), len(rounded))
    return same / total


def compare(name, render, calibrated, tested, agreement, options):
    random, source = np.random.default_rng(0), CACHE / "zoo" / name / "model.pdmodel"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.lite")
        layers, _ = lite.quantize(source, path, [render(random) for _ in range(calibrated)], **options)
        models = lite.load(source), lite.load(path)
    inputs = (render(random) for _ in range(tested))
    share = agreement([model.run(each)[model.output_names[0]] for model in models] for each in inputs)
    counts = f"{sum(layer.is_int8 for layer in layers)} of {len(layers)} layers in int8"
    print(f"{name}: {counts}, from {calibrated} samples; agreement on {tested} others: {share:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-error", type=float, default=argparse.SUPPRESS, help="as for lite quantize")
    given = vars(parser.parse_args())
    compare("ocr_det", page, 8, 24, mask_agreement, given)
    compare("ocr_rec", line, 32, 300, character_agreement, given)
