"""What the H.264 and HEVC parsers share: a bit reader, and a slice's references."""

from collections.abc import Iterator
from dataclasses import dataclass

# No supported slice header is longer than this.
HEADER_BYTES = 96
# Nor is any supported parameter set. Each read takes time in proportion to the bytes left.
MAX_PARAMETER_BYTES = 4096


class UnsupportedHeaderError(Exception):
    """The header uses a feature that this parser doesn't support."""


class BitReader:
    def __init__(self, escaped: bytes) -> None:
        data = escaped[:MAX_PARAMETER_BYTES].replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def read(self, count: int = 1) -> int:
        self._left -= count
        if self._left < 0:
            raise UnsupportedHeaderError
        taken = self._value >> self._left
        self._value -= taken << self._left
        return taken

    def read_ue(self, limit: int = 2**32) -> int:
        """Read an unsigned Exp-Golomb code, ue(v)."""
        value = self.read(2 * (self._left - self._value.bit_length()) + 1) - 1
        if value > limit:
            raise UnsupportedHeaderError
        return value

    def skip_ue(self, count: int) -> None:
        """Skip Exp-Golomb codes. A signed one, se(v), has the same length as an unsigned one."""
        for _ in range(count):
            self.read_ue()

    def expect(self, value: int) -> None:
        if self.read() != value:
            raise UnsupportedHeaderError


@dataclass(frozen=True, slots=True)
class Slice:
    number: int
    """H.264's frame number, or HEVC's picture order count."""
    wrap: int
    distances: tuple[int, ...]
    """For each reference, this slice's number minus the reference's."""


def counted_units(record: bytes, at: int, count: int) -> Iterator[tuple[bytes, int]]:
    """Yield NAL units that are each preceded by a 16-bit length, and where each ends."""
    for _ in range(count):
        start = at + 2
        if start >= len(record):
            return
        at = start + int.from_bytes(record[at:start])
        yield record[start:at], at
