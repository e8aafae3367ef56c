"""Gives a detector frames at its own interval: fewer than the regular ones, or more."""

import math
from collections.abc import Iterator
from dataclasses import replace

from reelguard.chunks import VideoChunk
from reelguard.evidence import MAX_GAP, Sampling
from reelguard_worker.media.rendering.comparing import Thumbnail, distance, thumbnail_of

# The mean difference between thumbnails, in levels of 255, from which a frame is a new shot.
NEW_SHOT = 25


class Resampler:
    def __init__(self, sampling: Sampling, every_frame: bool) -> None:
        self._size = sampling.size
        self._interval = MAX_GAP if every_frame else sampling.interval
        self._kept: dict[int, tuple[float, Thumbnail]] = {}
        self.longest_gap: float | None = None
        """Between the frames that it has given. None if they are the regular ones."""

    def resample(self, chunks: Iterator[VideoChunk]) -> Iterator[VideoChunk]:
        if self._interval == MAX_GAP:
            yield from chunks
            return
        ends: dict[int, float] = {}
        dense = self._interval < MAX_GAP
        for chunk in map(self._with_more, chunks) if dense else self._with_fewer(chunks):
            for frame in chunk.frames:
                gap = frame.start - ends.get(chunk.track, frame.start)
                self.longest_gap, ends[chunk.track] = max(self.longest_gap or 0, gap), frame.end
            yield chunk

    def _with_more(self, chunk: VideoChunk) -> VideoChunk:
        ends = [-math.inf, *(frame.end for frame in chunk.frames)]
        starts = [*(frame.start for frame in chunk.frames), math.inf]
        more = chunk.more(list(zip(ends, starts, strict=True)), self._interval, self._size)
        return replace(chunk, frames=sorted([*chunk.frames, *more], key=lambda x: x.start))

    def _with_fewer(self, chunks: Iterator[VideoChunk]) -> Iterator[VideoChunk]:
        # A chunk waits for the next, which shows whether its last frame can be left out.
        waiting: dict[int, VideoChunk] = {}
        for chunk in (chunk for chunk in chunks if chunk.frames):
            if before := waiting.get(chunk.track):
                yield self._thinned(before, chunk.frames[0].start)
            waiting[chunk.track] = chunk
        yield from (self._thinned(chunk, math.inf) for chunk in waiting.values())

    def _thinned(self, chunk: VideoChunk, next_chunk: float) -> VideoChunk:
        kept, next_starts = [], [*(frame.start for frame in chunk.frames[1:]), next_chunk]
        for frame, next_start in zip(chunk.frames, next_starts, strict=True):
            thumbnail = thumbnail_of(frame.views[self._size])
            if last := self._kept.get(chunk.track):
                due = frame.extra or next_start - last[0] > self._interval
                if not (due or frame.others or distance(last[1], thumbnail) > NEW_SHOT):
                    continue
            self._kept[chunk.track] = frame.end, thumbnail
            kept.append(frame)
        return replace(chunk, frames=kept)
