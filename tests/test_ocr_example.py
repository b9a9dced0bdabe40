"""PP-OCR's models are not in the repository, so small stand-ins play their parts: dark bars are the text."""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

SCRIPT = Path(__file__).parent.parent / "examples" / "ocr.py"
ocr = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def dark(batch):
    return (batch[:, :1] < -1).astype(np.float32)


def saying(*steps, classes=4):
    return lambda batch: np.eye(classes, dtype=np.float32)[None, list(steps)]


def page(*bars, size=(320, 640)):
    picture = np.full((*size, 3), 255, np.uint8)
    for bar in bars:
        cv2.fillPoly(picture, [np.int32(np.rint(cv2.boxPoints(bar)))], (0, 0, 0))
    return picture


def test_repeats_and_blanks_are_dropped():
    strip = np.zeros((10, 30, 3), np.uint8)
    assert ocr.Recogniser(saying(1, 1, 0, 1, 3, 2, 2), ["a", "b"]).read(strip) == ("aa b", 1)
    assert ocr.Recogniser(saying(0, 0), ["a", "b"]).read(strip) == ("", 0)
    with pytest.raises(ocr.OcrError, match="dictionary of 1 characters"):
        ocr.Recogniser(saying(1), ["a"]).read(strip)


@pytest.mark.parametrize("longest_side", [960, 320])
def test_boxes_are_grown_in_the_pictures_own_pixels_and_come_in_reading_order(longest_side):
    picture = page(((450, 58), (200, 20), 0), ((150, 62), (200, 20), 0), ((300, 200), (200, 20), 0))
    lines = ocr.read_page(picture, ocr.Detector(dark, longest_side), ocr.Recogniser(saying(1), ["a", "b"]))
    np.testing.assert_allclose([np.mean(line.box, 0) for line in lines], [(150, 62), (450, 58), (300, 200)], atol=2)
    margin = 1.5 * (200 * 20) / (2 * 220)
    np.testing.assert_allclose(lines[2].box[0], (200 - margin, 190 - margin), atol=3)


@pytest.mark.parametrize(("angle", "turned", "direction"), [(20, 0, 20), (-30, 0, -30), (90, 0, 90), (20, 1, -160)])
def test_a_box_starts_where_its_text_does(angle, turned, direction):
    models = ocr.Detector(dark), ocr.Recogniser(saying(1), ["a", "b"]), ocr.Classifier(lambda _: np.eye(2)[[turned]])
    (line,) = ocr.read_page(page(((320, 160), (200, 20), angle)), *models)
    across, down = np.subtract(line.box[1], line.box[0])
    assert np.degrees(np.arctan2(down, across)) == pytest.approx(direction, abs=2)


def test_the_dictionary_is_found_beside_the_model(tmp_path):
    with pytest.raises(ocr.OcrError, match="--dictionary"):
        ocr.find_dictionary(tmp_path)
    (tmp_path / "ppocr_keys_v1.txt").write_bytes("\ufeff疗\r\n\u3000\r\n \r\n".encode())
    assert ocr.find_dictionary(tmp_path) == ["疗", "\u3000", " "]
    (tmp_path / "inference.yml").write_text("PostProcess:\n  character_dict:\n  - 1\n  - ''''\n  - y\n  - '='\n")
    assert ocr.find_dictionary(tmp_path / "inference.json") == ["1", "'", "y", "="]


def test_the_program_prints_lines_and_draws_boxes(tmp_path):
    def op(op_type, source, result, slot="X", **attrs):
        return {"type": op_type, "inputs": {slot: source}, "outputs": {"Out": result}, "attrs": attrs}

    models = {
        "det": [op("scale", "x", "dark", scale=-9.0), op("sigmoid", "dark", "y")],
        "rec": [op("reduce_min", "x", "t", dim=[2, 3]), op("unsqueeze2", "t", "u", axes=[1]), op("abs", "u", "v")],
    }
    models["rec"].append(op("cumsum", "v", "y", axis=2))  # the last of three classes wins
    for name, ops in models.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.json").write_text(
            json.dumps({"inputs": [{"name": "x"}], "outputs": ["y"], "ops": ops})
        )
    (tmp_path / "rec" / "en_dict.txt").write_text("a\nb\n")
    cv2.imwrite(str(tmp_path / "page.png"), page(((300, 200), (200, 20), 0)))

    def run(*options):
        command = [sys.executable, SCRIPT, "page.png", "--det", "det", "--rec", "rec", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (line,) = json.loads(run("-o", "boxes.png", "--json").stdout)
    x, y = line["box"][2]
    blue, _, red = cv2.imread(str(tmp_path / "boxes.png"))[y, x - 20]
    assert line["text"] == "b" and red > 200 > 100 > blue
    assert "would destroy the picture" in run("-o", "page.png").stderr
