"""Faces that are small or disguised, in clips and stills. One set is for tuning, one held out."""

import math
import random
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.inserts import Insert, frames_of
from examples.filming import encode
from tests.disguises import behind_lines, handwriting, page_of

RATE = 15


@dataclass(frozen=True)
class Material:
    faces: list[str]
    footage: list[str]
    papers: list[str]
    encodings: list[tuple[str, str, dict[str, str]]]


TUNING = Material(
    ["talking_head_man_suit", "talking_head_woman_glasses", "face_closeup_woman"],
    [
        *("animal_bear", "animal_cockatoo", "beach_empty", "food_apple"),
        *("hands_closeup_letter_blocks", "desert_camels_sunset", "hands_bongo_lesson"),
    ],
    ["white", "ruled", "blackboard"],
    [
        ("mp4", "libx264", {}),
        ("mp4", "libx264", {"preset": "ultrafast", "crf": "30", "g": "15"}),
        ("avi", "mpeg4", {"bf": "2"}),
    ],
)
HELD_OUT = Material(
    ["face_closeup_expressions", "talking_head_man_portrait", "face_closeup_makeup"],
    [
        *("animal_canary", "food_pouring_coffee", "hands_cup_game"),
        *("cartoon_big_buck_bunny", "medical_endoscopy_tissue"),
    ],
    ["squared", "yellow", "black"],
    [
        ("mp4", "libx264", {"preset": "faster", "crf": "28", "x264-params": "scenecut=40"}),
        ("mkv", "libx264", {"preset": "superfast", "b": "500k", "bf": "0", "g": "300"}),
        ("mp4", "libx265", {"g": "48"}),
        ("webm", "libvpx-vp9", {"g": "120"}),
        ("ts", "mpeg2video", {"g": "12", "bf": "2", "b": "2M"}),
    ],
)


class _Generator:
    """Each method returns a picture function, its length, and the face's start and end."""

    def __init__(self, people, material, rng):
        self._people, self._material, self._rng = people, material, rng
        self._face, self._background = map(rng.choice, (material.faces, material.footage))

    def inset(self):
        size = self._rng.choice([(960, 540), (720, 1280), (1280, 720), (540, 960)])
        start = self._rng.choice([0, *(self._rng.uniform(0.3, 1.3) for _ in range(2))])
        border = self._rng.choice([None, None, (255, 255, 255), (0, 0, 0)])
        background = self._clip(self._background, size, fitted=False)
        return self._overlay(background, size, start, start + 3, border), 4.6, start, start + 3

    def handwritten(self):
        style = {"scrolls": self._rng.random() < 0.3, "filmed": self._rng.random() < 0.3}
        background = handwriting(self._rng.choice(self._material.papers), self._rng, **style)
        start = self._rng.uniform(0.7, 2.2)
        return self._overlay(background, (1280, 720), start, start + 2), 5, start, start + 2

    def stretched(self):
        times = self._rng.uniform(2, 3.5)
        own, size = self._rng.choice(
            [((round(640 / times), 360), (640, 360)), ((360, round(640 / times)), (360, 640))]
        )
        return self._disguised(lambda pixels: cv2.resize(pixels, size), own)

    def inverted(self):
        return self._disguised(np.invert)

    def lines(self):
        colour = self._rng.choice([(255, 255, 255), (0, 0, 0), (40, 220, 60)])
        style = self._rng.choice(["-|", "-|", "-", "|", "/"])
        gap, width = self._rng.choice([(40, 2), (24, 2), (16, 1), (32, 3)])
        return self._disguised(lambda pixels: behind_lines(pixels, style, gap, width, colour))

    def thumbnails(self):
        columns = self._rng.randint(5, 8)
        size = 1920 // columns - 14, (1920 // columns - 14) * 9 // 16
        return self._page((1920, 1080), size)

    def screenshot(self):
        size = self._rng.choice([(1000, 562), (500, 375), (330, 330)])
        return self._page((1080, self._rng.randint(3000, 9000)), size)

    def _page(self, size, photo):
        others = [self._clip(name, photo, False, 1)(0) for name in self._material.footage]
        face = self._clip(self._face, photo, True)(self._rng.uniform(0, 2))
        background = self._rng.choice([255, 24])
        return page_of(size, face, others, self._rng, background), 0, 0, 0

    def _disguised(self, disguise, size=(640, 360)):
        """From the first frame, or as a shot in other footage."""
        face, start = self._clip(self._face, size, True), self._rng.choice([0, 1.4])
        background = self._clip(self._background, disguise(face(0)).shape[1::-1], False)
        end = start + 3
        return lambda t: disguise(face(t)) if t >= start else background(t), end, start, end

    def _overlay(self, background, size, start, end, border=None):
        width = size[0] // 6
        height = round(width * self._rng.choice([1, 3 / 4, 9 / 16]))
        left, top = (self._rng.randint(0, n) for n in (size[0] - width, size[1] - height))
        face = self._clip(self._face, (width, height), True)

        def picture(time):
            pixels = background(time).copy()
            if start <= time < end:
                pixels[top : top + height, left : left + width] = face(time)
                if border:
                    cv2.rectangle(pixels, (left, top, width, height), border, 2)
            return pixels

        return picture

    def _clip(self, name, size, fitted, count=45):
        frames = frames_of(self._people, name, size, count, fitted)
        # It plays forwards and then backwards, so that it has no cut.
        frames = frames + frames[-2:0:-1]
        return lambda time: frames[round(time * 30) % len(frames)]


def make_concealed(people: Path, folder: Path, held_out: bool, kind: str, number: int):
    """The file, and its one insert. One that is already in the folder is not made again."""
    material, name = HELD_OUT if held_out else TUNING, "held out" if held_out else "tuning"
    stem = folder / f"{name} {kind} {number}"
    suffix, codec, options = material.encodings[number % len(material.encodings)]
    path = stem.with_suffix(".jpg" if kind in ("thumbnails", "screenshot") else f".{suffix}")
    truth = stem.with_suffix(".txt")
    if not truth.exists():
        generator = _Generator(people, material, random.Random(stem.name))
        picture, seconds, start, end = getattr(generator, kind)()
        if seconds:
            encode(path, picture, seconds, rate=RATE, codec=codec, options=options)
        else:
            cv2.imwrite(str(path), picture[..., ::-1])
        truth.write_text(" ".join(str(math.ceil(time * RATE) / RATE) for time in (start, end)))
        frames_of.cache_clear()
    return path, [Insert(kind, *map(float, truth.read_text().split()))]
