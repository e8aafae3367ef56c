"""How any frame detector watches a video: what it scores, and where it looks again."""

from dataclasses import dataclass
from typing import Protocol

from reelguard.evidence import Detection, Findings, Model, Observation, Scrutiny
from worker.media.change import has_changed
from worker.media.display import Pixels
from worker.media.stretch import Look, Needs, Request, Stretch


class FrameDetector(Protocol):
    name: str
    labels: tuple[str, ...]
    model: Model
    size: int

    def detect(self, pixels: Pixels, floor: float) -> tuple[Detection, ...]: ...


@dataclass(frozen=True)
class _Scored:
    """Later pictures are compared with this one, not their neighbours, so a slow fade adds up."""

    pixels: Pixels
    detections: tuple[Detection, ...]


@dataclass(frozen=True)
class _Latest:
    stretch: Stretch
    look: Look
    scored: _Scored


class LookWatcher:
    def __init__(self, detector: FrameDetector, scrutiny: Scrutiny) -> None:
        self._detector, self._scrutiny = detector, scrutiny
        self._latest: dict[int, _Latest] = {}
        self._observations: list[Observation] = []
        self._frames_scored = 0
        self.needs = Needs(looks=frozenset([detector.size]), closest=scrutiny.second_look_every)

    def watch(self, stretch: Stretch) -> None:
        latest, edges = self._latest.get(stretch.track), []
        for look in stretch.looks:
            scored = self._score(look, latest.scored if latest else None)
            self._record(stretch.track, look, scored)
            if latest and self._scrutiny.wants_more(latest.scored.detections, scored.detections):
                edge = (latest.look.end, look.start)
                edges.append(edge)
                if latest.stretch is not stretch:
                    self._look_again(latest.stretch, [edge])
            latest = self._latest[stretch.track] = _Latest(stretch, look, scored)
        if edges:
            self._look_again(stretch, edges)

    def finish(self) -> Findings:
        return Findings(
            detector=self._detector.name,
            model=self._detector.model,
            labels=self._detector.labels,
            observations=tuple(self._observations),
            frames_scored=self._frames_scored,
        )

    def _look_again(self, stretch: Stretch, edges: list[tuple[float, float]]) -> None:
        scored = None
        request = Request(edges, self._scrutiny.second_look_every, self._detector.size)
        for look in stretch.more(request):
            scored = self._score(look, scored)
            self._record(stretch.track, look, scored, second_look=True)

    def _score(self, look: Look, last: _Scored | None) -> _Scored:
        pixels = look.views[self._detector.size]
        if last and not has_changed(last.pixels, pixels):
            return last
        self._frames_scored += 1
        return _Scored(pixels, self._detector.detect(pixels, self._scrutiny.floor))

    def _record(self, track: int, look: Look, scored: _Scored, second_look: bool = False) -> None:
        self._observations += [
            Observation(
                start=place.start,
                end=place.end,
                detections=scored.detections,
                track=track,
                hidden=place.hidden,
                second_look=second_look,
            )
            for place in look.places
        ]
