"""Maps a track's stored times to playback times, through its edit list."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reelguard.chunks import Place

# Edits are rounded to the movie's coarse timescale, so they overlap neighbouring frames slightly.
EDIT_TOLERANCE = 0.002


class Edit(NamedTuple):
    """The stored times from `start` to `end` are played `shift` seconds later."""

    start: float
    end: float
    shift: float


UNEDITED = (Edit(-math.inf, math.inf, 0),)


class EditList:
    def __init__(self, edits: Sequence[Edit] = UNEDITED, origin: float = 0) -> None:
        self._edits = [edit._replace(shift=edit.shift - origin) for edit in edits]
        self._starts = np.array([edit.start for edit in edits])
        self._ends = np.array([edit.end for edit in edits])

    def touching(self, start: float, end: float) -> list[Edit]:
        touched = np.flatnonzero((self._starts <= end) & (self._ends > start))
        return [self._edits[index] for index in touched]

    def shown(self, start: float, end: float) -> list[Place]:
        """Each time that playback shows these stored times."""
        margin = min(EDIT_TOLERANCE, (end - start) / 4)
        return [
            Place(max(0, max(start, e.start) + e.shift), max(0, min(end, e.end) + e.shift))
            for e in self.touching(start + margin, end - margin)
        ]

    def place(self, start: float, end: float) -> list[Place]:
        return self.shown(start, end) or [Place(max(0, start), max(0, end), hidden=True)]

    def cuts(self, start: float, end: float) -> list[float]:
        """The stored times in this range at which playback enters the track."""
        entries = self._starts + EDIT_TOLERANCE
        return [float(time) for time in entries[(entries >= start) & (entries < end)]]

    def seconds(self, start: float, end: float) -> Iterator[tuple[int, bool, float]]:
        """Each whole second in this range, whether it is hidden, and its stored time."""
        for edit in self.touching(start, end):
            first, last = max(start, edit.start) + edit.shift, min(end, edit.end) + edit.shift
            for second in _whole(first, last):
                yield second, False, second - edit.shift + EDIT_TOLERANCE
        for second in _whole(start, end):
            if not self.touching(second - EDIT_TOLERANCE, second + EDIT_TOLERANCE):
                yield second, True, second + EDIT_TOLERANCE


def _whole(start: float, end: float) -> range:
    return range(max(0, math.ceil(start - EDIT_TOLERANCE)), math.ceil(end - EDIT_TOLERANCE))
