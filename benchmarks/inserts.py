"""Faceless footage with faces put into it at known times, in many encodings."""

import json
import random
import subprocess
from dataclasses import asdict, dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from examples.filming import encode

RATE, SLOT = 30, 4
# Frames that each kind lasts. A window is a sixth of the picture's width, on slides.
KINDS = {"1 s": 30, "0.2 s": 6, "one frame": 1, "fade": 18, "alternating": 45, "window": 60}
FULL_FRAME = ["1 s", "0.2 s", "one frame", "one frame", "0.2 s", "fade", "alternating", "1 s"]
FACES = ["talking_head_man_suit", "talking_head_woman_glasses", "face_closeup_woman"]
FACES += ["face_closeup_expressions", "talking_head_man_portrait"]
# Not the puppy, in which NudeNet sees a face.
FOOTAGE = ["animal_bear", "animal_canary", "animal_cockatoo", "beach_empty"]
FOOTAGE += ["food_apple", "food_pouring_coffee", "hands_closeup_letter_blocks", "hands_cup_game"]
FOOTAGE += ["desert_camels_sunset", "cartoon_big_buck_bunny", "lecture_slides_gis"]
SLIDES = ["lecture_slides_gis", "lecture_slides_astronomy", "lecture_slides_xquery"]
SLIDES += ["screen_recording_browser_terminal"]
TALKS = ("lecture_slides_*", "screen_recording_*", "talking_head_*")


def _x264(parameters, **options):
    return "mp4", {"options": {"x264-params": parameters, "g": "250"} | options}


def _constant(rate, buffer):
    return {"b": rate, "minrate": rate, "maxrate": rate, "bufsize": buffer}


