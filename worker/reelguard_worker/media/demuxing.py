"""Sorts a source's packets by track: video into GOPs, sound into seconds, captions into cues."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import av

from reelguard.chunks import SoundChunk, TextChunk
from reelguard.evidence import Passage
from reelguard.settings import Settings
from reelguard_worker.media.audio import AudioDecoder
from reelguard_worker.media.captions import CaptionDecoder, ClosedCaptionDecoder
from reelguard_worker.media.decoding.reader import TrackReader
from reelguard_worker.media.packets.gops import GopGrouper, GopSplitter
from reelguard_worker.media.packets.parser import PacketParser
from reelguard_worker.media.packets.track import (
    CaptionTrack,
    CodedFrame,
    Gop,
    SoundTrack,
    Track,
    playback_end,
)
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sources.embedded import WholeFile
from reelguard_worker.media.sources.limits import MAX_SOUND_TRACKS, require_duration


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
        sounds = source.main.sounds[: MAX_SOUND_TRACKS if needs.all_sound else needs.sound]
        self.audio = {
            track: AudioDecoder(track, n == 0, needs.sound and n == 0, needs.all_sound)
            for n, track in enumerate(sounds)
        }
        subtitles = source.main.captions if needs.captions else []
        self.captions: dict[CaptionTrack | Track, CaptionDecoder] = {
            track: CaptionDecoder(track) for track in subtitles
        }

    def __iter__(self) -> Iterator[tuple[TrackReader, list[Gop]] | SoundChunk | TextChunk]:
        builders: dict[Track, _GopBuilder] = {}
        for count, (track, packet) in enumerate(self._source.packets()):
            if isinstance(track, CaptionTrack):
                if track in self.captions and (cues := list(self.captions[track].decode(packet))):
                    yield TextChunk(cues)
            elif isinstance(track, SoundTrack):
                span = track.clock.read(packet)
                yield from self.audio[track].decode(packet, *span) if track in self.audio else ()
            elif track.context and self._is_decoded(track):
                if not (builder := builders.get(track)):
                    reader = TrackReader(track, self._needs, self._settings, self._keep_alive)
                    builder = builders[track] = _GopBuilder(track, reader, self._needs)
                yield from ((builder.reader, gops) for gops in builder.add(packet))
            else:
                track.clock.read(packet)
            if self._needs.captions and (cues := self._closed_captions(track, packet)):
                yield TextChunk(cues)
            if count % 32 == 0:
                self._keep_alive()
                self._require_duration(track)
        for track in (*self._source.all_tracks, *self._source.main.captions):
            self._require_duration(track)
        for builder in (builders[track] for track in builders if self._is_decoded(track)):
            yield from ((builder.reader, gops) for gops in builder.finish())
        for decoder in self.audio.values():
            yield from decoder.finish()
        if cues := [cue for each in self.captions.values() for cue in each.finish()]:
            yield TextChunk(cues)

    def _closed_captions(self, track: object, packet: "av.Packet[Any]") -> list[Passage]:
        """A video track's own captions are numbered after the subtitle tracks."""
        source = self._source.main
        if not (source.captions_in_video and isinstance(track, Track) and track in source.tracks):
            return []
        if track not in self.captions:
            self.captions[track] = ClosedCaptionDecoder(len(source.captions) + track.number, track)
        return list(cast(ClosedCaptionDecoder, self.captions[track]).add(packet))

    def _is_decoded(self, track: Track) -> bool:
        """With no need of pictures, a track is decoded only until its size is known."""
        return self._needs.pictures or not track.size

    def _require_duration(self, track: Track | SoundTrack | CaptionTrack) -> None:
        if isinstance(track, CaptionTrack):
            alone = not self._source.all_tracks
            require_duration(track.end if alone else 0, self._settings)
        elif track.clock.packets:
            stored = track.clock.end - track.clock.start
            require_duration(max(stored, playback_end(track)), self._settings)
