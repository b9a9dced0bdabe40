import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

RGB = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
GREY = RGB[..., 0]


@pytest.fixture
def fed(command):
    """What a model with this input is fed for a picture, or the error."""

    def run(picture, *options, shape=(-1, 3, -1, -1), dtype="float32", status=0, file="picture.png", **saving):
        inputs = [{"name": "x", "shape": shape, "dtype": dtype}]
        Path("model.json").write_text(json.dumps({"inputs": inputs, "outputs": ["x"], "ops": []}))
        if picture is not None:
            (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(file, **saving)
        printed = command("run", "model.json", "-i", file, "-o", "fed.npz", *options, status=status)
        return printed if status else np.load("fed.npz")["x"]

    return run


def test_pixels_are_scaled_and_normalised_in_the_order_that_is_fed(fed):
    np.testing.assert_allclose(fed(RGB)[0], RGB.transpose(2, 0, 1) / 255, rtol=1e-6)
    found = fed(RGB, "--bgr", "--scale", "1./255.", "--mean", "[0.1, 0.2, 0.3]", "--std", "0.5")
    np.testing.assert_allclose(found[0, 0], (RGB[..., 2] / 255 - 0.1) / 0.5, atol=1e-6)
    np.testing.assert_array_equal(fed(RGB, "--scale", "1", "--mean", "128")[0, 1], RGB[..., 1] - 128.0)


def test_the_declared_input_decides_layout_and_size(fed):
    np.testing.assert_array_equal(fed(RGB, shape=(1, -1, -1, 3), dtype="uint8")[0], RGB)
    np.testing.assert_array_equal(fed(GREY, "--scale", "1", shape=(1, 1, -1, -1))[0, 0], GREY)
    assert fed(RGB, shape=(-1, 3, 5, 7)).shape == (1, 3, 5, 7)
    assert fed(RGB, shape=(-1, 3, 48, -1)).shape == (1, 3, 48, 72)
    assert fed(RGB, "--size", "10x2", shape=(-1, 3, 5, 7)).shape == (1, 3, 2, 10)


@pytest.mark.parametrize("file", ["picture.png", "picture.tiff", "picture.webp"])
def test_a_photo_is_turned_upright(fed, file):
    exif = Image.Exif()
    exif[0x0112] = 6  # stored a quarter turn anticlockwise
    np.testing.assert_array_equal(fed(np.rot90(RGB).copy(), file=file, exif=exif, lossless=True), fed(RGB))


@pytest.mark.parametrize("file", ["picture.png", "picture.tiff", "picture.pgm"])
def test_grey_of_8_or_16_bits_fills_all_channels(fed, file):
    expected = fed(np.dstack([GREY] * 3))
    np.testing.assert_array_equal(fed(GREY, file=file), expected)
    deep = GREY.astype(np.int32 if file.endswith("pgm") else np.uint16) * 257
    np.testing.assert_array_equal(fed(deep, file=file), expected)


def test_what_is_transparent_is_white(fed):
    clear, on_white = np.dstack([RGB, np.full_like(GREY, 255)]), RGB.copy()
    clear[0, :, 3], on_white[0] = 0, 255
    np.testing.assert_array_equal(fed(clear), fed(on_white))
    assert fed(Image.new("P", (2, 2)), transparency=0).min() == 1


def test_mistakes_are_explained(fed):
    assert "add --scale 1" in fed(RGB, "--mean", "127.5", status=1)
    assert "--mean has 2 numbers" in fed(RGB, "--mean", "0.5,0.5", status=1)
    assert "--std must not be 0" in fed(RGB, "--std", "0", status=1)
    assert "expected a number" in fed(RGB, "--scale", "1/0", status=2)
    assert "is past the limit" in fed(RGB, "--size", "999999", status=1)
    assert "do not apply" in fed(RGB, "--mean", "0.5", dtype="uint8", status=1)
    assert "but 'x' is float32 [1, 8]" in fed(RGB, shape=(1, 8), status=1)
    assert "32-bit samples" in fed(GREY.astype(np.float32), file="picture.tiff", status=1)
    Path("cut.png").write_bytes(Path("picture.png").read_bytes()[:70])
    assert "cut.png cannot be read as a picture" in fed(None, file="cut.png", status=1)
    np.save("array.npy", np.ones((1, 3, 2, 2), np.float32))
    assert "--bgr is for pictures" in fed(None, "--bgr", file="array.npy", status=1)
