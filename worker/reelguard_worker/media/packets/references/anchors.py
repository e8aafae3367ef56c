"""Which anchors can be decoded exactly with every B-frame left out."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from reelguard_worker.media.packets.references.bits import UnusualError
from reelguard_worker.media.packets.references.h264 import H264Headers
from reelguard_worker.media.packets.references.hevc import HevcHeaders
from reelguard_worker.media.packets.references.slices import Slice

HEADERS: dict[str, type[H264Headers | HevcHeaders]] = {"h264": H264Headers, "hevc": HevcHeaders}


class Anchors:
    """Is given each anchor in decoding order, and every parameter set."""

    def __init__(self, codec: str) -> None:
        self._headers = HEADERS[codec]()
        self._numbers: deque[int] = deque(maxlen=16)
        """Of this GOP's anchors, not wrapped. Empty once one of them has needed a B-frame."""

    def configure(self, units: Iterable[bytes]) -> None:
        for unit in filter(None, units):
            with suppress(UnusualError):
                self._headers.read(unit)

    def needs_only_anchors(self, units: Iterable[bytes], entry: bool) -> bool:
        if entry:
            self._numbers.clear()
        elif not self._numbers:
            return False
        with suppress(UnusualError):
            slices = [found for unit in units if (found := self._headers.read(unit))]
            if slices and self._follows(slices):
                return True
        self._numbers.clear()
        return False

    def _follows(self, slices: list[Slice]) -> bool:
        first, numbers = slices[0], self._numbers
        number = (
            numbers[-1] + (first.number - numbers[-1]) % first.wrap if numbers else first.number
        )
        known = all(
            part.number == first.number and number - back in numbers
            for part in slices
            for back in part.back
        )
        numbers.append(number)
        return known
