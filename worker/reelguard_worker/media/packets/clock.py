"""Builds one increasing timeline for a track whose timestamps may be missing, stuck or reset."""

import math
from typing import Any

import av

MIN_HOLE = 1.05
# In a broadcast, a jump of this many seconds is a new clock and not a missing part.
MAX_JUMP = 3600


class Clock:
    def __init__(self, time_base: float, step: float, origin: float, may_jump: bool) -> None:
        """`step` is the default duration of a packet. `may_jump` is for MPEG-TS and -PS."""
        self._time_base, self._step, self._may_jump = time_base, step, may_jump
        self._offset = 0.0
        self._last_stamp: int | None = None
        self._last_decoded = -math.inf
        self.last_start = -math.inf
        """When the frame that is shown last begins."""
        self.current = origin
        """When the packet that was read last begins."""
        self.start = math.inf
        self.end = origin
        self.packets = 0
        self.holes: list[tuple[float, float]] = []
        """Where packets stop for a while: a held frame, or a missing part."""
        self.guessed = self.restarted = False
        """Whether the latest packet's time was guessed, and whether it reset the clock."""

    def read(self, packet: "av.Packet[Any]") -> tuple[float, float]:
        """Return the packet's start, and the end that it claims."""
        pts, dts = packet.pts, packet.dts
        stamp = pts if pts is not None else dts
        self.guessed, self.restarted = pts is None, False
        if stamp is None or stamp == self._last_stamp:
            start, self.guessed = self.end, True
        else:
            start = stamp * self._time_base + self._offset
            delay = (stamp - dts) * self._time_base if dts is not None else 0
            if self._jumped(start, start - delay, packet.is_keyframe and pts is not None):
                if start > self.end:
                    self.holes.append((self.end, self.end))
                self._offset += self.end - start
                start, self.restarted = self.end, True
            if dts is not None:
                self._last_decoded = start - delay
        self._last_stamp = stamp

        end = start + (max(0, packet.duration or 0) * self._time_base or self._step)
        if self.packets and start - self.end > MIN_HOLE:
            self.holes.append((self.end, start))
        elif self.holes and self.holes[-1][0] - MIN_HOLE < start < self.holes[-1][1]:
            self._fill(start, end)
        self.packets += 1
        self.start, self.end = min(self.start, start), max(self.end, end)
        self.last_start, self.current = max(self.last_start, start), start
        return start, end

    def _jumped(self, start: float, decoded: float, keyframe: bool) -> bool:
        # A keyframe is shown after everything that was decoded before it.
        if keyframe and start < self.last_start:
            return True
        leapt = self.packets > 0 and start - self.end > MAX_JUMP
        return self._may_jump and (leapt or decoded < self._last_decoded - 0.5)

    def _fill(self, start: float, end: float) -> None:
        """B-frames arrive after the frame that follows them, inside what looked like a hole."""
        first, last = self.holes.pop()
        parts = ((first, start), (max(first, end), last))
        self.holes += [(a, b) for a, b in parts if b - a > MIN_HOLE]
