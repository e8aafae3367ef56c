"""How any frame detector watches a video: what it scores, and where it asks for more frames."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

from reelguard.evidence import Findings, Observation, Scrutiny
from reelguard.values import WHOLE_PICTURE
from worker.detectors.boxes import part_of
from worker.detectors.seeing import FrameDetector, Seen, Seer
from worker.media.display import Pixels
from worker.media.glance import distance, glance_at_view
from worker.media.stretch import Look, Needs, Request, Stretch

# In levels of 255, between glances. When in doubt it is a new shot, which keeps a brief finding.
SAME_SHOT = 15
SAME_SLIDE = 2


@dataclass(frozen=True)
class _Moment:
    stretch: Stretch
    end: float
    seen: Seen
    pixels: Pixels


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
        glances = [glance_at_view(look.views[self._detector.size]) for look in stretch.looks]
        steps = [*starmap(distance, pairwise(glances)), math.inf]
        for look, step in zip(stretch.looks, steps, strict=False):
            moment = self._observe(stretch, look, latest, may_last=step < SAME_SLIDE)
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
        self,
        stretch: Stretch,
        look: Look,
        before: _Moment | None,
        second_look: bool = False,
        may_last: bool = True,
    ) -> _Moment:
        old = before.seen if before else None
        seen = self._seer.see(look, old, may_last)
        moment = _Moment(stretch, look.end, seen, look.views[self._detector.size])
        self._frames_scored += (
            not old or seen.pixels is not old.pixels or seen.windows is not old.windows
        )
        same_shot = before is not None and not look.extra and self._carries_on(before, moment)
        self._observations += [
            Observation(
                start=place.start,
                end=place.end,
                detections=seen.detections,
                track=stretch.track,
                hidden=place.hidden,
                second_look=second_look,
                same_shot=same_shot,
            )
            for place in look.places
        ]
        return moment

    def _carries_on(self, before: _Moment, after: _Moment) -> bool:
        """An overlay that comes or goes is a new shot too, however small it is."""
        found = (*before.seen.detections, *after.seen.detections)
        boxes = [d.box for d in found if d.box and self._scrutiny.suspects((d,))]
        return all(
            distance(*(glance_at_view(part_of(m.pixels, box)) for m in (before, after))) < SAME_SHOT
            for box in (WHOLE_PICTURE, *boxes)
        )
