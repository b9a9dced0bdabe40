"""Finds and reads the text in a picture with PP-OCR's models, and draws a box around each line.

    python ocr.py page.jpg --det PP-OCRv5_mobile_det --rec PP-OCRv5_mobile_rec -o boxes.png

It needs lite's extra [ocr]. An engine here is any function from an NCHW batch to the model's output.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

Engine = Callable[[np.ndarray], np.ndarray]

# The models were trained on BGR pictures, normalised like this.
PAGE_MEAN, PAGE_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LINE_MEAN = LINE_STD = (0.5, 0.5, 0.5)
# The detector needs multiples of this. Lines are padded to them too, so that engines see few different shapes.
STEP = 32
# On less, the recogniser takes a lone 2 or Z for an N.
NARROWEST_LINE = 192


class OcrError(Exception):
    """The files that were named do not fit together."""


class Line(NamedTuple):
    text: str
    confidence: float
    box: list[list[int]]
    """Four (x, y) corners, clockwise from the top left of the text."""


def as_batch(picture: np.ndarray, mean: tuple, std: tuple, width: int = 0) -> np.ndarray:
    """Normalised, and padded on the right to `width`."""
    batch = np.zeros((1, 3, picture.shape[0], width or picture.shape[1]), np.float32)
    for plane, channel, centre, spread in zip(batch[0], cv2.split(picture), mean, std):
        levels = (np.arange(256, dtype=np.float32) / 255 - centre) / spread
        plane[:, : picture.shape[1]] = cv2.LUT(channel, levels)
    return batch


def resized(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Bilinear sampling skips pixels below half size, so it averages there."""
    method = cv2.INTER_AREA if 2 * height < picture.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=method)


def line_batch(strip: np.ndarray, height: int, fixed_width: int = 0) -> np.ndarray:
    width = max(round(strip.shape[1] * height / strip.shape[0]), 1)
    padded = fixed_width or max(width + -width % STEP, NARROWEST_LINE)
    return as_batch(resized(strip, min(width, padded), height), LINE_MEAN, LINE_STD, padded)


def sides(box: np.ndarray) -> tuple[int, int]:
    """Its width and height."""
    return tuple(max(round(float(np.linalg.norm(corner - box[0]))), 1) for corner in (box[1], box[3]))


