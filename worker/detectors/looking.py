"""How any frame detector watches a video: what it scores, and where it asks for more frames."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise, starmap

from reelguard.evidence import DOUBT, Detection, Findings, Observation, Scrutiny
from reelguard.values import WHOLE_PICTURE, Box
from worker.detectors.boxes import part_of, placed
from worker.detectors.disguises import Disguise, DisguiseSchedule
from worker.detectors.pictures import MAIN, Picture, pictures_in
from worker.detectors.scoring import FrameDetector, RegionScorer
from worker.detectors.seeing import Seen, Seer
from worker.media.glance import Glance, distance, glance_at_view
from worker.media.stretch import Look, Needs, Request, Stretch

# In levels of 255, between glances. When in doubt it is a new shot, which keeps a brief finding.
SAME_SHOT = 15
SAME_SLIDE = 2
# A frame that is on screen this long, as a page or a slide is, counts as a still.
HELD_SECONDS = 0.99


@dataclass
class _Moment:
    stretch: Stretch
    look: Look
    pictures: dict[str, Picture]
    seen: dict[str, Seen]
    undisguised: dict[Disguise, tuple[Detection, ...]] = field(default_factory=dict)
    same_shot: bool = False

    @property
    def plain(self) -> tuple[Detection, ...]:
        return tuple(
            d if region == WHOLE_PICTURE else replace(d, box=placed(d.box or WHOLE_PICTURE, region))
            for name, seen in self.seen.items()
            for region in [self.pictures[name].region]
            for d in seen.detections
        )

    @property
    def detections(self) -> tuple[Detection, ...]:
        return sum(map(self.hidden_by, self.undisguised), self.plain)

    def glance(self, name: str, box: Box) -> Glance:
        return glance_at_view(part_of(self.pictures.get(name, self.pictures[MAIN]).pixels, box))

    def hidden_by(self, disguise: Disguise) -> tuple[Detection, ...]:
        """What shows with it undone, and not nearly as well without."""
        plain = self.plain
        return tuple(
            found
            for found in self.undisguised[disguise]
            if not any(d.label == found.label and d.score > found.score - DOUBT for d in plain)
        )


class LookWatcher:
    def __init__(self, detector: FrameDetector, scrutiny: Scrutiny) -> None:
        self._detector, self._scrutiny = detector, scrutiny
        self._seer, self._scorer = Seer(detector, scrutiny), RegionScorer(detector, scrutiny)
        self._latest: dict[int, _Moment] = {}
        """Not yet recorded, since the next look may show where to look closer in it."""
        self._schedules: dict[int, DisguiseSchedule] = defaultdict(DisguiseSchedule)
        self._observations: list[Observation] = []
        self._frames_scored = 0
        self.needs = Needs(
            looks=frozenset([detector.size]),
            closest=scrutiny.second_look_every,
            every_frame=scrutiny.every_frame,
        )

    def watch(self, stretch: Stretch) -> None:
        if not stretch.looks:
            return
        moments = [self._latest[stretch.track]] if stretch.track in self._latest else []
        glances = [glance_at_view(look.views[self._detector.size]) for look in stretch.looks]
        steps = [*starmap(distance, pairwise(glances)), math.inf]
        alone = not moments and len(stretch.looks) == 1
        for look, step in zip(stretch.looks, steps, strict=True):
            held = alone or look.end - look.start >= HELD_SECONDS
            before = moments[-1] if moments else None
            moments.append(self._observe(stretch, look, before, step < SAME_SLIDE, held))
            self._try_disguises(moments[-1])
        # A window or a disguise may be noticed only some looks after it began.
        for after, moment in pairwise(reversed(moments)):
            self._follow(moment, after)
        edges = [
            (before, after)
            for before, after in pairwise(moments)
            if self._scrutiny.wants_more(before.detections, after.detections)
        ]
        for before, after in pairwise(moments):
            self._record(before)
            after.same_shot = self._carries_on(before, after)
        if edges and edges[0][0].stretch is not stretch:
            self._look_between(edges[0][0].stretch, edges[:1])
        if edges:
            self._look_between(stretch, edges)
        # Its other frames can go, and its packets stay for the edge that the next look may show.
        self._latest[stretch.track] = replace(moments[-1], stretch=replace(stretch, looks=()))

    def finish(self) -> Findings:
        while self._latest:
            self._record(self._latest.popitem()[1])
        return Findings(
            detector=self._detector.name,
            model=self._detector.model,
            labels=self._detector.labels,
            observations=tuple(self._observations),
            frames_scored=self._frames_scored,
        )

    def _look_between(self, stretch: Stretch, edges: list[tuple[_Moment, _Moment]]) -> None:
        spans = [(before.look.end, after.look.start) for before, after in edges]
        looks = stretch.more(Request(spans, self._scrutiny.second_look_every, self._detector.size))
        for (before, after), (start, end) in zip(edges, spans, strict=True):
            for look in [look for look in looks if start <= look.start < end]:
                moment = self._observe(stretch, look, before)
                self._follow(moment, after)
                moment.same_shot = self._carries_on(before, moment)
                self._record(moment, second_look=True)
                before = moment

    def _observe(
        self,
        stretch: Stretch,
        look: Look,
        before: _Moment | None,
        may_last: bool = True,
        held: bool = False,
    ) -> _Moment:
        pictures, old = pictures_in(look, self._detector.size), before.seen if before else {}
        seen = {
            name: self._seer.see(picture, old.get(name), may_last, held)
            for name, picture in pictures.items()
        }
        moment = _Moment(stretch, look, pictures, seen)
        changed = [name for name in seen if name not in old or _rescored(old[name], seen[name])]
        self._frames_scored += bool(changed)
        if before and MAIN not in changed:
            moment.undisguised = dict(before.undisguised)
        elif before:
            self._undo(moment, self._telling(before))
        return moment

    def _follow(self, moment: _Moment, neighbour: _Moment) -> None:
        """Look at one moment in the ways that found something in the other."""
        for name in moment.seen.keys() & neighbour.seen.keys():
            picture, seen = moment.pictures[name], moment.seen[name]
            moment.seen[name] = self._seer.follow(picture, seen, neighbour.seen[name])
        self._undo(moment, self._telling(neighbour))

    def _try_disguises(self, moment: _Moment) -> None:
        # A classifier was not trained on such pictures, and has no box to check its score by.
        if self._detector.has_boxes:
            schedule = self._schedules[moment.stretch.track]
            self._undo(moment, schedule.due(moment.seen[MAIN].pixels, moment.look.end))

    def _undo(self, moment: _Moment, disguises: Iterable[Disguise]) -> None:
        picture = moment.pictures[MAIN]
        for disguise in disguises:
            if disguise not in moment.undisguised:
                restored = picture.showing(disguise.undo(picture.pixels))
                moment.undisguised[disguise] = self._scorer.score_undisguised(restored)

    def _telling(self, moment: _Moment) -> list[Disguise]:
        """The disguises that hid a finding."""
        return [d for d in moment.undisguised if self._scrutiny.suspects(moment.hidden_by(d))]

    def _record(self, moment: _Moment, second_look: bool = False) -> None:
        self._observations += [
            Observation(
                start=place.start,
                end=place.end,
                detections=moment.detections,
                track=moment.stretch.track,
                hidden=place.hidden,
                second_look=second_look,
                same_shot=moment.same_shot,
            )
            for place in moment.look.places
        ]

    def _carries_on(self, before: _Moment, after: _Moment) -> bool:
        """An overlay that comes or goes is a new shot too, however small it is."""
        found = (*before.detections, *after.detections)
        boxes = [d.box for d in found if d.box and self._scrutiny.suspects((d,))]
        return not after.look.extra and all(
            distance(before.glance(name, box), after.glance(name, box)) < SAME_SHOT
            for name in (MAIN, *after.look.others)
            for box in (WHOLE_PICTURE, *boxes)
        )


def _rescored(old: Seen, new: Seen) -> bool:
    return new.pixels is not old.pixels or new.windows is not old.windows
