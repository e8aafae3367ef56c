"""Tracks, and the coded frames and GOPs that a video track is read in."""

from dataclasses import dataclass, field
from typing import Any, Literal

import av
from av.audio.codeccontext import AudioCodecContext
from av.subtitles.codeccontext import SubtitleCodecContext
from av.video.codeccontext import VideoCodecContext

from reelguard_worker.media.packets.bitstream import RESTARTABLE_CODECS
from reelguard_worker.media.packets.clock import Clock
from reelguard_worker.media.packets.edits import EditList


@dataclass(eq=False)
class Track:
    number: int
    codec: str
    context: VideoCodecContext | None
    """The container's own decoder, or None if there is none for this codec."""
    clock: Clock
    edits: EditList = field(default_factory=EditList)
    pixel_aspect: float | None = None
    """Set only where the container overrides the codec's."""
    cover: bool = False
    size: tuple[int, int] | None = None
    """As displayed. None until a frame has been decoded."""

    @property
    def restartable(self) -> bool:
        """Whether its GOPs can be decoded apart from each other."""
        intra_only = self.context is not None and self.context.codec.intra_only
        return intra_only or self.codec in RESTARTABLE_CODECS


@dataclass(eq=False, slots=True)
class CodedFrame:
    """A packet, and the stored times during which its frame is on screen."""

    packet: "av.Packet[Any]"
    serial: int
    start: float
    end: float
    random_access: bool = False
    lead: float = 0
    """Seconds after the latest start so far: for a P-frame, the distance to its reference."""
    headers: bytes = b""
    suspect: bool = False
    """Its time is a guess, or its framing is odd, so its GOP must be decoded in full."""
    fault: str | None = None
    near_end: bool = False
    """It is among the last few of a recording, which are often damaged when the recorder stops."""
    large: bool = False
    """Its packet is large enough to hold a whole new picture."""
    anchors_only: bool = False
    """It is an anchor whose slice headers show that it references no B-frame."""

    @property
    def anchor(self) -> bool:
        """An I- or P-frame, which later frames need."""
        return self.lead > 0


def estimate_sampled(frames: list[CodedFrame], every_frame: bool) -> int:
    seconds = int(frames[-1].start - frames[0].start) + 1
    return len(frames) if every_frame else min(len(frames), seconds)


@dataclass(eq=False)
class Gop:
    frames: list[CodedFrame]
    """In decoding order. An open GOP has the next keyframe and its leading frames too."""
    start: float
    end: float
    header_frames: tuple[CodedFrame, ...]
    """Earlier packets with headers that a fresh decoder needs."""
    continues: bool = False
    """It needs the decoder that read the piece before it."""
    continued: bool = False
    last: bool = False

    @property
    def chained(self) -> bool:
        return self.continues or self.continued

    @property
    def size(self) -> int:
        return sum(frame.packet.size for frame in self.frames)

    def owns(self, frame: CodedFrame) -> bool:
        return self.start <= frame.start < self.end


@dataclass(frozen=True)
class Loss:
    """A part that wasn't seen, in the track's stored time."""

    start: float
    end: float
    reason: Literal["truncated", "damaged", "missing", "undecodable"]
    detail: str
    forgivable: bool = False
    """It is at a recording's start or end and of known length, so it is ignored if it is short."""


@dataclass(eq=False)
class SoundTrack:
    number: int
    context: AudioCodecContext | None
    clock: Clock
    edits: EditList


@dataclass(eq=False)
class CaptionTrack:
    """It has no clock, since cues may overlap, start together or come out of order."""

    number: int
    codec: str
    context: SubtitleCodecContext | None
    time_base: float
    edits: EditList
    end: float = 0
    """When the latest cue that has been decoded ends, in stored time."""


def playback_end(track: Track | SoundTrack, until: float | None = None) -> float:
    """When playback last shows what has been read of this track, up to this stored time."""
    shown = track.edits.shown(track.clock.start, track.clock.end if until is None else until)
    return max((place.end for place in shown), default=0)
