"""A picture as a model's input."""

import argparse
import math
import re
from typing import TYPE_CHECKING

import numpy as np

from ..core import Array, InputError, InputSpec
from ..core.limits import shape_fault

if TYPE_CHECKING:
    from PIL.Image import Image

_MODES = {1: "L", 3: "RGB"}
PICTURE_OPTIONS = ("size", "scale", "mean", "std", "bgr")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d*)(?:x([1-9]\d*))?", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 320x48, but got {text!r}")
    return int(match[1]), int(match[2] or match[1])


def _numbers(text: str) -> list[float]:
    """The argument type 0.5,0.5,0.5. Fractions such as 1./255. are how Paddle's configs give a scale."""
    try:
        fractions = [part.partition("/") for part in text.strip("[]() ").replace(",", " ").split()]
        numbers = [float(above) / (float(below) if line else 1) for above, line, below in fractions]
    except (ValueError, ZeroDivisionError):
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise argparse.ArgumentTypeError(f"expected a number, or one for each channel with commas between: {text!r}")
    return numbers


def add_picture_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("pictures", "A pixel from 0 to 255 is fed as (pixel * scale - mean) / std.")
    group.add_argument("--size", type=_size, metavar="WxH", help="by default the declared size, or else the picture's")
    group.add_argument("--scale", type=_numbers, metavar="S", help="by default 1/255")
    group.add_argument("--mean", type=_numbers, metavar="M,M,M", help="in the order that is fed; by default 0")
    group.add_argument("--std", type=_numbers, metavar="D,D,D", help="in the order that is fed; by default 1")
    group.add_argument(
        "--bgr", action="store_true", help="feed blue, green, red, as OpenCV reads them and PP-OCR needs"
    )


def _layout(spec: InputSpec) -> tuple[bool, int, int, int]:
    """Whether channels come last, and the declared channels, height and width."""
    shape = (1, 3, -1, -1) if spec.shape is None else spec.shape
    if len(shape) == 4 and (spec.dtype.kind == "f" or spec.dtype == np.uint8):
        if shape[1] in _MODES:
            return False, shape[1], shape[2], shape[3]
        if shape[3] in _MODES:
            return True, shape[3], shape[1], shape[2]
        if shape[1] < 0:
            return False, 3, shape[2], shape[3]
    raise InputError(
        f"a picture needs a float or uint8 input of rank 4 with 1 or 3 channels, but {spec.name!r} is "
        f"{spec.dtype} {list(shape)}"
    )


def _fitted_size(picture: "Image", height: int, width: int) -> tuple[int, int]:
    """A side that the model leaves free keeps the picture's proportions."""
    zoom = height / picture.height if height > 0 else width / picture.width if width > 0 else 1
    return (
        width if width > 0 else max(round(picture.width * zoom), 1),
        height if height > 0 else max(round(picture.height * zoom), 1),
    )


def _normalised(pixels: Array, spec: InputSpec, args: argparse.Namespace) -> Array:
    if spec.dtype == np.uint8:
        if args.scale or args.mean or args.std:
            raise InputError(f"input {spec.name!r} takes uint8 pixels, so --scale, --mean and --std do not apply")
        return pixels
    given = {"--scale": args.scale or [1 / 255], "--mean": args.mean or [0], "--std": args.std or [1]}
    for option, numbers in given.items():
        if len(numbers) not in (1, pixels.shape[2]):
            raise InputError(f"{option} has {len(numbers)} numbers, but the channels number {pixels.shape[2]}")
    scale, mean, std = (np.array(numbers, np.float32) for numbers in given.values())
    if not std.all():
        raise InputError("--std must not be 0")
    if not args.scale and max(mean.max(), std.max()) > 1:
        raise InputError("--mean or --std is over 1, as for pixels from 0 to 255; add --scale 1, or else --scale 1/255")
    return np.asarray((pixels * scale - mean) / std, spec.dtype)


def picture_input(path: str, spec: InputSpec, args: argparse.Namespace) -> Array:
    """A batch of one, in the layout that the input declares."""
    from PIL import Image

    from ..pictures import read_picture

    picture = read_picture(path)
    channels_last, channels, height, width = _layout(spec)
    size = args.size or _fitted_size(picture, height, width)
    if fault := shape_fault((channels, *size), np.dtype(np.float32).itemsize):
        raise InputError(f"a picture of {size[0]}x{size[1]} {fault}")
    pixels = np.atleast_3d(np.asarray(picture.convert(_MODES[channels]).resize(size, Image.Resampling.BILINEAR)))
    values = _normalised(pixels[..., ::-1] if args.bgr else pixels, spec, args)
    return np.ascontiguousarray((values if channels_last else values.transpose(2, 0, 1))[None])
