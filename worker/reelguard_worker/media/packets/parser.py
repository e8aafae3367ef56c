"""Turns a track's packets into coded frames, with their times and what their framing shows."""

import math
from bisect import bisect_right, insort
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import av

from reelguard_worker.media.packets.bitstream import RESTARTABLE_CODECS, Bitstream
from reelguard_worker.media.packets.references.anchors import HEADERS, ReferenceTracker
from reelguard_worker.media.packets.sizes import PacketSizes
from reelguard_worker.media.packets.track import CodedFrame, Track

# No codec decodes a frame further than this from the frame that follows it on screen.
MAX_REORDERING = 48
# FFmpeg may report the loss of a recording's last bytes on any of this many last packets.
END_PACKETS = 3
CORRUPT = "the container marks a packet as corrupt"


class PacketParser:
    def __init__(self, track: Track) -> None:
        self._track, context = track, track.context
        assert context
        self._context = context
        self._bitstream = Bitstream(track.codec) if track.codec in RESTARTABLE_CODECS else None
        self._sizes = PacketSizes(context.width * context.height)
        skippable = track.codec in HEADERS and context.has_b_frames
        self._references = ReferenceTracker(track.codec) if skippable else None
        self._configure(context.extradata or b"")
        self._depth = MAX_REORDERING if context.codec.reorder else END_PACKETS
        self._waiting: deque[CodedFrame] = deque()
        self._starts: list[float] = []
        self._latest = -math.inf

    def add(self, packet: "av.Packet[Any]") -> Iterator[CodedFrame]:
        clock = self._track.clock
        start, end = clock.read(packet)
        if clock.restarted:
            self._mark_end()
        frame = CodedFrame(packet, clock.packets, start, end, lead=start - self._latest)
        self._latest = max(self._latest, start)
        self._inspect(frame)
        if clock.restarted or packet.is_keyframe:
            # Packet counters also jump where recordings are joined, so let the decoder decide.
            for before in islice(reversed(self._waiting), END_PACKETS):
                if before.fault == CORRUPT:
                    before.fault, before.suspect = None, True
        # A decoded frame keeps its packet's pts, so the serial number identifies the coded frame.
        packet.pts = packet.dts = frame.serial
        self._waiting.append(frame)
        insort(self._starts, start)
        if len(self._waiting) > self._depth:
            yield self._release()

    def finish(self) -> Iterator[CodedFrame]:
        self._mark_end()
        while self._waiting:
            yield self._release()

    def _inspect(self, frame: CodedFrame) -> None:
        packet, track = frame.packet, self._track
        frame.random_access = frame.large = track.restartable
        if packet.is_corrupt:
            frame.fault = CORRUPT
        if packet.has_sidedata("palette"):
            frame.headers = bytes(packet.get_sidedata("palette"))
        if self._bitstream is None:
            return
        if packet.has_sidedata("new_extradata"):
            frame.headers = bytes(packet.get_sidedata("new_extradata"))
            self._configure(frame.headers)
        framing = self._bitstream.inspect(bytes(packet), packet.is_keyframe)
        untimed = track.clock.guessed and self._context.has_b_frames
        # Without times, an open GOP's leading frames can't be told from the rest.
        frame.random_access = framing.random_access and not (framing.open_gop and untimed)
        frame.suspect = framing.suspect or untimed
        frame.headers += framing.headers
        if framing.broken:
            frame.fault = "part of a packet is overwritten with zeros"
        self._sizes.mark(frame, framing.size)
        if self._references:
            self._references.configure(framing.parameters)
            if frame.anchor or frame.random_access:
                frame.anchors_only = self._references.add(framing.units, frame.random_access)

    def _configure(self, extradata: bytes) -> None:
        if self._bitstream:
            self._bitstream.configure(extradata)
            if self._references:
                self._references.configure(self._bitstream.parameters(extradata))

    def _mark_end(self) -> None:
        for frame in islice(reversed(self._waiting), END_PACKETS):
            frame.near_end = True

    def _release(self) -> CodedFrame:
        frame = self._waiting.popleft()
        # A frame stays on screen until the next one, whatever its packet claims.
        following = bisect_right(self._starts, frame.start)
        if following < len(self._starts):
            frame.end = self._starts[following]
        del self._starts[: -3 * self._depth]
        return frame
