"""Decodes one track's chunks into sampled frames and ticks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import inf

from reelguard.chunks import SampledFrame, Spans, VideoChunk
from reelguard.settings import Settings
from reelguard_worker.media.decoding.decoder import DecoderPool
from reelguard_worker.media.decoding.frames import FrameRenderer, RenderedFrames
from reelguard_worker.media.decoding.selection import FullDecode, PlanFailedError, decode_planned
from reelguard_worker.media.decoding.shots import ShotDetector
from reelguard_worker.media.packets.track import Gop, Loss, Track, estimate_sampled
from reelguard_worker.media.rendering.full_frame import MAX_BYTES
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sampling.planning import FrameIndex, Plan, PlannedTick, fill, make_plan


@dataclass(frozen=True)
class DecodedChunk:
    chunk: VideoChunk
    losses: Sequence[Loss]
    last: bool = False
    over_budget: Sequence[tuple[float, float]] = ()


class TrackReader:
    """`read` may run on many threads at once, except on chained GOPs, which must come in order."""

    def __init__(
        self, track: Track, needs: Needs, settings: Settings, keep_alive: Callable[[], None]
    ) -> None:
        context = track.context
        assert context
        self._track, self._needs = track, needs
        self._decoders = DecoderPool(context, settings, needs, keep_alive)
        self._own = self._decoders.own
        self._chain: tuple[FullDecode, ShotDetector] | None = None
        self._chained = False
        self._detect_shots = bool(needs.sizes) and not (needs.every_frame or needs.excerpts)
        self._late: list[PlannedTick] = []
        self._frame_bytes = context.width * context.height * 3 // 2
        self._renderer = FrameRenderer(track)

    def probe(self, gops: Sequence[Gop]) -> None:
        """Find the track's size and orientation, which only the container's own decoder gives."""
        coded_frames = [coded for gop in gops for coded in gop.frames]
        for attempt in (coded_frames[:1], coded_frames):
            if self._track.size or self._chained:
                break
            for _, frame in chain(self._own.feed(attempt), self._own.drain()):
                self._renderer.read_display(frame, self._own.pixel_aspect)
                break
            self._own.reset()
        # From here on, another thread may be using that decoder.
        self._chained |= self.in_order(gops)

    def memory_needed(self, gops: Sequence[Gop]) -> int:
        """The memory that reading these will take: their packets, and the frames that are kept."""
        sampled = estimate_sampled([f for gop in gops for f in gop.frames], self._needs.every_frame)
        return sum(gop.size for gop in gops) + min(sampled * self._frame_bytes, MAX_BYTES)

    def in_order(self, gops: Sequence[Gop]) -> bool:
        return gops[0].chained or not self._track.restartable

    def read(self, gops: Sequence[Gop]) -> DecodedChunk:
        index = FrameIndex(gops)
        plan = make_plan(index, self._track, self._needs)
        planned = plan.ticks
        if self.in_order(gops):
            rendered = self._read_chained(plan, gops[0])
            more = partial(_inside, rendered.buffered)
            # A piece's last frames come out of the decoder with the next piece.
            late, self._late = self._late, planned if gops[0].continued else []
            planned = late if gops[0].continued else late + planned
        elif self._needs.excerpts and not plan.sampled:
            return DecodedChunk(VideoChunk(self._track.number), ())
        else:
            rendered = self._read_apart(plan, gops, self._needs, self._detect_shots)
            more = partial(self._more_from_packets, index, gops)
        ticks = [tick for each in planned if (tick := each.tick())]
        chunk = VideoChunk(self._track.number, frames=rendered.sampled, ticks=ticks, more=more)
        return DecodedChunk(chunk, rendered.losses, index.last, rendered.over_budget)

    def _read_apart(
        self, plan: Plan, gops: Sequence[Gop], needs: Needs, detect_shots: bool = False
    ) -> RenderedFrames:
        """Decode only what the plan needs, or every frame if there is any sign of damage."""
        if not any(coded.suspect or coded.fault for gop in gops for coded in gop.frames):
            with suppress(PlanFailedError):
                rendered, shots = RenderedFrames(needs), ShotDetector(detect_shots)
                for gop in filter(plan.reaches, gops):
                    with self._decoders.borrow(gop, self._decoders.fastest_mode(gop)) as decoder:
                        selection = decode_planned(plan, gop, decoder)
                        self._renderer.render(shots.add_extra_frames(selection), rendered)
                return self._finish_shot(shots, rendered)

        rendered, shots = RenderedFrames(needs), ShotDetector(detect_shots)
        for gop in gops:
            with self._decoders.borrow(gop) as decoder:
                # Once a chunk has a sampled frame, its other GOPs are only checked for damage.
                full = FullDecode(decoder, rendered.sampled[-1].end if rendered.sampled else -inf)
                self._renderer.render(shots.add_extra_frames(full.step(plan, gop)), rendered)
                rendered.losses += full.damage(gop)
        return self._finish_shot(shots, rendered)

    def _read_chained(self, plan: Plan, gop: Gop) -> RenderedFrames:
        """These packets can't be decoded again, so some frames are buffered for `more`."""
        if self._chain is None or not gop.continues:
            decoder = self._decoders.new(gop) if self._track.restartable else self._own
            interval = inf if self._needs.excerpts else self._needs.min_interval
            self._chain = FullDecode(decoder, -inf, interval), ShotDetector(self._detect_shots)
        rendered, (full, shots) = RenderedFrames(self._needs), self._chain
        self._renderer.render(shots.add_extra_frames(full.step(plan, gop)), rendered)
        rendered.losses += full.damage(gop)
        return self._finish_shot(shots, rendered)

    def _finish_shot(self, shots: ShotDetector, rendered: RenderedFrames) -> RenderedFrames:
        self._renderer.render(shots.finish(), rendered)
        rendered.over_budget, shots.over_budget = shots.over_budget, []
        return rendered

    def _more_from_packets(
        self, index: FrameIndex, gops: Sequence[Gop], spans: Spans, interval: float, size: int
    ) -> list[SampledFrame]:
        plan = Plan({f for span in spans for f in fill(index, *span, interval)})
        if not plan.sampled:
            return []
        return _inside(self._read_apart(plan, gops, Needs(frozenset([size]))).sampled, spans)


def _inside(frames: list[SampledFrame], spans: Spans, *_: float) -> list[SampledFrame]:
    return [frame for frame in frames if any(a <= frame.start < b for a, b in spans)]
