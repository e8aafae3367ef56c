"""One pass over a file: packets in, stretches out, in bounded memory."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, BinaryIO, Self

import av
import cv2

from reelguard.errors import UnreadableError
from reelguard.evidence import Coverage, Media, Unreadable
from reelguard.settings import Settings
from worker.media.coverage import Account
from worker.media.embedded import WholeFile
from worker.media.gops import Cutter, Gatherer
from worker.media.limits import require_duration
from worker.media.reading import Reading, TrackReader
from worker.media.samples import Sampler
from worker.media.sound import Listener, SoundTrack
from worker.media.stretch import SOUND, Needs, Stretch
from worker.media.track import Gop, Sample, Track
from worker.media.window import size_of

# Packets read ahead of the detectors, so that a long GOP doesn't leave the other decoders idle.
AHEAD_BYTES = 96 * 2**20
AHEAD_STRETCHES = 3


class _Lane:
    """One track's way from packets to the GOPs of a stretch."""

    def __init__(self, track: Track, reader: TrackReader, needs: Needs) -> None:
        self.reader = reader
        self._sampler = Sampler(track)
        self._cutter = Cutter(track.restartable, needs.every_frame)
        self._gatherer = Gatherer()

    def add(self, packet: "av.Packet[Any]") -> Iterator[list[Gop]]:
        return self._gather(self._cut(self._sampler.add(packet)))

    def finish(self) -> Iterator[list[Gop]]:
        yield from self._gather(self._cut(self._sampler.finish()))
        yield from self._gather(self._cutter.finish())
        yield from self._gatherer.finish()

    def _cut(self, samples: Iterable[Sample]) -> Iterator[Gop]:
        return (gop for sample in samples for gop in self._cutter.add(sample))

    def _gather(self, gops: Iterable[Gop]) -> Iterator[list[Gop]]:
        return (stretch for gop in gops for stretch in self._gatherer.add(gop))


