"""Runs RapidOCR's two networks: one finds the lines of text in a picture, and one reads a line."""

import math
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from reelguard.errors import DetectorError
from reelguard.models.schemas import digest_of
from reelguard.settings import Settings
from reelguard_worker.detectors.screen_text import SPEC
from reelguard_worker.runtimes.cpu import CpuNetwork
from reelguard_worker.runtimes.network import Array

# RapidOCR's own settings: the scores of a pixel and of a line, and how far a line is widened.
MIN_PIXEL_SCORE, MIN_LINE_SCORE, UNCLIP = 0.3, 0.5, 1.6
LINE_HEIGHT = 48
# Each new shape of input costs more than a run does, so lines are padded to a few widths.
WIDTHS = (64, 128, 192, 320, 480, 640, 800, 1024, 1280, 1600, 2048, 2560, 3200, 4096)
MIN_CONFIDENCE, SURE = 0.7, 0.9
# The reader tends to leave spaces out, and a word that has lost one matches no list.
MIN_SPACE_SCORE = 0.25


class Outline(NamedTuple):
    """A line's centre and size in pixels, and its tilt in degrees clockwise."""

    x: float
    y: float
    length: float
    height: float
    angle: float

    @property
    def corners(self) -> Array:
        return cv2.boxPoints(((self.x, self.y), (self.length, self.height), self.angle))

    @property
    def middle(self) -> Self:
        """Without its upper and lower edges, which the next line may overlap."""
        return self._replace(height=self.height / 2)

    def grown(self, ends: float, sides: float = 0) -> Self:
        return self._replace(length=self.length + 2 * ends, height=self.height + 2 * sides)

    def scaled(self, times: float) -> Self:
        return type(self)(
            self.x * times, self.y * times, self.length * times, self.height * times, self.angle
        )

    def near(self, other: Self) -> bool:
        return max(abs(self.x - other.x), 2 * abs(self.y - other.y)) < self.height

    def holds(self, other: Self) -> bool:
        return cv2.pointPolygonTest(self.corners, (other.x, other.y), False) >= 0

    def cut(self, picture: Array, margin: int = 0) -> Array:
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
            kept_as = settings.cache_dir / "compiled" / f"{SPEC.model_name}-{name}-{digest}"
            return CpuNetwork(weights, settings.precision, prepare=prepare, kept_as=kept_as)

        finder, reader = SPEC.version.split("-")
        self._finder = load("det", finder, lambda model: model)
        self._reader = load("rec", reader, _give_characters)

    def find(self, picture: Array, left: int, top: int) -> Iterator[Outline]:
        """The lines in a window with this corner. Its sides must be multiples of 32."""
        scores = self._finder.run(_input(picture))[0][0, 0]
        mask = cv2.dilate((scores > MIN_PIXEL_SCORE).view(np.uint8), np.ones((2, 2), np.uint8))
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            around = np.s_[y : y + height, x : x + width]
            centre, (length, thickness), angle = cv2.minAreaRect(contour)
            score = cv2.mean(scores[around], mask[around])[0]
            if min(length, thickness) < 2 or score < MIN_LINE_SCORE:
                continue
            turns = round(angle / 90)
            angle -= 90 * turns
            length, thickness = (thickness, length) if turns % 2 else (length, thickness)
            # A slight tilt is only noise, and would keep a line from matching its earlier picture.
            if height < 1.3 * thickness:
                centre = x + (width - 1) / 2, y + (height - 1) / 2
                length, thickness, angle = width - 1, height - 1, 0
            if thickness > 1.5 * length:
                length, thickness, angle = thickness, length, angle + 90
            # The network marks only the middle of a line.
            more = UNCLIP * length * thickness / (length + thickness)
            yield Outline(centre[0] + left, centre[1] + top, length + more, thickness + more, angle)

    def read(self, line: Array) -> str:
        """Empty if it is not text."""
        confidence, text = self._read(line)
        if confidence < SURE and line.shape[1] > 1.25 * line.shape[0]:
            confidence, text = max((confidence, text), self._read(cv2.flip(line, -1)))
        # A face or a leaf often passes for a character or two.
        return text if confidence >= (MIN_CONFIDENCE if len(text) > 2 else SURE) else ""

    def _read(self, line: Array) -> tuple[float, str]:
        width = min(math.ceil(line.shape[1] * LINE_HEIGHT / line.shape[0]), WIDTHS[-1])
        padded = np.full((LINE_HEIGHT, next(x for x in WIDTHS if x >= width), 3), 128, np.uint8)
        padded[:, :width] = cv2.resize(line, (width, LINE_HEIGHT))
        scores, codes, spaces = (output.ravel() for output in self._reader.run(_input(padded)))
        scored = codes != 0
        codes = np.where(~scored & (spaces > MIN_SPACE_SCORE), ord(" "), codes)
        # CTC: a character lasts for several steps, and 0 parts two that are the same.
        new = (codes != 0) & (np.diff(codes, prepend=0) != 0)
        text = " ".join("".join(map(chr, codes[new])).split())
        return (float(scores[new & scored].mean()) if text else 0), text


def _input(picture: Array) -> Array:
    return cv2.dnn.blobFromImage(picture, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)


def _give_characters(model: Any) -> Any:
    """Of each step's 18,710 scores, give only the best, its code point, and that of a space."""
    from openvino import Model, opset13

    alphabet = model.get_rt_info(["framework", "character"]).astype(str).split("\n")
    codes = np.array([0, *map(ord, alphabet), ord(" ")], np.int32)
    scores = model.get_results()[0].input_value(0)
    best, index = opset13.topk(scores, 1, 2, "max", "value").outputs()
    code, space = opset13.gather(codes, index, 0), opset13.gather(scores, len(codes) - 1, 2)
    return Model([best, code.output(0), space.output(0)], model.get_parameters())
