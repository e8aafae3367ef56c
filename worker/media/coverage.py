"""The account of what was examined, kept from the frames that came back and never from the plan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reelguard.evidence import Span, Unreadable
from worker.media.stretch import Look
from worker.media.track import Track

# The most picture that may pass between two examined frames of a safe video.
PROMISE = 1.05
RAGGED = 1.0
_NO_FRAMES = "the decoder returned no frames for it"


@dataclass(frozen=True)
class Loss:
    """A part that wasn't seen, in the track's stored time."""

    start: float
    end: float
    reason: Literal["truncated", "damaged", "missing", "undecodable"]
    detail: str
    ragged: bool = False
    """At a recording's end, and of known length: forgiven if it is short."""


class Account:
    def __init__(self, track: Track) -> None:
        self._track = track
        self._first: float | None = None
        self._seen_until = 0.0
        self._losses: list[Loss] = []
        self._crowded: list[tuple[float, float]] = []
        self.longest_gap = 0.0
        self.extra_looks = 0

    @property
    def has_looks(self) -> bool:
        return self._first is not None

    def add(
        self,
        looks: Iterable[Look],
        losses: Iterable[Loss],
        over_budget: Iterable[tuple[float, float]],
    ) -> None:
        self._losses += losses
        for start, end in over_budget:
            if self._crowded and start - self._crowded[-1][1] <= PROMISE:
                start = self._crowded.pop()[0]
            self._crowded.append((start, end))
        for look in looks:
            self.extra_looks += look.extra
            if self._first is None:
                self._first = self._seen_until = look.start
            self._gap(self._seen_until, look.start, PROMISE)
            self._seen_until = max(self._seen_until, look.end)

    def close(self, losses: Iterable[Loss]) -> None:
        """Add what the container knows, and the unseen time at either end."""
        clock = self._track.clock
        self._losses += losses
        if self._first is not None:
            self._gap(clock.start, self._first, RAGGED)
            self._gap(self._seen_until, clock.end, RAGGED)
        elif clock.packets:
            self._gap(clock.start, clock.end, -1)
        # Half of a very short clip is more than a ragged end.
        allowed = min(RAGGED, (clock.end - clock.start) / 3)
        merged = _merge(self._losses)
        self._losses = [x for x in merged if not (x.ragged and x.end - x.start < allowed)]

    @property
    def examined(self) -> float:
        clock, edits = self._track.clock, self._track.edits
        spans, start = [], clock.start
        for loss in self._losses:
            spans.append((start, min(loss.start, clock.end)))
            start = max(start, loss.end)
        spans.append((start, clock.end))
        return sum(p.end - p.start for a, b in spans if a < b for p in edits.shown(a, b))

    @property
    def unreadable(self) -> list[Unreadable]:
        return [
            Unreadable(
                start=place.start,
                end=place.end,
                reason=loss.reason,
                detail=loss.detail,
                track=self._track.number,
                hidden=place.hidden or self._track.cover,
            )
            for loss in self._losses
            for place in self._track.edits.place(loss.start, loss.end)
        ]

    @property
    def over_budget(self) -> list[Span]:
        return [
            Span(start=place.start, end=place.end, track=self._track.number, hidden=place.hidden)
            for span in self._crowded
            for place in self._track.edits.place(*span)
        ]

    def _gap(self, start: float, end: float, allowed: float) -> None:
        self.longest_gap = max(self.longest_gap, end - start)
        if end - start > allowed:
            self._losses.append(Loss(start, end, "undecodable", _NO_FRAMES))


def _merge(losses: Sequence[Loss]) -> list[Loss]:
    """Join the losses that touch, under the reason that says the most."""
    merged: list[Loss] = []
    for loss in sorted(losses, key=lambda loss: loss.start):
        if not merged or loss.start > merged[-1].end + 0.001:
            merged.append(loss)
            continue
        last = merged[-1]
        telling = loss if loss.reason == "truncated" or last.detail == _NO_FRAMES else last
        end, ragged = max(last.end, loss.end), last.ragged and loss.ragged
        merged[-1] = replace(telling, start=last.start, end=end, ragged=ragged)
    return merged