class Video:
    """`media` and `coverage` are known once `stretches` has run out."""

    def __init__(
        self, file: BinaryIO, settings: Settings, on_progress: Callable[[float], None] | None = None
    ) -> None:
        """`on_progress` is called often, from any thread, and may raise to stop the reading."""
        _configure_libraries()
        settings.require_size(size_of(file))
        self._settings = settings
        self._on_progress = on_progress or (lambda fraction: None)
        self._progress = self._held = 0.0
        self._file = WholeFile(file, settings)
        self._source = self._file.main
        self._accounts: dict[int, Account] = {}
        self._add_accounts()
        self._listener: Listener | None = None
        self._lanes: dict[Track | SoundTrack, _Lane] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def stretches(self, needs: Needs) -> Iterator[Stretch]:
        if not self._has_picture and not (needs.sound and self._source.sounds):
            raise self._nothing_to_see()
        main = [SOUND, *(track.number for track in self._source.tracks[:1] if not track.cover)]
        for reading in self._readings(needs):
            if account := self._accounts.get(reading.stretch.track):
                account.add(reading.stretch.looks, reading.losses, reading.over_budget)
            stretch = replace(reading.stretch, main=reading.stretch.track in main)
            yield self._held_to_the_end(stretch) if reading.last and stretch.main else stretch
        self._add_accounts()
        for track in self._file.tracks:
            self._accounts[track.number].close(self._file.losses(track))
        # Excerpts may all be of other tracks.
        if not (self._main or needs.excerpts or (needs.sound and self._source.sounds)):
            raise self._nothing_to_see()

    @property
    def media(self) -> Media:
        source, main = self._source, self._main
        width, height = (main and (main.size or self._lanes[main].reader.harvester.size)) or (0, 0)
        ends = [source.held_until]
        # A sparse track's last frame claims to last as long as the wait before it.
        ends += [
            _played(
                part, part.clock.last_start if part in source.tracks and part is not main else None
            )
            for part in self._parts
            if part.clock.packets
        ]
        ends += [
            part.end for a in self._accounts.values() for part in a.unreadable if not part.hidden
        ]
        limit = self._settings.max_duration_seconds + 1
        return Media(
            # A cut file's header may claim any length.
            duration=0 if source.still else min(max(ends, default=0), limit),
            width=width,
            height=height,
            container=source.name,
            video_codec=main.codec if main else "none",
            has_audio=any(sound.clock.packets for sound in source.sounds),
            video_tracks=sum(t.clock.packets > 0 and not t.cover for t in self._file.tracks),
        )

    @property
    def read_so_far(self) -> tuple[float, float]:
        """Seconds of its longest track, and the share of its bytes. Any thread may ask."""
        lengths = [part.clock.end - part.clock.start for part in self._parts]
        return max([0, *lengths]), self._source.progress

    @property
    def first_track(self) -> int:
        """The number of the one that a player prefers."""
        return next((track.number for track in self._source.tracks), 0)

    def coverage(self, frames_scored: int) -> Coverage:
        tracks, main = self._file.tracks, self._main
        accounts = [self._accounts[t.number] for t in tracks if t not in self._file.optional]
        unreadable = [*(part for each in accounts for part in each.unreadable), *self._unheard()]
        account = self._accounts[main.number] if main and not self._source.still else None
        return Coverage(
            examined=account.examined + self._held * (not account.unreadable) if account else 0,
            longest_gap=max((account.longest_gap for account in accounts), default=0),
            frames_scored=frames_scored,
            unreadable=tuple(unreadable or self._unexamined()),
            extra_looks=sum(each.extra_looks for each in accounts),
            over_budget=tuple(part for each in accounts for part in each.over_budget),
        )

    def _unexamined(self) -> Iterator[Unreadable]:
        """Only of a file with no damage, since damage leaves bytes unread too."""
        for why in self._file.unexamined:
            yield Unreadable(start=0, end=0, reason="undecodable", detail=why, hidden=True)

    def _unheard(self) -> Iterator[Unreadable]:
        """Sound counts only where a detector listens to it."""
        if self._listener is None:
            return
        for start, end, _ in self._listener.unheard:
            detail = "its sound can't be decoded"
            yield Unreadable(start=start, end=end, reason="undecodable", detail=detail)
        if not self._main and self._source.cut_short:
            end = self.media.duration
            yield Unreadable(start=end, end=end, reason="truncated", detail="its sound breaks off")

    def _readings(self, needs: Needs) -> Iterator[Reading]:
        """Decode ahead on several threads, and hand the results on in the file's order."""
        threads = self._settings.threads
        ahead: deque[tuple[Future[Reading], int, float]] = deque()

        def oldest() -> Reading:
            future, _, self._progress = ahead.popleft()
            return future.result()

        pool, in_order = ThreadPoolExecutor(threads, "decoder"), ThreadPoolExecutor(1, "chain")
        try:
            for item in self._work(needs):
                if isinstance(item, Stretch):
                    yield Reading(item, ())
                    continue
                reader, gops = item
                reader.probe(gops)
                future = (in_order if reader.in_order(gops) else pool).submit(reader.read, gops)
                ahead.append((future, reader.weight(gops), self._source.progress))
                while len(ahead) > AHEAD_STRETCHES * threads or (
                    len(ahead) > threads and sum(size for _, size, _ in ahead) > AHEAD_BYTES
                ):
                    yield oldest()
            while ahead:
                yield oldest()
        finally:
            in_order.shutdown(cancel_futures=True)
            pool.shutdown(cancel_futures=True)

    def _work(self, needs: Needs) -> Iterator[tuple[TrackReader, list[Gop]] | Stretch]:
        heard = self._source.sounds[0] if needs.sound and self._source.sounds else None
        listener = self._listener = Listener(heard) if heard else None
        for count, (owner, packet) in enumerate(self._file.packets()):
            if isinstance(owner, Track) and owner.context and owner not in self._lanes:
                reader = TrackReader(owner, owner.context, needs, self._settings, self._pulse)
                self._lanes[owner] = _Lane(owner, reader, needs)
                self._add_accounts()
            if lane := self._lanes.get(owner):
                yield from ((lane.reader, gops) for gops in lane.add(packet))
            else:
                span = owner.clock.read(packet)
                if listener and owner is heard and (sounds := list(listener.hear(packet, *span))):
                    yield Stretch(SOUND, sounds=sounds)
            if count % 32 == 0:
                self._pulse()
                self._require_duration(owner)
        for part in self._parts:
            self._require_duration(part)
        for lane in self._lanes.values():
            yield from ((lane.reader, gops) for gops in lane.finish())
        if listener:
            yield Stretch(SOUND, sounds=list(listener.finish()))

    def _held_to_the_end(self, stretch: Stretch) -> Stretch:
        """The last frame stays on screen while the sound plays on, or as the header says."""
        for look in stretch.looks[-1:]:
            place = look.places[-1]
            end = max([self._source.held_until, *map(_played, self._source.sounds)])
            if not place.hidden and end - place.end > 1:
                look.places[-1], self._held = place._replace(end=end), end - place.end
        return stretch

    def _require_duration(self, part: Track | SoundTrack) -> None:
        if part.clock.packets:
            require_duration(max(part.clock.end - part.clock.start, _played(part)), self._settings)

    def _add_accounts(self) -> None:
        for track in self._file.tracks[len(self._accounts) :]:
            self._accounts[track.number] = Account(track)

    @property
    def _parts(self) -> list[Track | SoundTrack]:
        return [*self._file.tracks, *self._source.sounds]

    def _pulse(self) -> None:
        self._on_progress(self._progress)

    @property
    def _has_picture(self) -> bool:
        return any(track.context and not track.cover for track in self._source.tracks)

    @property
    def _main(self) -> Track | None:
        seen = (t for t in self._source.tracks if self._accounts[t.number].has_looks)
        return next((track for track in seen if not track.cover), None)

    def _nothing_to_see(self) -> UnreadableError:
        track = next((track for track in self._source.tracks if not track.cover), None)
        if track is None and self._source.sounds:
            message = "The file has sound but no video, and no detector for sound is loaded."
            return UnreadableError("no_video", message)
        if track is None:
            return UnreadableError("no_video", "The file has no video track.")
        if track.context is None:
            message = f"There is no decoder for the video's codec, {track.codec!r}."
            return UnreadableError("unsupported_codec", message)
        causes = "".join(f": {part.detail}" for part in self._accounts[track.number].unreadable[:1])
        message = f"No frame of the {track.codec} video could be decoded{causes}."
        return UnreadableError("damaged_file", message)


def _configure_libraries() -> None:
    # Errors that FFmpeg recovers from show only in its log.
    av.logging.set_level(av.logging.ERROR)
    # A decoder's own threads log where no capture can hear them, and must not print.
    logging.getLogger("libav").propagate = False
    logging.getLogger("libav").handlers = [logging.NullHandler()]
    av.logging.set_skip_repeated(False)
    # Its pictures are small, and the cores are busy: OpenCV's own threads would only spin.
    cv2.setNumThreads(0)


def _played(part: Track | SoundTrack, until: float | None = None) -> float:
    """When playback last shows what has been read of this track."""
    shown = part.edits.shown(part.clock.start, part.clock.end if until is None else until)
    return max((place.end for place in shown), default=0)
