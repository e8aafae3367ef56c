"""How any frame detector watches a video: what it scores, and where it asks for more frames."""

from dataclasses import dataclass, replace

from reelguard.evidence import Findings, Observation, Scrutiny
from worker.detectors.seeing import FrameDetector, Seen, Seer
from worker.media.glance import Glance, distance, glance_at_view
from worker.media.stretch import Look, Needs, Request, Stretch

# In levels of 255, between glances. When in doubt it is a new shot, which keeps a brief finding.
SAME_SHOT = 15


@dataclass(frozen=True)
class _Moment:
    stretch: Stretch
    end: float
    seen: Seen
    glance: Glance


class LookWatcher:
    def __init__(self, detector: FrameDetector, scrutiny: Scrutiny) -> None:
        self._detector, self._scrutiny = detector, scrutiny
        self._seer = Seer(detector, scrutiny)
        self._latest: dict[int, _Moment] = {}
        self._observations: list[Observation] = []
        self._frames_scored = 0
        self.needs = Needs(
            looks=frozenset([detector.size]),
            closest=scrutiny.second_look_every,
            every_frame=scrutiny.every_frame,
        )

    def watch(self, stretch: Stretch) -> None:
        latest, edges = self._latest.get(stretch.track), []
        for look in stretch.looks:
            moment = self._observe(stretch, look, latest)
            if latest and self._scrutiny.wants_more(latest.seen.detections, moment.seen.detections):
                edges.append((latest, look.start))
                if latest.stretch is not stretch:
                    self._look_between(latest.stretch, edges[-1:])
            latest = moment
        if edges:
            self._look_between(stretch, edges)
        if latest:
            # Its frames can go, and its packets stay for the edge that the next look may show.
            self._latest[stretch.track] = replace(latest, stretch=replace(latest.stretch, looks=()))

    def finish(self) -> Findings:
        return Findings(
            detector=self._detector.name,
            model=self._detector.model,
            labels=self._detector.labels,
            observations=tuple(self._observations),
            frames_scored=self._frames_scored,
        )

    def _look_between(self, stretch: Stretch, edges: list[tuple[_Moment, float]]) -> None:
        spans = [(before.end, until) for before, until in edges]
        looks = stretch.more(Request(spans, self._scrutiny.second_look_every, self._detector.size))
        for moment, until in edges:
            for look in [look for look in looks if moment.end <= look.start < until]:
                moment = self._observe(stretch, look, moment, second_look=True)

    def _observe(
        self, stretch: Stretch, look: Look, before: _Moment | None, second_look: bool = False
    ) -> _Moment:
        seen = self._seer.see(look, before.seen if before else None)
        self._frames_scored += before is None or seen is not before.seen
        glance = glance_at_view(look.views[self._detector.size])
        same_shot = before is not None and distance(before.glance, glance) < SAME_SHOT
        self._observations += [
            Observation(
                start=place.start,
                end=place.end,
                detections=seen.detections,
                track=stretch.track,
                hidden=place.hidden,
                second_look=second_look,
                same_shot=same_shot and not look.extra,
            )
            for place in look.places
        ]
        return _Moment(stretch, look.end, seen, glance)
