"""Follows the lines of text through a video, and reads only those that have changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

import cv2
import numpy as np

from reelguard.chunks import Chunk, Place, SampledFrame, VideoChunk
from reelguard.errors import UnreadableError
from reelguard.evidence import MAX_GAP, Passage, ScanOptions
from reelguard.plugins import Result, Summary
from reelguard.settings import Settings
from reelguard.values import Box
from reelguard_worker.detectors.screen_text import SPEC
from reelguard_worker.detectors.screen_text.networks import Networks, Outline
from reelguard_worker.media.rendering.display import Pixels

# Lines are found in a picture this many times smaller than the one that they are read from.
SCALE = 2
# In levels of 255. Compression alone seldom changes a pixel by more.
MAX_NOISE = 20
# Two pictures of a line are the same if no spot differs by this share of its contrast.
MAX_DIFFERENCE = 0.15
# In pixels: how far an outline may be off, and how much the finder sees around a change.
SLACK, MARGIN = 6, 16
# The lengths of one picture's lines, in line heights. A page full of text at 2% has about 4,000.
MAX_LENGTH = 20_000


@dataclass(eq=False)
class Line:
    outline: Outline
    box: Box
    picture: Pixels
    text: str
    """Empty if it turned out not to be text. It is kept so as not to be read again."""
    places: list[Place] = field(default_factory=list)

    def passages(self, track: int, gone: Sequence[Place]) -> Iterator[Passage]:
        """One for each time that playback shows it, up to the first frame without it."""
        spans: list[Place] = []
        places = [*self.places, *(place._replace(end=place.start) for place in gone)]
        for place in sorted(places, key=lambda place: (place.hidden, place.start)):
            if (
                spans
                and spans[-1].hidden == place.hidden
                and place.start - spans[-1].end <= MAX_GAP
            ):
                spans[-1] = spans[-1]._replace(end=max(place.end, spans[-1].end))
            elif place in self.places:
                spans.append(place)
        for start, end, hidden in spans if self.text else ():
            yield Passage(
                source="screen_text",
                text=self.text,
                box=self.box,
                start=start,
                end=end,
                track=track,
                hidden=hidden,
            )


class ScreenTextDetector:
    def __init__(self, settings: Settings) -> None:
        self._networks = Networks(settings)

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        tracks: dict[int, dict[str, Screen]] = defaultdict(dict)
        count = 0
        for chunk in cast(Iterator[VideoChunk], chunks):
            screens = tracks[chunk.track]
            for frame in chunk.frames:
                layers = {"": frame, **frame.others}
                gone = [
                    line
                    for name in [*screens]
                    if name not in layers
                    for line in screens.pop(name).lines
                ]
                for name, layer in layers.items():
                    gone += screens.setdefault(name, Screen(self._networks)).update(layer)
                for line in gone:
                    yield from line.passages(chunk.track, frame.places)
                count += 1
        for track, screens in tracks.items():
            for line in (line for screen in screens.values() for line in screen.lines):
                yield from line.passages(track, ())
        yield Summary(frames_scored=count)


class Screen:
    """The lines that one track shows now."""

    def __init__(self, networks: Networks) -> None:
        self.lines: list[Line] = []
        self._networks = networks
        self._searched: Pixels = np.zeros(0, np.uint8)

    def update(self, frame: SampledFrame) -> list[Line]:
        """Returns the lines that have gone."""
        view = frame.views[SPEC.sampling.size]
        small = cv2.resize(view, None, fx=1 / SCALE, fy=1 / SCALE, interpolation=cv2.INTER_AREA)
        small = cv2.copyMakeBorder(
            small, 0, -small.shape[0] % 32, 0, -small.shape[1] % 32, cv2.BORDER_REPLICATE
        )
        resized = small.shape != self._searched.shape
        changed = self._changes(small)
        stale = [
            x
            for x in self.lines
            if resized
            or _touches(changed, x.outline._replace(length=x.outline.length + 2 * x.outline.height))
        ]
        self.lines = [line for line in self.lines if line not in stale]
        for line in stale:
            cv2.fillConvexPoly(
                changed, _middle(line.outline).corners(1 / SCALE).astype(np.int32), 1
            )
        found = [
            outline
            for rows, columns, own in _windows(changed)
            for outline in self._networks.find(
                small[rows, columns], columns.start, rows.start, SCALE
            )
            if _touches(own, _middle(outline))
        ]
        if sum(max(outline.length / outline.height, 2) for outline in found) > MAX_LENGTH:
            message = f"The picture at {frame.start:.1f} s has more text than can be read."
            raise UnreadableError("too_much_text", message)
        known = list(stale)
        for outline in found:
            picture = outline.cut(view)
            same = next((x for x in known if _shows(view, outline, x)), None)
            text = same.text if same else self._networks.read(picture)
            line = next((x for x in stale if x.text == text and _near(x.outline, outline)), None)
            if line:
                stale.remove(line)
            else:
                line = Line(outline, _box(outline, view), picture, text)
            line.outline, line.picture = outline, same.picture if same else picture
            self.lines.append(line)
        for line in self.lines:
            line.places += frame.places
        return stale

    def _changes(self, small: Pixels) -> Pixels:
        """A mask of the pixels that differ from when they last changed, so a slow fade adds up."""
        if small.shape != self._searched.shape:
            self._searched = small.copy()
            return np.ones(small.shape[:2], np.uint8)
        same = cv2.inRange(cv2.absdiff(small, self._searched), (0,) * 3, (MAX_NOISE,) * 3)
        changed = (same == 0).view(np.uint8)
        cv2.copyTo(small, changed, self._searched)
        return changed


def _windows(changed: Pixels) -> Iterator[tuple[slice, slice, Pixels]]:
    """The rows and columns around each group of changes, and a mask of that group."""
    height, width = changed.shape
    grown = cv2.dilate(changed, np.ones((2 * MARGIN + 1,) * 2, np.uint8))
    groups = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = map(cv2.boundingRect, groups)
    windows = [(_span(y, down, height), _span(x, across, width)) for x, y, across, down in boxes]
    if sum(changed[window].size for window in windows) > 0.7 * changed.size:
        yield slice(0, height), slice(0, width), changed
        return
    for window, group in zip(windows, groups, strict=True):
        yield *window, cv2.fillPoly(np.zeros_like(changed), [group], 1) & changed


def _span(start: int, length: int, limit: int) -> slice:
    """Widened to one of a few sizes, since each new shape of input costs more than a run does."""
    size = min(max(1 << (length - 1).bit_length(), 128), limit)
    start = min(max(start - (size - length) // 2, 0), limit - size)
    return slice(start, start + size)


def _middle(outline: Outline) -> Outline:
    """Without its upper and lower edges, which the next line may overlap."""
    return outline._replace(height=outline.height / 2)


def _touches(mask: Pixels, outline: Outline) -> bool:
    x, y, width, height = cv2.boundingRect(outline.corners(1 / SCALE))
    return bool(mask[max(y, 0) : y + height, max(x, 0) : x + width].any())


def _near(one: Outline, other: Outline) -> bool:
    return max(abs(one.x - other.x), 2 * abs(one.y - other.y)) < one.height


def _shows(view: Pixels, outline: Outline, line: Line) -> bool:
    """Whether the outline holds just what the line did when it was read, wherever that was."""
    height, length = line.picture.shape[:2]
    if max(abs(outline.length - length), abs(outline.height - height)) > SLACK:
        return False
    around = outline._replace(length=length, height=height).cut(view, SLACK)
    x, y = cv2.minMaxLoc(cv2.matchTemplate(around[..., 1], line.picture[..., 1], cv2.TM_SQDIFF))[2]
    now, before = (
        cv2.blur(each, (3, 3)) for each in (around[y : y + height, x : x + length], line.picture)
    )
    return bool(
        cv2.absdiff(now, before).max() <= MAX_DIFFERENCE * np.ptp(before, axis=(0, 1)).max()
    )


def _box(outline: Outline, view: Pixels) -> Box:
    corners = np.clip(outline.corners() / view.shape[1::-1], 0, 1)
    left, top = corners.min(axis=0).tolist()
    width, height = np.ptp(corners, axis=0).tolist()
    return round(left, 4), round(top, 4), round(width, 4), round(height, 4)
