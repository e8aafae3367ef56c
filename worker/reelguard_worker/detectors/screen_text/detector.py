"""Follows the lines of text through a video, and reads only those that have changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from heapq import nsmallest
from typing import cast

import cv2
import numpy as np

from reelguard.chunks import Chunk, Place, SampledFrame, VideoChunk
from reelguard.errors import UnreadableError
from reelguard.evidence import MAX_GAP, Passage, ScanOptions
from reelguard.plugins import Result, Summary
from reelguard.settings import Settings
from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.detectors.screen_text import SPEC, masks
from reelguard_worker.detectors.screen_text.networks import Networks, Outline
from reelguard_worker.runtimes.network import Array

SIZE = SPEC.sampling.size
# Line heights in pixels. A small line is read from the full frame, and a tiny one is found again.
SMALL, TINY, MAX_ZOOM = 28, 18, 3
# Two pictures of a line are the same if no spot differs by this share of its contrast.
MAX_DIFFERENCE = 0.15
# A line is compared with this many earlier ones, and its outline may be this many pixels off.
MAX_CANDIDATES, SLACK = 16, 6
# The lengths of one picture's lines, in line heights. A page full of text at 2% has about 3,000.
MAX_LENGTH = 20_000


@dataclass(eq=False)
class Line:
    outline: Outline
    box: Box
    picture: Array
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
        tracks: dict[int, dict[object, Screen]] = defaultdict(dict)
        count = 0
        for chunk in cast(Iterator[VideoChunk], chunks):
            screens = tracks[chunk.track]
            for frame in chunk.frames:
                # A track whose size changes starts a new screen.
                named = {"": frame, **frame.others}.items()
                layers: dict[object, SampledFrame] = {
                    (name, x.views[SIZE].shape): x for name, x in named
                }
                gone = [x for key in screens.keys() - layers.keys() for x in screens.pop(key).lines]
                for key, layer in layers.items():
                    gone += screens.setdefault(key, Screen(self._networks)).update(layer)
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
        self._before: Array | None = None

    def update(self, frame: SampledFrame) -> list[Line]:
        """Returns the lines that have gone."""
        view = frame.views[SIZE]
        rows, columns = (-side % 64 for side in view.shape[:2])
        padded = cv2.copyMakeBorder(view, 0, rows, 0, columns, cv2.BORDER_REPLICATE)
        half = cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        now = cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb)
        if self._before is None:
            self._before, changed = now, np.ones(now.shape[:2], np.uint8)
        else:
            changed = masks.changes(now, self._before)
        # With the space at its ends, where a word may have been added.
        stale = [x for x in self.lines if masks.touches(changed, x.outline.grown(x.outline.height))]
        self.lines = [line for line in self.lines if line not in stale]
        masks.paint(changed, [line.outline.middle for line in stale], 1)

        # Search at half size, and then at full size wherever sharp detail is still unexplained.
        found = list(self._search(half, changed, 1))
        self._add(frame, [outline for outline in found if outline.height >= TINY], stale)
        enlarged = max(frame.shape) < 0.7 * SIZE
        fine, known = (
            masks.fine_detail(padded, changed, enlarged),
            [line for line in self.lines if line.text],
        )
        masks.paint(fine, [line.outline.grown(SLACK, SLACK / 2) for line in known], 0)
        masks.paint(fine, [outline.middle for outline in found if outline.height < TINY], 1)
        found = []
        for outline in self._search(padded, fine, 2):
            parts = [
                line
                for line in known
                if outline.middle.holds(line.outline) or line.outline.middle.holds(outline)
            ]
            if all(part.outline.length < outline.length - outline.height for part in parts):
                found.append(outline)
                stale += parts
        self.lines = [line for line in self.lines if line not in stale]
        self._add(frame, found, stale)

        for line in self.lines:
            before = (
                x
                for x in stale
                if x.places and x.text == line.text and line.outline.near(x.outline)
            )
            if not line.places and (same := next(before, None)):
                line.places, same.places = same.places, []
            line.places += frame.places
        return stale

    def _add(self, frame: SampledFrame, outlines: list[Outline], stale: list[Line]) -> None:
        """Reads each of these, unless it looks just as a stale line did."""
        if sum(max(outline.length / outline.height, 8) for outline in outlines) > MAX_LENGTH:
            message = f"The picture at {frame.start:.1f} s has more text than can be read."
            raise UnreadableError("too_much_text", message)
        view, zoom = frame.views[SIZE], min(max(frame.shape) / SIZE, MAX_ZOOM)
        full = cache(partial(frame.crop, round(zoom * SIZE), WHOLE_PICTURE))
        for outline in outlines:
            alike = nsmallest(MAX_CANDIDATES, stale, key=partial(_unlikeness, outline))
            if same := next((x for x in alike if _shows(view, outline, x.picture)), None):
                picture, text = same.picture, same.text
            else:
                picture, closer = outline.cut(view), zoom > 1 and outline.height < SMALL
                text = self._networks.read(outline.scaled(zoom).cut(full()) if closer else picture)
            self.lines.append(Line(outline, _box(outline, view), picture, text))

    def _search(self, picture: Array, mask: Array, times: int) -> list[Outline]:
        """The lines that touch the mask, in a picture that is `times` its size."""

        def within(rows: slice, columns: slice, own: Array) -> list[Outline]:
            top, left = times * rows.start, times * columns.start
            window = picture[top : times * rows.stop, left : times * columns.stop]
            outlines = (x.scaled(2 / times) for x in self._networks.find(window, left, top))
            return [outline for outline in outlines if masks.touches(own, outline.middle)]

        (height, width), found = mask.shape, []
        for rows, columns, own in masks.windows(mask):
            outlines = within(rows, columns, own)
            words = (x for x in outlines if x.length > 1.5 * x.height)
            # A word that the window cuts could be read as another.
            if any(masks.crosses(word.middle, rows, columns, mask) for word in words):
                return within(slice(0, height), slice(0, width), mask)
            found += outlines
        return found


def _unlikeness(outline: Outline, line: Line) -> float:
    """Small for a line that has stayed in place, or has scrolled up or down."""
    return abs(outline.x - line.outline.x) + abs(outline.y - line.outline.y) / 100


def _shows(view: Array, outline: Outline, picture: Array) -> bool:
    """Whether the outline holds just this picture of a line, which may have moved."""
    height, length = picture.shape[:2]
    if max(abs(outline.length - length), abs(outline.height - height)) > SLACK:
        return False
    around = outline._replace(length=length, height=height).cut(view, SLACK)
    x, y = cv2.minMaxLoc(cv2.matchTemplate(around[..., 1], picture[..., 1], cv2.TM_SQDIFF))[2]
    now, before = (
        cv2.blur(each, (3, 3)) for each in (around[y : y + height, x : x + length], picture)
    )
    return bool(
        cv2.absdiff(now, before).max() <= MAX_DIFFERENCE * max(np.ptp(x) for x in cv2.split(before))
    )


def _box(outline: Outline, view: Array) -> Box:
    corners = np.clip(outline.corners / view.shape[1::-1], 0, 1)
    left, top = corners.min(axis=0).tolist()
    width, height = np.ptp(corners, axis=0).tolist()
    return round(left, 4), round(top, 4), round(width, 4), round(height, 4)