ENCODINGS = {
    "x264 veryfast": _x264("scenecut=40"),
    "x264 veryfast, fixed GOP": _x264("scenecut=0:b-adapt=0", g="60"),
    "x264 medium": _x264("scenecut=40", preset="medium", crf="27"),
    "x264 as a phone": _x264("scenecut=0", g="30", bf="0", b="5M"),
    "x264 constant rate": (
        "ts",
        _x264("scenecut=0:nal-hrd=cbr", g="60", **_constant("1500k", "1500k"))[1],
    ),
    "x264 as a call": _x264("scenecut=0", g="30", tune="zerolatency", **_constant("1500k", "100k")),
    "x264 intra only": _x264("scenecut=0", g="1"),
    "x265": ("mp4", {"codec": "libx265", "options": {"g": "60"}}),
    "VP8": ("webm", {"codec": "libvpx", "options": {"g": "30"}}),
    "VP9": ("webm", {"codec": "libvpx-vp9", "options": {"g": "150"}}),
    "AV1": ("mp4", {"codec": "libsvtav1", "options": {"g": "60", "preset": "11"}}),
    "MPEG-2 constant rate": (
        "ts",
        {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"} | _constant("4M", "1M")},
    ),
    "MPEG-4": ("avi", {"codec": "mpeg4", "options": {"g": "250", "bf": "2"}}),
    "Motion JPEG": ("mov", {"codec": "mjpeg", "pix_fmt": "yuvj420p", "options": {"b": "8M"}}),
}


@dataclass(frozen=True)
class Insert:
    kind: str
    start: float
    end: float


def make_inserts(people: Path, folder: Path, seed: int, encoding: str, slides: bool):
    """The video, and its inserts. One that is already in the folder is not made again."""
    suffix, how = ENCODINGS[encoding]
    path = folder / f"{seed} {encoding} {'slides' if slides else 'footage'}.{suffix}"
    truth = path.with_suffix(".json")
    if not truth.exists():
        rng = random.Random(path.name)
        kinds = ["window"] * 4 if slides else rng.sample(FULL_FRAME, len(FULL_FRAME))
        size = (1280, 720) if slides else rng.choice([(640, 360), (960, 540)])
        backgrounds = rng.sample(SLIDES if slides else FOOTAGE, 4)
        slots = [
            _Slot(people, rng, kind, backgrounds[4 * n // len(kinds)], size)
            for n, kind in enumerate(kinds)
        ]

        def picture(time):
            number, frame = divmod(round(time * RATE), SLOT * RATE)
            return slots[number].picture(frame, round(time * RATE))

        encode(path, picture, SLOT * len(slots), rate=RATE, **how)
        truth.write_text(json.dumps([asdict(s.insert(SLOT * n)) for n, s in enumerate(slots)]))
        frames_of.cache_clear()
    return path, [Insert(**insert) for insert in json.loads(truth.read_text())]


class _Slot:
    def __init__(self, people, rng, kind, background, size):
        self._people, self._kind, self._background, self._size = people, kind, background, size
        self._face, self._first = rng.choice(FACES), rng.randrange(20, 50)
        self._shape, self._corner = size, (0, 0)
        if kind == "window":
            self._shape = size[0] // 6, round(size[0] / 6 * rng.choice([1, 3 / 4, 9 / 16]))
            self._corner = [rng.randint(0, a - b) for a, b in zip(size, self._shape, strict=True)]

    def insert(self, offset):
        start = offset + self._first / RATE
        return Insert(self._kind, start, start + KINDS[self._kind] / RATE)

    def picture(self, frame, played):
        background = frames_of(self._people, self._background, self._size, 8 * RATE, fitted=False)
        # It plays forwards and then backwards, so the only cuts are where the footage changes.
        pixels = background[
            len(background) - 1 - abs(played % (2 * len(background) - 2) - len(background) + 1)
        ]
        at, length = frame - self._first, KINDS[self._kind]
        if not 0 <= at < length or (self._kind == "alternating" and at % 2):
            return pixels
        face = frames_of(self._people, self._face, self._shape, 60, fitted=True)[at]
        share = min(1, 2.5 * min(at + 1, length - at) / length) if self._kind == "fade" else 1
        (left, top), (width, height), pixels = self._corner, self._shape, pixels.copy()
        under = pixels[top : top + height, left : left + width]
        under[:] = cv2.addWeighted(face, share, under, 1 - share, 0)
        return pixels


@cache
def frames_of(people, name, size, count, fitted):
    with av.open(str(next(people.glob(f"{name}.*")))) as container:
        return [_sized(frame, size, fitted) for frame in islice(container.decode(video=0), count)]


def _sized(frame, size, fitted):
    pixels = frame.to_ndarray(width=size[0], height=size[1], format="rgb24")
    if not fitted:
        return np.array(pixels)
    # Whole, over a blurred copy, as editors fit a narrow clip. A portrait clip keeps its top.
    width = min(size[0], round(size[1] * max(1, frame.width / frame.height)))
    own = frame.to_ndarray(
        width=width, height=round(width * frame.height / frame.width), format="rgb24"
    )
    pixels = cv2.resize(cv2.resize(pixels, (4, 3), interpolation=cv2.INTER_AREA), size)
    own = own[len(own) // 10 * (len(own) > 1.2 * size[1]) :][: size[1]]
    pixels[: len(own), (size[0] - width) // 2 :][:, :width] = own
    return pixels


def make_hour(people: Path, folder: Path) -> Path:
    """An hour of talks, looped and then encoded, so that no two loops give the same frames."""
    path, once = folder / "hour.mp4", folder / "round.mp4"
    clips = sorted(clip for pattern in TALKS for clip in people.glob(pattern))
    fit = "scale=1280:720:force_original_aspect_ratio=decrease,pad=1280:720:-1:-1,setsar=1,fps=15"
    names = [f"[v{n}]" for n in range(len(clips))]
    graph = "".join(f"[{n}:v]{fit}{name};" for n, name in enumerate(names))
    joining = [word for clip in clips for word in ("-i", clip)]
    graph += f"{''.join(names)}concat=n={len(clips)}"
    joining += ["-filter_complex", graph, "-an", "-crf", "18"]
    looping = ["-stream_loop", "-1", "-i", once, "-t", "3600", "-sc_threshold", "0", "-g", "149"]
    for target, arguments in ((once, joining), (path, looping)):
        if not target.exists():
            command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *arguments]
            subprocess.run(
                [*command, "-preset", "superfast", folder / "unfinished.mp4"], check=True
            )
            (folder / "unfinished.mp4").rename(target)
    return path
