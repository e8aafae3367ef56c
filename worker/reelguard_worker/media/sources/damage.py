"""Every sign that a container gives of a part that is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.container import InputContainer

from reelguard_worker.media.packets.clock import HOLE, LEAP, Clock
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.track import Loss, SoundTrack, Track
from reelguard_worker.media.sources.endings import Extent, ends_properly, is_complete, stated_size
from reelguard_worker.media.sources.opening import listed_video_codecs
from reelguard_worker.media.sources.structure.mp4 import Layout
from reelguard_worker.media.sources.structure.ranges import size_of

# Streams with no index or end, that recorders cut and join anywhere.
BROADCAST = ("mpegts", "mpeg")
# Their headers' durations are written once the whole file is, and nothing else shows a cut.
TIMED = ("avi", "flv", "asf", "mxf", "rm")
# Their recorders leave a jump in time for a pause, and lost bytes show in other ways.
PAUSABLE = ("mov", "matroska", "flv", "asf")
# How far ahead FFmpeg reads while it opens a file.
PROBED = 6.0
# Bytes that a fragmented MP4 may hold beside its packets.
SLACK = 1024
# What a writer that can't seek back leaves as the number of frames.
PLACEHOLDER = 2**30


@dataclass(frozen=True)
class DemuxerMessage:
    message: str
    time: float | None
    """How far the main track had been read. None while the file was being opened."""

    @property
    def is_cut(self) -> bool:
        return "prematurely" in self.message or "partial file" in self.message


@dataclass
class DamageCheck:
    file: BinaryIO
    container: InputContainer
    layout: Layout
    tracks: Sequence[Track]
    sounds: Sequence[SoundTrack]
    complaints: Sequence[DemuxerMessage]
    extent: Extent

    @property
    def _format(self) -> str:
        return self.container.format.name.split(",")[0]

    def in_track(self, track: Track, stream: av.VideoStream) -> Iterator[Loss]:
        clock = track.clock
        if track.cover:
            return
        indexed = self._format == "mov" and not self.layout.fragmented
        if indexed and clock.packets < stream.frames:
            promised = (stream.duration or 0) * float(stream.time_base or 0)
            detail = f"{stream.frames - clock.packets} of its {stream.frames} frames are not there"
            yield _cut(clock, promised + (clock.start if clock.packets else 0), detail)
        paused = bool(clock.holes) and self._format in PAUSABLE and self._has_all_its_bytes()
        for start, end in clock.holes:
            # A held frame leaves a hole too, but the sound plays on through it.
            cut_out = self._silent(track, start, end) if self.sounds else self._format in BROADCAST
            if (cut_out and not paused) or self.layout.skips_fragments:
                yield Loss(start, end, "missing", "the timestamps jump over it")

    def in_file(self, stream: av.VideoStream) -> Iterator[Loss]:
        """Losses that belong to no one track are put on the main one."""
        clock, extent = self.tracks[0].clock, self.extent
        read = max([t.clock.end for t in self.tracks] + [s.clock.end for s in self.sounds])
        claimed = self._claimed_end(stream)
        for complaint in self.complaints:
            yield _locate(complaint, clock, claimed)
        if self._format in TIMED and claimed - read > 1 and not self.held_until:
            yield _cut(clock, claimed, "the file is shorter than its header says")
        elif extent.last_is_short and self._format not in (*BROADCAST, "mov"):
            yield _cut(clock, claimed, "the file ends in the middle of a packet")
        elif not ends_properly(self.file, self._format, extent):
            yield _cut(clock, 0, "the file ends abruptly, or goes on after what can be read")
        elif self.layout.fragmented and not self.layout.whole:
            yield _cut(clock, 0, "the file's fragments break off")
        elif self.layout.fragmented and (lost := self.layout.media_bytes - extent.total) > SLACK:
            yield Loss(clock.end, clock.end, "damaged", f"no fragment lists {lost} of its bytes")

        if self.layout.movies > 1:
            yield Loss(clock.end, clock.end, "undecodable", "a second movie is joined to the file")
        late = self._format in (*BROADCAST, "flv", "ogg")
        if late and len(listed_video_codecs(self.container)) > len(self.tracks):
            detail = "another video track begins partway through the file"
            yield Loss(clock.end, clock.end, "undecodable", detail)

    @property
    def held_until(self) -> float:
        """With no sound to fill it, only the header says how long the last slide is shown."""
        claimed = (self.container.duration or 0) / av.time_base
        slides = self._format in ("asf", "flv") and not self.sounds and not self.complaints
        held = slides and 1 < claimed - self.tracks[0].clock.end < LEAP
        return claimed if held and is_complete(self.file, self._format, self.extent) else 0

    def _has_all_its_bytes(self) -> bool:
        size = size_of(self.file)
        gaps = self.extent.gaps(size) if self._format in ("matroska", "flv") else []
        first = self.extent.start
        skipped = any(first < start < end - SLACK and end < size for start, end in gaps)
        short = size < (stated_size(self.file, self._format) or 0)
        return not (self.complaints or skipped or short)

    def _silent(self, track: Track, start: float, end: float) -> bool:
        start, end = _played(track.edits, start), _played(track.edits, end)
        return all(
            any(
                min(end, _played(sound.edits, b)) - max(start, _played(sound.edits, a))
                >= min(HOLE / 2, end - start - HOLE)
                for a, b in sound.clock.holes
            )
            for sound in self.sounds
        )

    def _claimed_end(self, stream: av.VideoStream) -> float:
        if self._format in ("avi", "ivf"):
            # FFmpeg scales an AVI's duration down to the bytes that are there.
            return stream.frames * float(stream.time_base or 0) * (stream.frames < PLACEHOLDER)
        if self._format in (*TIMED, "matroska"):
            return (self.container.duration or 0) / av.time_base
        return 0


def _played(edits: EditList, time: float) -> float:
    return edits.place(time, time)[0].start


def _cut(clock: Clock, claimed_end: float, detail: str) -> Loss:
    known = claimed_end > 0 and claimed_end > clock.end - 1
    return Loss(clock.end, max(clock.end, claimed_end), "truncated", detail, ragged=known)


def _locate(complaint: DemuxerMessage, clock: Clock, claimed_end: float) -> Loss:
    """The demuxer skips what it can't read, so the loss is the next hole, if there is one."""
    detail, time = f"the demuxer said: {complaint.message}", complaint.time
    if complaint.is_cut or time == clock.end:
        return _cut(clock, claimed_end, detail)
    time = clock.start if time is None else time
    near = (hole for hole in clock.holes if time - HOLE <= hole[0] <= time + PROBED)
    return Loss(*next(near, (time, time)), "damaged", detail)
