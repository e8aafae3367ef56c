"""Runs a picture detector over a video: each frame, and more frames at a finding's edges."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise, starmap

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
    thumbnail_of,
)

# Differences between thumbnails, in levels of 255. The first is low, since a brief finding in a
# new shot counts in full.
SAME_SHOT = 15
SAME_SLIDE = 2
# A frame that is on screen this long, as a page or a slide is, counts as a still.
HELD_SECONDS = 0.99


@dataclass
class _ScoredFrame:
    chunk: VideoChunk
    frame: SampledFrame
    pictures: dict[str, Picture]
    results: dict[str, ScoredPicture]
    undisguised: dict[Disguise, tuple[Detection, ...]] = field(default_factory=dict)
    same_shot: bool = False

    @property
    def plain(self) -> tuple[Detection, ...]:
        return tuple(
            d if region == WHOLE_PICTURE else replace(d, box=placed(d.box or WHOLE_PICTURE, region))
            for name, results in self.results.items()
            for region in [self.pictures[name].region]
            for d in results.detections
        )

    @property
    def detections(self) -> tuple[Detection, ...]:
        return sum(map(self.revealed_by_undoing, self.undisguised), self.plain)

    def thumbnail(self, name: str, box: Box) -> Thumbnail:
        return thumbnail_of(part_of(self.pictures.get(name, self.pictures[MAIN]).pixels, box))

    def revealed_by_undoing(self, disguise: Disguise) -> tuple[Detection, ...]:
        """The detections that show with this disguise undone, and not nearly as well without."""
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
        self._region_scorer = RegionScorer(detector, sampling, options)
        self._picture_scorer = PictureScorer(self._region_scorer, sampling, options)
        self._latest: dict[int, _ScoredFrame] = {}
        """Each track's last frame. It is recorded once the next has shown where to crop it."""
        self._schedules: dict[int, DisguiseSchedule] = defaultdict(DisguiseSchedule)
        self._observations: list[Observation] = []
        self._frames_scored = 0

    def examine(self, chunks: Iterator[VideoChunk]) -> Iterator[Result]:
        resampler = Resampler(self._sampling, self._options.every_frame)
        for chunk in self._detector.in_batches(resampler.resample(chunks), self._options.floor):
            self._feed(chunk)
            yield from self._observations
            self._observations = []
        while self._latest:
            self._record(self._latest.popitem()[1])
        yield from self._observations
        yield Summary(self._frames_scored, resampler.longest_gap)

    def _feed(self, chunk: VideoChunk) -> None:
        run = [self._latest[chunk.track]] if chunk.track in self._latest else []
        thumbnails = [thumbnail_of(frame.views[self._sampling.size]) for frame in chunk.frames]
        steps = [*starmap(distance, pairwise(thumbnails)), math.inf]
        alone = not run and len(chunk.frames) == 1
        for frame, step in zip(chunk.frames, steps, strict=True):
            held = alone or frame.end - frame.start >= HELD_SECONDS
            before = run[-1] if run else None
            run.append(self._score(chunk, frame, before, step < SAME_SLIDE, held))
            self._try_disguises(run[-1])
        # A window or a disguise may be noticed only some frames after it began.
        for after, scored in pairwise(reversed(run)):
            self._follow(scored, after)
        edges = [
            (before, after)
            for before, after in pairwise(run)
            if self._sampling.rechecks
            and self._options.has_edge(before.detections, after.detections)
        ]
        for before, after in pairwise(run):
            self._record(before)
            after.same_shot = self._is_same_shot(before, after)
        if edges and edges[0][0].chunk is not chunk:
            self._add_edge_frames(edges[0][0].chunk, edges[:1])
        if edges:
            self._add_edge_frames(chunk, edges)
        # The chunk's packets are kept, in case the next frame shows that an edge lies in it.
        self._latest[chunk.track] = replace(run[-1], chunk=replace(chunk, frames=()))

    def _add_edge_frames(
        self, chunk: VideoChunk, edges: list[tuple[_ScoredFrame, _ScoredFrame]]
    ) -> None:
        spans = [(before.frame.end, after.frame.start) for before, after in edges]
        frames = chunk.more(spans, self._options.edge_interval, self._sampling.size)
        for (before, after), (start, end) in zip(edges, spans, strict=True):
            for frame in [frame for frame in frames if start <= frame.start < end]:
                scored = self._score(chunk, frame, before)
                self._follow(scored, after)
                scored.same_shot = self._is_same_shot(before, scored)
                self._record(scored, at_edge=True)
                before = scored

    def _score(
        self,
        chunk: VideoChunk,
        frame: SampledFrame,
        before: _ScoredFrame | None,
        will_stay: bool = True,
        held: bool = False,
    ) -> _ScoredFrame:
        pictures, old = pictures_in(frame, self._sampling), before.results if before else {}
        results = {
            name: self._picture_scorer.score_picture(picture, old.get(name), will_stay, held)
            for name, picture in pictures.items()
        }
        scored = _ScoredFrame(chunk, frame, pictures, results)
        changed = [
            name for name in results if name not in old or _rescored(old[name], results[name])
        ]
        self._frames_scored += bool(changed)
        if before and MAIN not in changed:
            scored.undisguised = dict(before.undisguised)
        elif before:
            self._undo(scored, self._effective_disguises(before))
        return scored

    def _follow(self, scored: _ScoredFrame, neighbour: _ScoredFrame) -> None:
        """Scores a frame with the windows and disguises that gave its neighbour a finding."""
        for name in scored.results.keys() & neighbour.results.keys():
            picture, results = scored.pictures[name], scored.results[name]
            scored.results[name] = self._picture_scorer.follow(
                picture, results, neighbour.results[name]
            )
        self._undo(scored, self._effective_disguises(neighbour))

    def _try_disguises(self, scored: _ScoredFrame) -> None:
        # A classifier was not trained on such pictures, and has no box to check its score by.
        if self._sampling.crops and self._sampling.boxes:
            schedule = self._schedules[scored.chunk.track]
            self._undo(scored, schedule.due(scored.results[MAIN].pixels, scored.frame.end))

    def _undo(self, scored: _ScoredFrame, disguises: Iterable[Disguise]) -> None:
        picture = scored.pictures[MAIN]
        for disguise in disguises:
            if disguise not in scored.undisguised:
                restored = picture.showing(disguise.undo(picture.pixels))
                scored.undisguised[disguise] = self._region_scorer.score_undisguised(restored)

    def _effective_disguises(self, scored: _ScoredFrame) -> list[Disguise]:
        """The disguises that hid a finding."""
        return [d for d in scored.undisguised if self._options.found(scored.revealed_by_undoing(d))]

    def _record(self, scored: _ScoredFrame, at_edge: bool = False) -> None:
        self._observations += [
            Observation(
                start=place.start,
                end=place.end,
                detections=scored.detections,
                track=scored.chunk.track,
                hidden=place.hidden,
                at_edge=at_edge,
                same_shot=scored.same_shot,
            )
            for place in scored.frame.places
        ]

    def _is_same_shot(self, before: _ScoredFrame, after: _ScoredFrame) -> bool:
        """An overlay that comes or goes is a new shot too, however small it is."""
        # Only frames at the edges can show that a finding is brief, and so may be a flicker.
        if not self._sampling.rechecks or self._sampling.interval > MAX_GAP:
            return False
        found = (*before.detections, *after.detections)
        boxes = [d.box for d in found if d.box and self._options.found((d,))]
        return not after.frame.extra and all(
            distance(before.thumbnail(name, box), after.thumbnail(name, box)) < SAME_SHOT
            for name in (MAIN, *after.frame.others)
            for box in (WHOLE_PICTURE, *boxes)
        )


def _rescored(old: ScoredPicture, new: ScoredPicture) -> bool:
    return new.pixels is not old.pixels or new.windows is not old.windows
