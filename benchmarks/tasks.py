"""Harmless videos made from real footage, in which a chosen signal tells the classes apart."""

import csv
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from examples.filming import encode

WIDTH, HEIGHT = 256, 144
CODINGS = {
    "h264": ("mp4", {}),
    "h264-no-b-frames": ("mp4", {"options": {"bf": "0"}}),
    "hevc": ("mp4", {"codec": "libx265"}),
    "vp9": ("webm", {"codec": "libvpx-vp9"}),
}


@dataclass(frozen=True)
class Clip:
    """The signals are `mark`, `shake` and `crow`. A clip with none of them is safe."""

    source: Path
    seed: int
    signal: str | None = None
    sound: Path | None = None
    seconds: int = 4
    marked_at: int | None = None
    """The mark then shows for this second only."""


@lru_cache(1)
def footage(source: Path) -> list[np.ndarray]:
    with av.open(str(source)) as container:
        frames = islice(container.decode(video=0), 240)
        return [frame.to_ndarray(width=WIDTH, height=HEIGHT, format="rgb24") for frame in frames]


def soundtrack(path: Path):
    with av.open(str(path)) as container:
        resampler = av.AudioResampler("flt", "mono", 48000)
        frames = (out for frame in container.decode(audio=0) for out in resampler.resample(frame))
        samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return lambda times: np.resize(samples, len(times))


def drawing(clip: Clip):
    """The footage plays under a pan, with a badge on it. Only the signal depends on the class."""
    frames, rng = footage(clip.source), np.random.default_rng(clip.seed)
    first, origin = rng.integers(len(frames)), rng.uniform(0, 2 * WIDTH, 2)
    # One tick a second would catch a swing of a whole or half number of hertz at the same point.
    angle, speed, hertz = rng.uniform((0, 0.1, 0.65), (2 * np.pi, 0.25, 0.85))
    reach, phase = rng.uniform((0.15, 0), (0.2, 2 * np.pi))
    x, y = rng.integers((24, 24), (WIDTH - 24, HEIGHT - 24)).tolist()

    def picture(time):
        shaken = reach * np.sin(2 * np.pi * hertz * time + phase)
        travel = HEIGHT * (shaken if clip.signal == "shake" else speed * time)
        shift = origin + travel * np.array([np.cos(angle), np.sin(angle)])
        # Forwards then backwards, so that short footage has no cut.
        index = abs((first + round(time * 30)) % (2 * len(frames)) - len(frames))
        pixels = cv2.warpAffine(
            frames[min(index, len(frames) - 1)],
            np.column_stack([np.eye(2), shift]),
            (WIDTH, HEIGHT),
            borderMode=cv2.BORDER_REFLECT,
        )
        now = clip.marked_at is None or 0 <= time - clip.marked_at + 0.5 < 1
        cv2.circle(pixels, (x, y), 22, (255, 255, 255), -1)
        if clip.signal == "mark" and now:
            return cv2.drawMarker(pixels, (x, y), (220, 30, 30), cv2.MARKER_TILTED_CROSS, 24, 7)
        return cv2.circle(pixels, (x, y), 13, (30, 60, 200), -1)

    return picture


def write_task(
    folder: Path, clips: list[Clip], coding: str = "h264", rate: int = 30, named: bool = False
) -> Path:
    """Returns the CSV, grouped by source clip. `named` gives each signal its own class."""
    listing, (suffix, how) = folder / "videos.csv", CODINGS[coding]
    if listing.exists():
        return listing
    folder.mkdir(parents=True, exist_ok=True)
    rows = [("path", "label", "group")]
    for clip in clips:
        path, sound = folder / f"{clip.seed}.{suffix}", clip.sound and soundtrack(clip.sound)
        encode(path, drawing(clip), clip.seconds, rate=rate, sound=sound, **how)
        label = (clip.signal if named else "signal") if clip.signal else "safe"
        rows.append((path.name, label, clip.source.name))
    return write_listing(listing, rows)


def write_listing(path: Path, rows: list[tuple]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path
