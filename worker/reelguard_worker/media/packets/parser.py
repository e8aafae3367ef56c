"""Turns a track's packets into samples: when each is on screen, and what its framing says."""

import math
from bisect import bisect_right, insort
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import av

from reelguard_worker.media.packets.bitstream import RESTARTABLE_CODECS, Bitstream
from reelguard_worker.media.packets.references.anchors import HEADERS, Anchors
from reelguard_worker.media.packets.sizes import Sizes
from reelguard_worker.media.packets.track import CodedFrame, Track

# No codec decodes a frame further than this from the frame that follows it on screen.
REORDERING = 48
# A parser may pin the loss of a recording's last bytes on any of its last few packets.
EDGE = 3
CORRUPT = "the container marks a packet as corrupt"


class PacketParser:
    def __init__(self, track: Track) -> None:
        self._track = track
        context = track.context
        self._bitstream = None
        if context and track.codec in RESTARTABLE_CODECS:
            self._bitstream = Bitstream(track.codec)
        self._sizes = Sizes(context.width * context.height if context else 0)
        self._anchors = None
        if context and track.codec in HEADERS and context.has_b_frames:
            self._anchors = Anchors(track.codec)
        self._configure(context.extradata or b"" if context else b"")
        self._depth = REORDERING if context and context.codec.reorder else EDGE
        self._waiting: deque[CodedFrame] = deque()
        self._starts: list[float] = []
        self._latest = -math.inf

    def add(self, packet: "av.Packet[Any]") -> Iterator[CodedFrame]:
        clock = self._track.clock
        start, end = clock.read(packet)
        if clock.restarted:
            self._mark_edge()
        sample = CodedFrame(packet, clock.packets, start, end, lead=start - self._latest)
        self._latest = max(self._latest, start)
        self._inspect(sample)
        if clock.restarted or packet.is_keyframe:
            # Where segments are joined the packet counters jump too, so ask the decoder instead.
            for before in islice(reversed(self._waiting), EDGE):
                if before.fault == CORRUPT:
                    before.fault, before.doubtful = None, True
        # A frame carries its packet's pts out of the decoder, which leads back to the sample.
        packet.pts = packet.dts = sample.serial
        self._waiting.append(sample)
        insort(self._starts, start)
        if len(self._waiting) > self._depth:
            yield self._release()

    def finish(self) -> Iterator[CodedFrame]:
        self._mark_edge()
        while self._waiting:
            yield self._release()

    def _inspect(self, sample: CodedFrame) -> None:
        packet, track = sample.packet, self._track
        sample.entry = sample.large = track.restartable
        if packet.is_corrupt:
            sample.fault = CORRUPT
        if packet.has_sidedata("palette"):
            sample.headers = bytes(packet.get_sidedata("palette"))
        if self._bitstream is None:
            return
        if packet.has_sidedata("new_extradata"):
            sample.headers = bytes(packet.get_sidedata("new_extradata"))
            self._configure(sample.headers)
        framing = self._bitstream.inspect(bytes(packet), packet.is_keyframe)
        reordered = track.context is not None and track.context.has_b_frames
        untimed = track.clock.guessed and reordered
        # Without times, an open GOP's leading frames can't be told from the rest.
        sample.entry = framing.entry and not (framing.open_gop and untimed)
        sample.doubtful = framing.suspect or untimed
        sample.headers += framing.headers
        if framing.broken:
            sample.fault = "part of a packet is overwritten with zeros"
        self._sizes.mark(sample, framing.size)
        if self._anchors:
            self._anchors.configure(framing.parameters)
            if sample.anchor or sample.entry:
                sample.lean = self._anchors.needs_only_anchors(framing.units, sample.entry)

    def _configure(self, extradata: bytes) -> None:
        if self._bitstream:
            self._bitstream.configure(extradata)
            if self._anchors:
                self._anchors.configure(self._bitstream.parameters(extradata))

    def _mark_edge(self) -> None:
        for sample in islice(reversed(self._waiting), EDGE):
            sample.edge = True

    def _release(self) -> CodedFrame:
        sample = self._waiting.popleft()
        # A frame stays on screen until the next one, whatever its packet claims.
        following = bisect_right(self._starts, sample.start)
        if following < len(self._starts):
            sample.end = self._starts[following]
        del self._starts[: -3 * self._depth]
        return sample
