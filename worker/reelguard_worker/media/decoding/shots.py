"""Glances at every frame that is decoded, and asks for a look at those the looks would miss."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import av
from av.video.reformatter import VideoReformatter

from reelguard_worker.media.decoding.selection import SelectedFrame
from reelguard_worker.media.rendering.comparing import (
    Thumbnail,
    distance,
    has_only_moved,
    thumbnail_of_frame,
)

# In levels of 255, between glances. Two unrelated pictures are typically 40 to 70 apart.
CUT = 25
SUDDEN_CUT, SUDDEN_TIMES = 6, 3
# A picture that comes back this soon, as on alternate frames, needs no new look.
REMEMBER_SECONDS = 0.5
# The budget: no edit or camera needs more, and strobing can't have more.
LOOKS_PER_SECOND, BURST = 8, 16


@dataclass(frozen=True)
class _Stray:
    """The frame of this shot that is least like the last look."""

    pick: SelectedFrame
    glance: Thumbnail
    distance: float


class ShotDetector:
    """Holds one frame at most, so it decides as the frames go by."""

    def __init__(self, active: bool) -> None:
        self._active = active
        self.over_budget: list[tuple[float, float]] = []
        self._scaler = VideoReformatter()
        self._looks: deque[tuple[float, Thumbnail]] = deque(maxlen=BURST)
        self._previous: Thumbnail | None = None
        self._steps: deque[float] = deque(maxlen=6)
        self._stray: _Stray | None = None
        self._enough: float = CUT
        """How unlike the recent looks this shot must get, to need one of its own."""
        self._credit, self._credited = float(BURST), -math.inf

    def sift(self, picks: Iterable[SelectedFrame]) -> Iterator[SelectedFrame]:
        """The same picks, with extra looks among them."""
        for pick in picks:
            # Rendering says so, if the pixel format can't be converted.
            with suppress(av.FFmpegError):
                if self._active:
                    yield from self._consider(pick, thumbnail_of_frame(pick.frame, self._scaler))
            yield pick

    def finish(self) -> Iterator[SelectedFrame]:
        return self._settle(self._enough)

    def _consider(self, pick: SelectedFrame, glance: Thumbnail) -> Iterator[SelectedFrame]:
        step = 0 if self._previous is None else distance(self._previous, glance)
        # The most, since a video whose frame rate was raised repeats frames between its steps.
        usual = max(self._steps, default=CUT / 4)
        jumped = step > min(CUT, SUDDEN_CUT + SUDDEN_TIMES * usual)
        if jumped and self._previous is not None and not has_only_moved(self._previous, glance):
            yield from self._settle(self._enough)
            self._enough = min(CUT, step / 2)
        elif self._stray:
            yield from self._follow(self._stray, glance, pick.look)
        if self._previous is not None:
            # A cut must not make the next one look usual.
            self._steps.append(min(step, 1.5 * usual + 1))
        self._previous = glance

        if pick.look:
            self._note(pick, glance)
            return
        away = distance(self._looks[-1][1], glance) if self._looks else 255
        # Of equals the later is better: a starved encoder takes some frames to sharpen a picture.
        if self._stray is None or away >= 0.95 * self._stray.distance:
            peak = max(away, self._stray.distance if self._stray else 0)
            self._stray = _Stray(pick, glance, peak)

    def _follow(self, stray: _Stray, glance: Thumbnail, is_look: bool) -> Iterator[SelectedFrame]:
        """With no cut, a picture that fades in and out, or is small, shows by going away again."""
        now = distance(self._looks[-1][1], glance) if self._looks else 255
        if now < 0.6 * stray.distance - 6 or now < 0.2 * stray.distance - 0.2:
            yield from self._settle(stray.distance / 2)
        elif is_look and distance(stray.glance, glance) > CUT:
            yield from self._settle(CUT)

    def _settle(self, enough: float) -> Iterator[SelectedFrame]:
        stray, self._stray = self._stray, None
        if stray is None:
            return
        pick = stray.pick
        recent = [seen for at, seen in self._looks if pick.start - at <= REMEMBER_SECONDS]
        known = recent or [seen for _, seen in self._looks][-1:]
        if any(distance(seen, stray.glance) <= enough for seen in known):
            return
        earned = LOOKS_PER_SECOND * (pick.start - self._credited)
        self._credit, self._credited = min(BURST, self._credit + earned), pick.start
        if self._credit < 1:
            self.over_budget.append((pick.start, pick.end))
            return
        self._credit -= 1
        self._note(pick, stray.glance)
        yield replace(pick, look=True, extra=True, spare=False, parts=())

    def _note(self, pick: SelectedFrame, glance: Thumbnail) -> None:
        self._looks.append((pick.start, glance))
        self._stray, self._enough = None, CUT
