"""How any frame detector watches a video: what it scores, and where it asks for more frames."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, starmap

from reelguard.chunks import SampledFrame, VideoChunk
from reelguard.evidence import (
    MAX_GAP,
    RECHECK_MARGIN,
    Detection,
    Observation,
    Sampling,
    ScanOptions,
)
from reelguard.plugins import Result, Summary
from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.detectors.frames.boxes import part_of, placed
from reelguard_worker.detectors.frames.calling import DetectorCaller
from reelguard_worker.detectors.frames.disguises import Disguise, DisguiseSchedule
from reelguard_worker.detectors.frames.intervals import Resampler
from reelguard_worker.detectors.frames.pictures import MAIN, Picture, pictures_in
from reelguard_worker.detectors.frames.rechecks import RegionScorer
from reelguard_worker.detectors.frames.scoring import PictureScorer, ScoredPicture
from reelguard_worker.media.rendering.comparing import (
    Thumbnail,
    distance,
    has_changed,
    thumbnail_of,
)
from reelguard_worker.media.rendering.display import Pixels

# In levels of 255, between glances. When in doubt it is a new shot, which keeps a brief finding.
SAME_SHOT = 15
SAME_SLIDE = 2
# A frame that is on screen this long, as a page or a slide is, counts as a still.
HELD_SECONDS = 0.99


@dataclass
class _Moment:
    chunk: VideoChunk
    look: SampledFrame
    pictures: dict[str, Picture]
    seen: dict[str, ScoredPicture]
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

    def glance(self, name: str, box: Box) -> Thumbnail:
        return thumbnail_of(part_of(self.pictures.get(name, self.pictures[MAIN]).pixels, box))

    def hidden_by(self, disguise: Disguise) -> tuple[Detection, ...]:
        """What shows with it undone, and not nearly as well without."""
        plain = self.plain
        return tuple(
            found
            for found in self.undisguised[disguise]
            if not any(
                d.label == found.label and d.score > found.score - RECHECK_MARGIN for d in plain
            )
        )


class FrameSession:
    def __init__(self, detector: DetectorCaller, sampling: Sampling, options: ScanOptions) -> None:
        self._detector, self._sampling, self._options = detector, sampling, options
        self._scorer = RegionScorer(detector, sampling, options)
        self._seer = PictureScorer(self._scorer, sampling, options)
        self._latest: dict[int, _Moment] = {}
        """Not yet recorded, since the next look may show where to look closer in it."""
        self._schedules: dict[int, DisguiseSchedule] = defaultdict(DisguiseSchedule)
        self._observations: list[Observation] = []
        self._frames_scored = 0

    def examine(self, chunks: Iterator[VideoChunk]) -> Iterator[Result]:
        resampler = Resampler(self._sampling, self._options.every_frame)
        for chunk in self._in_batches(resampler.resample(chunks)):
            self._feed(chunk)
            yield from self._observations
            self._observations = []
        while self._latest:
            self._record(self._latest.popitem()[1])
        yield from self._observations
        yield Summary(self._frames_scored, resampler.longest_gap)

    def _in_batches(self, chunks: Iterator[VideoChunk]) -> Iterator[VideoChunk]:
        """Holds chunks back until their frames fill a batch, and scores those that have changed."""
        size, batch = self._sampling.size, self._sampling.batch
        waiting: list[VideoChunk] = []
        scored: dict[int, Pixels] = {}
        for chunk in chain(chunks, [None]):
            waiting += [chunk] if chunk and chunk.frames else []
            views = [(each.track, frame.views[size]) for each in waiting for frame in each.frames]
            if chunk and len(views) < batch:
                continue
            changed = []
            for track, view in views if batch > 1 else ():
                if track not in scored or has_changed(scored[track], view):
                    changed.append(view)
                    scored[track] = view
            self._detector.prepare(changed, self._options.floor)
            yield from waiting
            waiting = []

    def _feed(self, chunk: VideoChunk) -> None:
        moments = [self._latest[chunk.track]] if chunk.track in self._latest else []
        glances = [thumbnail_of(look.views[self._sampling.size]) for look in chunk.frames]
        steps = [*starmap(distance, pairwise(glances)), math.inf]
        alone = not moments and len(chunk.frames) == 1
        for look, step in zip(chunk.frames, steps, strict=True):
            held = alone or look.end - look.start >= HELD_SECONDS
            before = moments[-1] if moments else None
            moments.append(self._observe(chunk, look, before, step < SAME_SLIDE, held))
            self._try_disguises(moments[-1])
        # A window or a disguise may be noticed only some looks after it began.
        for after, moment in pairwise(reversed(moments)):
            self._follow(moment, after)
        edges = [
            (before, after)
            for before, after in pairwise(moments)
            if self._sampling.rechecks
            and self._options.has_edge(before.detections, after.detections)
        ]
        for before, after in pairwise(moments):
            self._record(before)
            after.same_shot = self._carries_on(before, after)
        if edges and edges[0][0].chunk is not chunk:
            self._look_between(edges[0][0].chunk, edges[:1])
        if edges:
            self._look_between(chunk, edges)
        # Its other frames can go, and its packets stay for the edge that the next look may show.
        self._latest[chunk.track] = replace(moments[-1], chunk=replace(chunk, frames=()))

    def _look_between(self, chunk: VideoChunk, edges: list[tuple[_Moment, _Moment]]) -> None:
        spans = [(before.look.end, after.look.start) for before, after in edges]
        looks = chunk.more(spans, self._options.edge_interval, self._sampling.size)
        for (before, after), (start, end) in zip(edges, spans, strict=True):
            for look in [look for look in looks if start <= look.start < end]:
                moment = self._observe(chunk, look, before)
                self._follow(moment, after)
                moment.same_shot = self._carries_on(before, moment)
                self._record(moment, at_edge=True)
                before = moment

    def _observe(
        self,
        chunk: VideoChunk,
        look: SampledFrame,
        before: _Moment | None,
        may_last: bool = True,
        held: bool = False,
    ) -> _Moment:
        pictures, old = pictures_in(look, self._sampling), before.seen if before else {}
        seen = {
            name: self._seer.see(picture, old.get(name), may_last, held)
            for name, picture in pictures.items()
        }
        moment = _Moment(chunk, look, pictures, seen)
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
        if self._sampling.crops and self._sampling.boxes:
            schedule = self._schedules[moment.chunk.track]
            self._undo(moment, schedule.due(moment.seen[MAIN].pixels, moment.look.end))

    def _undo(self, moment: _Moment, disguises: Iterable[Disguise]) -> None:
        picture = moment.pictures[MAIN]
        for disguise in disguises:
            if disguise not in moment.undisguised:
                restored = picture.showing(disguise.undo(picture.pixels))
                moment.undisguised[disguise] = self._scorer.score_undisguised(restored)

    def _telling(self, moment: _Moment) -> list[Disguise]:
        """The disguises that hid a finding."""
        return [d for d in moment.undisguised if self._options.found(moment.hidden_by(d))]

    def _record(self, moment: _Moment, at_edge: bool = False) -> None:
        self._observations += [
            Observation(
                start=place.start,
                end=place.end,
                detections=moment.detections,
                track=moment.chunk.track,
                hidden=place.hidden,
                at_edge=at_edge,
                same_shot=moment.same_shot,
            )
            for place in moment.look.places
        ]

    def _carries_on(self, before: _Moment, after: _Moment) -> bool:
        """An overlay that comes or goes is a new shot too, however small it is."""
        # Only frames at the edges can show that a finding is brief, and so may be a flicker.
        if not self._sampling.rechecks or self._sampling.interval > MAX_GAP:
            return False
        found = (*before.detections, *after.detections)
        boxes = [d.box for d in found if d.box and self._options.found((d,))]
        return not after.look.extra and all(
            distance(before.glance(name, box), after.glance(name, box)) < SAME_SHOT
            for name in (MAIN, *after.look.others)
            for box in (WHOLE_PICTURE, *boxes)
        )


def _rescored(old: ScoredPicture, new: ScoredPicture) -> bool:
    return new.pixels is not old.pixels or new.windows is not old.windows
