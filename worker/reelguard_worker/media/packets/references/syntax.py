"""What the H.264 and HEVC parsers share: a bit reader, and a slice's references."""

from dataclasses import dataclass

# No supported slice header is longer than this.
HEADER_BYTES = 96
# Nor is any supported parameter set. Each read takes time in proportion to the bytes left.
MAX_PARAMETER_BYTES = 4096


class UnsupportedError(Exception):
    """The header uses a feature that this parser doesn't support."""


class BitReader:
    def __init__(self, escaped: bytes) -> None:
        data = escaped[:MAX_PARAMETER_BYTES].replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def read(self, count: int = 1) -> int:
        self._left -= count
        if self._left < 0:
            raise UnsupportedError
        taken = self._value >> self._left
        self._value -= taken << self._left
        return taken

    def read_ue(self, limit: int = 2**32) -> int:
        """Read an unsigned Exp-Golomb code, ue(v)."""
        value = self.read(2 * (self._left - self._value.bit_length()) + 1) - 1
        if value > limit:
            raise UnsupportedError
        return value

    def skip_ue(self, count: int) -> None:
        """Skip Exp-Golomb codes. A signed one, se(v), has the same length as an unsigned one."""
        for _ in range(count):
            self.read_ue()

    def expect(self, value: int) -> None:
        if self.read() != value:
            raise UnsupportedError


@dataclass(frozen=True, slots=True)
class Slice:
    number: int
    """H.264's frame number, or HEVC's picture order count."""
    wrap: int
    distances: tuple[int, ...]
    """For each reference, this slice's number minus the reference's."""