def cut_out(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    width, height = sides(box)
    transform = cv2.getAffineTransform(box[[0, 1, 3]], np.float32([[0, 0], [width, 0], [0, height]]))
    return cv2.warpAffine(picture, transform, (width, height), borderMode=cv2.BORDER_REPLICATE)


def from_top_left(corners: np.ndarray) -> np.ndarray:
    """Turns clockwise corners so that the first edge runs along the text. A tall box holds text that runs down."""
    edges = np.roll(corners, -1, 0) - corners
    box = np.roll(corners, -np.argmax(edges[:, 0] / np.linalg.norm(edges, axis=1)), 0)
    width, height = sides(box)
    return np.roll(box, -1, 0) if height >= 1.5 * width else box


def in_reading_order(lines: list[Line]) -> list[Line]:
    """By rows, each from left to right. A line joins the row above it if its middle lies within that row."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: sum(y for _, y in line.box)):
        middle = sum(y for _, y in line.box) / 4
        first = np.float32(rows[-1][0].box) if rows else None
        if first is None or middle > first[:, 1].mean() + min(sides(first)) / 2:
            rows.append([])
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda line: min(line.box))]


class Detector(NamedTuple):
    """Finds lines of text. The model marks a shrunken core of each line, which is then grown back."""

    engine: Engine
    longest_side: int = 960
    thresh: float = 0.3
    """A pixel with this probability is text."""
    box_thresh: float = 0.6
    """A core needs this mean probability."""
    unclip_ratio: float = 1.5

    def boxes(self, picture: np.ndarray) -> Iterator[np.ndarray]:
        size = np.array(picture.shape[1::-1])
        zoom = min(self.longest_side / size.max(), 1)
        width, height = (max(round(side * zoom / STEP), 1) * STEP for side in size)
        text = self.engine(as_batch(resized(picture, width, height), PAGE_MEAN, PAGE_STD))[0, 0]
        if text.shape != (height, width):
            raise OcrError(f"the detector gave a map of shape {text.shape}; is it a detection model?")
        contours, _ = cv2.findContours((text > self.thresh).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        for contour in contours:
            centre, extent, angle = core = cv2.minAreaRect(contour)
            if min(extent) >= 3 and cut_out(text, cv2.boxPoints(core)).mean() >= self.box_thresh:
                length, breadth = np.add(extent, 1)  # a contour runs through the middles of its pixels
                growth = self.unclip_ratio * length * breadth / (length + breadth)
                corners = cv2.boxPoints((centre, (length + growth, breadth + growth), angle))
                yield from_top_left((corners * size / (width, height)).astype(np.float32))


class Recogniser(NamedTuple):
    """Reads one line. For each step along it, the model scores a blank, then each character, then perhaps a space."""

    engine: Engine
    characters: list[str]
    height: int = 48

    def read(self, strip: np.ndarray) -> tuple[str, float]:
        scores = self.engine(line_batch(strip, self.height))[0]
        if scores.ndim != 2 or scores.shape[1] - len(self.characters) not in (1, 2):
            raise OcrError(
                f"the recogniser gave scores of shape {scores.shape}, which do not fit a dictionary of "
                f"{len(self.characters)} characters; name the one that it was trained with"
            )
        best = scores.argmax(1)
        (steps,) = np.nonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        text = "".join(self.characters[index - 1] if index <= len(self.characters) else " " for index in best[steps])
        return text, float(scores[steps, best[steps]].mean()) if text else 0.0


class Classifier(NamedTuple):
    """Tells whether a line is upside down."""

    engine: Engine
    height: int = 48
    width: int = 192

    def is_upside_down(self, strip: np.ndarray) -> bool:
        # A long line that is squeezed to fit is no longer legible, so only its start is shown.
        start = strip[:, : strip.shape[0] * self.width // self.height]
        scores = self.engine(line_batch(start, self.height, self.width))[0]
        if scores.shape != (2,):
            raise OcrError(f"the classifier gave scores of shape {scores.shape}; is it a text angle model?")
        return bool(scores[1] > 0.9)


def read_page(
    picture: np.ndarray, detector: Detector, recogniser: Recogniser, classifier: Classifier | None = None
) -> list[Line]:
    """The lines of a BGR picture, without those that are more likely misread than not."""
    lines = []
    for box in detector.boxes(picture):
        strip = cut_out(picture, box)
        if classifier and classifier.is_upside_down(strip):
            strip, box = cv2.rotate(strip, cv2.ROTATE_180), np.roll(box, 2, 0)
        text, confidence = recogniser.read(strip)
        if confidence >= 0.5:
            corners = np.rint(box).clip(0, np.array(picture.shape[1::-1]) - 1)
            lines.append(Line(text.strip(), confidence, corners.astype(int).tolist()))
    return in_reading_order(lines)


def with_boxes(picture: np.ndarray, lines: list[Line]) -> np.ndarray:
    """Each box is numbered as its line is printed."""
    drawn, pen = picture.copy(), max(max(picture.shape) // 800, 1)
    for number, line in enumerate(lines, 1):
        cv2.polylines(drawn, [np.int32(line.box)], True, (0, 0, 230), pen, cv2.LINE_AA)
        cv2.putText(drawn, str(number), line.box[0], cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen, (200, 60, 0), pen)
    return drawn


def settings_beside(model: Path, section: str) -> dict:
    """A section of the inference.yml that newer PaddleOCR exports with a model. Every value is text."""
    import yaml

    path = (model if model.is_dir() else model.parent) / "inference.yml"
    try:
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader) if path.exists() else None
    except yaml.YAMLError as error:
        raise OcrError(f"{path}: {error}") from error
    found = settings.get(section) if isinstance(settings, dict) else None
    return found if isinstance(found, dict) else {}


def read_dictionary(path: Path) -> list[str]:
    """One character on each line. That may be a space, so only line ends are dropped."""
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
    except UnicodeDecodeError as error:
        raise OcrError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def find_dictionary(model: Path) -> list[str]:
    if characters := settings_beside(model, "PostProcess").get("character_dict"):
        return characters
    folder = model if model.is_dir() else model.parent
    found = {*folder.glob("*keys*.txt"), *folder.glob("*dict*.txt")}
    if len(found) != 1:
        raise OcrError(
            f"{folder} has {len(found)} dictionaries; name the recogniser's with --dictionary. They are in PaddleOCR's "
            "ppocr/utils folder: ppocr_keys_v1.txt for the Chinese models up to PP-OCRv4, en_dict.txt for the English"
        )
    return read_dictionary(found.pop())


def lite_engine(path: Path, threads: int | None) -> tuple[Engine, dict[str, int]]:
    """Also gives the height and width that the model declares, where it does."""
    import lite

    model = lite.load(path, threads=threads)
    (name, _, shape, *_), result = model.input_specs[0], model.output_names[0]
    declared = {side: size for side, size in zip(("height", "width"), (shape or ())[2:]) if size > 0}
    return lambda batch: model.run({name: batch})[result], declared


def load_models(args: argparse.Namespace) -> tuple[Detector, Recogniser, Classifier | None]:
    exported = settings_beside(args.det, "PostProcess")
    thresholds = {key: float(exported[key]) for key in ("thresh", "box_thresh", "unclip_ratio") if key in exported}
    detector = Detector(lite_engine(args.det, args.threads)[0], args.longest_side, **thresholds)
    engine, declared = lite_engine(args.rec, args.threads)
    characters = read_dictionary(args.dictionary) if args.dictionary else find_dictionary(args.rec)
    recogniser = Recogniser(engine, characters, declared.get("height", 48))
    if not args.cls:
        return detector, recogniser, None
    engine, declared = lite_engine(args.cls, args.threads)
    return detector, recogniser, Classifier(engine, **declared)


def main() -> None:
    import lite
    from lite.pictures import read_picture

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--det", type=Path, required=True, metavar="MODEL", help="the detector's folder or file")
    parser.add_argument("--rec", type=Path, required=True, metavar="MODEL", help="the recogniser's")
    parser.add_argument("--cls", type=Path, metavar="MODEL", help="the angle classifier's, for upside-down lines")
    parser.add_argument("--dictionary", type=Path, metavar="FILE.txt", help="by default, the one beside the recogniser")
    parser.add_argument(
        "--longest-side", type=int, default=960, metavar="N", help="for detection; more finds small print"
    )
    parser.add_argument("--threads", type=int, metavar="N")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.png", help="write the picture with its boxes drawn")
    parser.add_argument("--json", action="store_true", help="print the lines as JSON")
    args = parser.parse_args()
    try:
        picture = cv2.cvtColor(np.asarray(read_picture(args.picture)), cv2.COLOR_RGB2BGR)
        if args.output and args.output.exists() and args.output.samefile(args.picture):
            raise OcrError(f"writing {args.output} would destroy the picture; choose another name")
        if args.output and not cv2.haveImageWriter(str(args.output)):
            raise OcrError(f"{args.output} is not named as a picture is; end it in .png or .jpg")
        lines = read_page(picture, *load_models(args))
        if args.output:
            args.output.write_bytes(cv2.imencode(args.output.suffix, with_boxes(picture, lines))[1].tobytes())
    except (OcrError, lite.LiteError, OSError) as error:
        sys.exit(f"error: {error}")
    if args.json:
        print(json.dumps([line._asdict() for line in lines], ensure_ascii=False))
        return
    for number, line in enumerate(lines, 1):
        corners = " ".join(f"{x},{y}" for x, y in line.box)
        print(f"{number:3}  {line.confidence:.2f}  {corners:39}  {line.text}")


if __name__ == "__main__":
    main()
