"""Runs RapidOCR's two networks: one finds the lines of text in a picture, and one reads a line."""

import math
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from reelguard.errors import DetectorError
from reelguard.models.schemas import digest_of
from reelguard.settings import Settings
from reelguard_worker.detectors.screen_text import SPEC
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.runtimes.cpu import CpuNetwork

# RapidOCR's own settings: the scores of a pixel and of a line, and how far a line is widened.
MIN_PIXEL_SCORE, MIN_LINE_SCORE, UNCLIP = 0.3, 0.5, 1.6
LINE_HEIGHT = 48
# Each new shape of input costs more than a run does, so lines are padded to a few widths.
WIDTHS = (96, 192, 320, 480, 640, 800, 1024, 1280, 1600, 2048, 2560, 3200, 4096)
MIN_CONFIDENCE, SURE = 0.7, 0.9


class Outline(NamedTuple):
    """A line's centre and size in pixels, and its tilt in degrees clockwise."""

    x: float
    y: float
    length: float
    height: float
    angle: float

    def corners(self, scale: float = 1) -> Any:
        return cv2.boxPoints(((self.x, self.y), (self.length, self.height), self.angle)) * scale

    def cut(self, picture: Pixels, margin: int = 0) -> Pixels:
        """The line, turned level."""
        width, height = round(self.length) + 2 * margin, round(self.height) + 2 * margin
        turn = cv2.getRotationMatrix2D((self.x, self.y), self.angle, 1)
        # Moving by whole pixels keeps level text sharp.
        turn[:, 2] = np.round(turn[:, 2] + (width / 2 - self.x, height / 2 - self.y))
        return cv2.warpAffine(picture, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)


class Networks:
    def __init__(self, settings: Settings) -> None:
        def load(name: str, digest: str, prepare: Any) -> CpuNetwork:
            # Importing the package would load ONNX Runtime too, for nothing.
            file = f"rapidocr/models/PP-OCRv6_{name}_small.onnx"
            weights = Path(str(distribution("rapidocr").locate_file(file)))
            if not digest_of(weights).startswith(digest):
                raise DetectorError(SPEC.name, f"has other weights than it expects: {SPEC.install}")
            kept_as = settings.cache_dir / "compiled" / f"{digest}-{name}"
            return CpuNetwork(weights, settings.precision, prepare=prepare, kept_as=kept_as)

        finder, reader = SPEC.version.split("-")
        self._finder = load("det", finder, lambda model: model)
        self._reader = load("rec", reader, _give_characters)

    def find(self, picture: Pixels, left: int, top: int, scale: float) -> Iterator[Outline]:
        """The lines in a window whose sides are multiples of 32, moved and then scaled."""
        scores = self._finder.run(_input(picture))[0][0, 0]
        mask = cv2.dilate((scores > MIN_PIXEL_SCORE).view(np.uint8), np.ones((2, 2), np.uint8))
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            around = np.s_[y : y + height, x : x + width]
            centre, (length, thickness), angle = cv2.minAreaRect(contour)
            if (
                min(length, thickness) < 2
                or cv2.mean(scores[around], mask[around])[0] < MIN_LINE_SCORE
            ):
                continue
            turns = round(angle / 90)
            angle -= 90 * turns
            length, thickness = (thickness, length) if turns % 2 else (length, thickness)
            if thickness > 1.5 * length:
                length, thickness, angle = thickness, length, angle + 90
            # The network marks only the middle of a line.
            more = UNCLIP * length * thickness / (length + thickness)
            place = centre[0] + left, centre[1] + top, length + more, thickness + more
            yield Outline(*(scale * each for each in place), angle)  # type: ignore[call-arg]

    def read(self, line: Pixels) -> str:
        """Empty if it is not text."""
        confidence, text = self._read(line)
        if confidence < SURE:
            confidence, text = max((confidence, text), self._read(cv2.flip(line, -1)))
        return text if confidence >= MIN_CONFIDENCE else ""

    def _read(self, line: Pixels) -> tuple[float, str]:
        width = min(math.ceil(line.shape[1] * LINE_HEIGHT / line.shape[0]), WIDTHS[-1])
        padded = np.full((LINE_HEIGHT, next(x for x in WIDTHS if x >= width), 3), 128, np.uint8)
        padded[:, :width] = cv2.resize(line, (width, LINE_HEIGHT))
        scores, codes = (output.ravel() for output in self._reader.run(_input(padded)))
        # CTC: a character lasts for several steps, and 0 parts two that are the same.
        new = (codes != 0) & (np.diff(codes, prepend=0) != 0)
        text = " ".join("".join(map(chr, codes[new])).split())
        return (float(scores[new].mean()) if text else 0), text


def _input(picture: Pixels) -> Any:
    return cv2.dnn.blobFromImage(picture, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)


def _give_characters(model: Any) -> Any:
    """Make the reader give each step's best score and code point, in place of 18,710 scores."""
    from openvino import Model, opset13

    alphabet = model.get_rt_info(["framework", "character"]).astype(str).split("\n")
    codes = np.array([0, *map(ord, alphabet), ord(" ")], np.int32)
    best = opset13.topk(model.get_results()[0].input_value(0), 1, 2, "max", "value")
    return Model(
        [best.output(0), opset13.gather(codes, best.output(1), 0).output(0)], model.get_parameters()
    )
