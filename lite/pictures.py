"""Reads picture files as a viewer shows them."""

import os
import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .core import InputError

# Not all that Pillow knows: for EPS it would start Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")


def _as_shown(picture: Image.Image) -> Image.Image:
    is_16_bit = picture.mode.startswith("I;16") or (picture.mode == "I" and picture.format in ("PNG", "PPM"))
    ImageOps.exif_transpose(picture, in_place=True)
    if is_16_bit:  # Pillow's own conversion clips, and does not scale
        levels = np.asarray(picture)
        levels = np.where(levels == picture.info.get("transparency", -1), 65535, levels)
        return Image.fromarray(np.rint(levels / 257).astype(np.uint8))
    if picture.mode in ("I", "F"):
        raise ValueError("it has 32-bit samples, whose range is unknown; save them as a .npy array")
    if picture.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture


def read_picture(path: str | os.PathLike[str]) -> Image.Image:
    """A picture in 8-bit RGB: turned as its EXIF data says, and on white where it is transparent."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about damaged metadata, which viewers pass over too
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with open(path, "rb") as file:
                return _as_shown(Image.open(file, formats=_FORMATS)).convert("RGB")
    except UnidentifiedImageError:
        raise InputError(f"{path} is in no format that lite reads; pictures may be {', '.join(_FORMATS)}") from None
    except Exception as error:  # each decoder fails in its own way
        raise InputError(f"{path} cannot be read as a picture: {getattr(error, 'strerror', None) or error}") from error
