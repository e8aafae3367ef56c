"""Finds the anchors that can be decoded exactly with every B-frame left out."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from reelguard_worker.media.packets.references.h264 import H264Headers
from reelguard_worker.media.packets.references.hevc import HevcHeaders
from reelguard_worker.media.packets.references.syntax import Slice, UnsupportedError

HEADERS: dict[str, type[H264Headers | HevcHeaders]] = {"h264": H264Headers, "hevc": HevcHeaders}


class ReferenceTracker:
    """Must be given every parameter set, and each anchor in decoding order."""

    def __init__(self, codec: str) -> None:
        self._headers = HEADERS[codec]()
        self._numbers: deque[int] = deque(maxlen=16)
        """The unwrapped numbers of this GOP's anchors. Emptied once one references a B-frame."""

    def configure(self, units: Iterable[bytes]) -> None:
        for unit in filter(None, units):
            with suppress(UnsupportedError):
                self._headers.read(unit)

    def add(self, units: Iterable[bytes], random_access: bool) -> bool:
        """Take the next anchor's slices, and return whether it references only anchors."""
        if random_access:
            self._numbers.clear()
        elif not self._numbers:
            return False
        with suppress(UnsupportedError):
            slices = [found for unit in units if (found := self._headers.read(unit))]
            if slices and self._follows(slices):
                return True
        self._numbers.clear()
        return False

    def _follows(self, slices: list[Slice]) -> bool:
        first, numbers = slices[0], self._numbers
        last = numbers[-1] if numbers else first.number
        number = last + (first.number - last) % first.wrap
        known = all(
            part.number == first.number and number - distance in numbers
            for part in slices
            for distance in part.distances
        )
        numbers.append(number)
        return known
