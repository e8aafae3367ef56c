"""Finds the signs in a container that part of it is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.container import InputContainer

from reelguard_worker.media.packets.clock import MAX_JUMP, MIN_HOLE, Clock
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.track import Loss, SoundTrack, Track
from reelguard_worker.media.sources.endings import (
    PacketRanges,
    ends_properly,
    is_complete,
    stated_mp3_frames,
    stated_size,
)
from reelguard_worker.media.sources.opening import (
    BROADCAST,
    LATE_TRACKS,
    claimed_seconds,
    listed_video_codecs,
)
from reelguard_worker.media.sources.ranges import size_of
from reelguard_worker.media.sources.structure.mp4 import Mp4Layout

# Their headers' durations are written once the whole file is, and nothing else shows a cut.
TIMED = ("avi", "flv", "asf", "mxf", "rm")
# Their headers count the samples of their sound.
COUNTED = ("flac", "aiff")
# Their recorders leave a jump in time for a pause, and lost bytes show in other ways.
PAUSABLE = ("mov", "matroska", "flv", "asf")
# How far ahead FFmpeg reads while it opens a file.
PROBED = 6.0
# Bytes that a fragmented MP4 may hold beside its packets.
SLACK = 1024
# What a writer that can't seek back leaves as the number of frames.
PLACEHOLDER = 2**30


@dataclass(frozen=True)
class DemuxerError:
    message: str
    time: float | None
    """How far the main track had been read. None while the file was being opened."""

    @property
    def is_cut(self) -> bool:
        return "prematurely" in self.message or "partial file" in self.message


@dataclass
class DamageCheck:
    file: BinaryIO
    format: str
    container: InputContainer
    layout: Mp4Layout
    tracks: Sequence[Track]
    sounds: Sequence[SoundTrack]
    errors: Sequence[DemuxerError]
    ranges: PacketRanges

    def in_track(self, track: Track, stream: av.VideoStream) -> Iterator[Loss]:
        clock = track.clock
        if track.cover:
            return
        indexed = self.format == "mov" and not self.layout.fragmented
        if indexed and clock.packets < stream.frames:
            promised = (stream.duration or 0) * float(stream.time_base or 0)
            detail = f"{stream.frames - clock.packets} of its {stream.frames} frames are not there"
            yield _cut(clock, promised + (clock.start if clock.packets else 0), detail)
        paused = bool(clock.holes) and self.format in PAUSABLE and self._has_all_its_bytes()
        for start, end in clock.holes:
            # A held frame leaves a hole too, but the sound plays on through it.
            cut_out = self._silent(track, start, end) if self.sounds else self.format in BROADCAST
            if (cut_out and not paused) or self.layout.skips_fragments:
                yield Loss(start, end, "missing", "the timestamps jump over it")

    def in_file(self, stream: av.VideoStream) -> Iterator[Loss]:
        """Losses that belong to no one track are put on the main one."""
        clock, ranges = self.tracks[0].clock, self.ranges
        read = max([t.clock.end for t in self.tracks] + [s.clock.end for s in self.sounds])
        claimed = self._claimed_end(stream)
        for error in self.errors:
            yield _locate(error, clock, claimed)
        if self.format in TIMED and claimed - read > 1 and not self.held_until:
            yield _cut(clock, claimed, "the file is shorter than its header says")
        elif ranges.last_is_short and self.format not in (*BROADCAST, "mov"):
            yield _cut(clock, claimed, "the file ends in the middle of a packet")
        elif not ends_properly(self.file, self.format, ranges):
            yield _cut(clock, 0, "the file ends abruptly, or goes on after what can be read")
        elif self.layout.fragmented and not self.layout.whole:
            yield _cut(clock, 0, "the file's fragments break off")
        elif self.layout.fragmented and (lost := self.layout.media_bytes - ranges.total) > SLACK:
            yield Loss(clock.end, clock.end, "damaged", f"no fragment lists {lost} of its bytes")

        if self.layout.movies > 1:
            yield Loss(clock.end, clock.end, "undecodable", "a second movie is joined to the file")
        late = self.format in LATE_TRACKS
        if late and len(listed_video_codecs(self.container)) > len(self.tracks):
            detail = "another video track begins partway through the file"
            yield Loss(clock.end, clock.end, "undecodable", detail)

    @property
    def cut_short(self) -> bool:
        """Whether a file with no video is truncated."""
        if self.errors or not self.layout.whole:
            return True
        clocks = [sound.clock for sound in self.sounds if sound.clock.packets]
        unread = claimed_seconds(self.container) - max((x.end for x in clocks), default=0)
        if self.format == "mp3" and (frames := stated_mp3_frames(self.file, self.ranges)):
            return sum(clock.packets for clock in clocks) < frames - 1
        return (
            (self.format in COUNTED and unread > 0.05)
            or (self.format in TIMED and unread > 1)
            or (self.ranges.last_is_short and self.format == "flv")
            or size_of(self.file) < (stated_size(self.file, self.format) or 0)
            or not ends_properly(self.file, self.format, self.ranges)
        )

    @property
    def held_until(self) -> float:
        """With no sound to fill it, only the header says how long the last slide is shown."""
        claimed = claimed_seconds(self.container)
        slides = self.format in ("asf", "flv") and not self.sounds and not self.errors
        held = slides and 1 < claimed - self.tracks[0].clock.end < MAX_JUMP
        return claimed if held and is_complete(self.file, self.format, self.ranges) else 0

    def _has_all_its_bytes(self) -> bool:
        size = size_of(self.file)
        gaps = self.ranges.gaps(size) if self.format in ("matroska", "flv") else []
        first = self.ranges.start
        skipped = any(first < start < end - SLACK and end < size for start, end in gaps)
        short = size < (stated_size(self.file, self.format) or 0)
        return not (self.errors or skipped or short)

    def _silent(self, track: Track, start: float, end: float) -> bool:
        start, end = _played(track.edits, start), _played(track.edits, end)
        return all(
            any(
                min(end, _played(sound.edits, b)) - max(start, _played(sound.edits, a))
                >= min(MIN_HOLE / 2, end - start - MIN_HOLE)
                for a, b in sound.clock.holes
            )
            for sound in self.sounds
        )

    def _claimed_end(self, stream: av.VideoStream) -> float:
        if self.format in ("avi", "ivf"):
            # FFmpeg scales an AVI's duration down to the bytes that are there.
            return stream.frames * float(stream.time_base or 0) * (stream.frames < PLACEHOLDER)
        if self.format in (*TIMED, "matroska"):
            return claimed_seconds(self.container)
        return 0


def _played(edits: EditList, time: float) -> float:
    return edits.place(time, time)[0].start


def _cut(clock: Clock, claimed_end: float, detail: str) -> Loss:
    known = claimed_end > 0 and claimed_end > clock.end - 1
    return Loss(clock.end, max(clock.end, claimed_end), "truncated", detail, forgivable=known)


def _locate(error: DemuxerError, clock: Clock, claimed_end: float) -> Loss:
    """The demuxer skips what it can't read, so the loss is the next hole, if there is one."""
    detail, time = f"the demuxer said: {error.message}", error.time
    if error.is_cut or time == clock.end:
        return _cut(clock, claimed_end, detail)
    time = clock.start if time is None else time
    near = (hole for hole in clock.holes if time - MIN_HOLE <= hole[0] <= time + PROBED)
    return Loss(*next(near, (time, time)), "damaged", detail)
