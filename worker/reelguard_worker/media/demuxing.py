"""Sorts a source's packets by track: video into groups of GOPs, and sound into decoded seconds."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import av

from reelguard.chunks import SoundChunk
from reelguard.settings import Settings
from reelguard_worker.media.audio import AudioDecoder
from reelguard_worker.media.decoding.reader import TrackReader
from reelguard_worker.media.packets.gops import GopGrouper, GopSplitter
from reelguard_worker.media.packets.parser import PacketParser
from reelguard_worker.media.packets.track import CodedFrame, Gop, SoundTrack, Track, playback_end
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sources.embedded import WholeFile
from reelguard_worker.media.sources.limits import require_duration


class _GopBuilder:
    """Takes one track's packets, and yields the GOPs of each chunk."""

    def __init__(self, track: Track, reader: TrackReader, needs: Needs) -> None:
        self.reader = reader
        self._parser = PacketParser(track)
        self._splitter = GopSplitter(track.restartable, needs.every_frame, needs.max_frames)
        self._grouper = GopGrouper()

    def add(self, packet: "av.Packet[Any]") -> Iterator[list[Gop]]:
        return self._group(self._split(self._parser.add(packet)))

    def finish(self) -> Iterator[list[Gop]]:
        yield from self._group(self._split(self._parser.finish()))
        yield from self._group(self._splitter.finish())
        yield from self._grouper.finish()

    def _split(self, frames: Iterable[CodedFrame]) -> Iterator[Gop]:
        return (gop for frame in frames for gop in self._splitter.add(frame))

    def _group(self, gops: Iterable[Gop]) -> Iterator[list[Gop]]:
        return (group for gop in gops for group in self._grouper.add(gop))


class Demuxer:
    def __init__(
        self, source: WholeFile, needs: Needs, settings: Settings, keep_alive: Callable[[], None]
    ) -> None:
        self._source, self._needs = source, needs
        self._settings, self._keep_alive = settings, keep_alive
        sounds = source.main.sounds
        self.audio = AudioDecoder(sounds[0]) if needs.sound and sounds else None

    def __iter__(self) -> Iterator[tuple[TrackReader, list[Gop]] | SoundChunk]:
        builders: dict[Track | SoundTrack, _GopBuilder] = {}
        for count, (track, packet) in enumerate(self._source.packets()):
            if isinstance(track, Track) and track.context and track not in builders:
                reader = TrackReader(track, self._needs, self._settings, self._keep_alive)
                builders[track] = _GopBuilder(track, reader, self._needs)
            if builder := builders.get(track):
                yield from ((builder.reader, gops) for gops in builder.add(packet))
            else:
                span = track.clock.read(packet)
                wanted = self.audio if self.audio and track is self.audio.track else None
                if wanted and (sounds := list(wanted.decode(packet, *span))):
                    yield SoundChunk(sounds)
            if count % 32 == 0:
                self._keep_alive()
                self._require_duration(track)
        for track in self._source.all_tracks:
            self._require_duration(track)
        for builder in builders.values():
            yield from ((builder.reader, gops) for gops in builder.finish())
        if self.audio:
            yield SoundChunk(list(self.audio.finish()))

    def _require_duration(self, track: Track | SoundTrack) -> None:
        if track.clock.packets:
            stored = track.clock.end - track.clock.start
            require_duration(max(stored, playback_end(track)), self._settings)
