"""Compares thumbnails of all decoded frames, and adds a frame for each shot that has none."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import av
from av.video.reformatter import VideoReformatter

from reelguard_worker.media.decoding.selection import SelectedFrame
from reelguard_worker.media.rendering import comparing
from reelguard_worker.media.rendering.comparing import Thumbnail, distance

# In levels of 255, between thumbnails. Two unrelated pictures are typically 40 to 70 apart.
CUT = 25
SUDDEN_CUT, SUDDEN_TIMES = 6, 3
# A picture that comes back this soon, as on alternate frames, is not sampled again.
REMEMBER_SECONDS = 0.5
# The budget for extra frames. Ordinary editing stays within it, and strobing is capped by it.
MAX_EXTRA_PER_SECOND, MAX_EXTRA_BURST = 8, 16


@dataclass(frozen=True)
class _Candidate:
    """The frame of this shot that is least like the last sampled frame."""

    selected: SelectedFrame
    thumbnail: Thumbnail
    distance: float


class ShotDetector:
    """Holds at most one candidate frame, so it decides as the frames are decoded."""

    def __init__(self, active: bool) -> None:
        self._active = active
        self.over_budget: list[tuple[float, float]] = []
        self._scaler = VideoReformatter()
        self._sampled: deque[tuple[float, Thumbnail]] = deque(maxlen=MAX_EXTRA_BURST)
        self._previous: Thumbnail | None = None
        self._steps: deque[float] = deque(maxlen=6)
        self._candidate: _Candidate | None = None
        self._threshold: float = CUT
        """How far this shot must differ from the recent sampled frames to need an extra frame."""
        self._credit, self._credited = float(MAX_EXTRA_BURST), -math.inf

    def add_extra_frames(self, selection: Iterable[SelectedFrame]) -> Iterator[SelectedFrame]:
        """Yield the same frames, with extra frames among them."""
        for selected in selection:
            # If the pixel format can't be converted, the renderer reports it.
            with suppress(av.FFmpegError):
                if self._active:
                    yield from self._consider(selected)
            yield selected

    def finish(self) -> Iterator[SelectedFrame]:
        return self._decide(self._threshold)

    def _consider(self, selected: SelectedFrame) -> Iterator[SelectedFrame]:
        thumbnail = comparing.thumbnail_of_frame(selected.frame, self._scaler)
        previous, self._previous = self._previous, thumbnail
        step = 0 if previous is None else distance(previous, thumbnail)
        # Take the maximum, since a video whose frame rate was raised repeats frames.
        usual = max(self._steps, default=CUT / 4)
        jumped = step > min(CUT, SUDDEN_CUT + SUDDEN_TIMES * usual)
        if jumped and previous is not None and not comparing.has_only_moved(previous, thumbnail):
            yield from self._decide(self._threshold)
            self._threshold = min(CUT, step / 2)
        elif self._candidate:
            yield from self._follow(self._candidate, thumbnail, selected.sampled)
        if previous is not None:
            # A cut must not make the next one look usual.
            self._steps.append(min(step, 1.5 * usual + 1))

        if selected.sampled:
            self._remember(selected, thumbnail)
            return
        away = distance(self._sampled[-1][1], thumbnail) if self._sampled else 255
        # Prefer the later of equals: at a low bit rate a picture takes some frames to sharpen.
        if self._candidate is None or away >= 0.95 * self._candidate.distance:
            peak = max(away, self._candidate.distance if self._candidate else 0)
            self._candidate = _Candidate(selected, thumbnail, peak)

    def _follow(
        self, candidate: _Candidate, thumbnail: Thumbnail, is_sampled: bool
    ) -> Iterator[SelectedFrame]:
        """Detect an insert that fades in or is small, and so makes no cut, when it goes away."""
        now = distance(self._sampled[-1][1], thumbnail) if self._sampled else 255
        if now < 0.6 * candidate.distance - 6 or now < 0.2 * candidate.distance - 0.2:
            yield from self._decide(candidate.distance / 2)
        elif is_sampled and distance(candidate.thumbnail, thumbnail) > CUT:
            yield from self._decide(CUT)

    def _decide(self, threshold: float) -> Iterator[SelectedFrame]:
        candidate, self._candidate = self._candidate, None
        if candidate is None:
            return
        selected = candidate.selected
        recent = [seen for at, seen in self._sampled if selected.start - at <= REMEMBER_SECONDS]
        known = recent or [seen for _, seen in self._sampled][-1:]
        if any(distance(seen, candidate.thumbnail) <= threshold for seen in known):
            return
        earned = MAX_EXTRA_PER_SECOND * (selected.start - self._credited)
        self._credit, self._credited = min(MAX_EXTRA_BURST, self._credit + earned), selected.start
        if self._credit < 1:
            self.over_budget.append((selected.start, selected.end))
            return
        self._credit -= 1
        self._remember(selected, candidate.thumbnail)
        yield replace(selected, sampled=True, extra=True, buffered=False, tick_parts=())

    def _remember(self, selected: SelectedFrame, thumbnail: Thumbnail) -> None:
        self._sampled.append((selected.start, thumbnail))
        self._candidate, self._threshold = None, CUT
