"""The fields of an H.264 or HEVC header."""

# No header that is followed here is longer, and the slice's data comes after it.
HEADER_BYTES = 96
# Nor is any parameter set. Taking a field costs time in proportion to all that is left.
MAX_PARAMETER_BYTES = 4096


class UnusualError(Exception):
    """A form of header that isn't followed."""


class Bits:
    def __init__(self, escaped: bytes) -> None:
        data = escaped[:MAX_PARAMETER_BYTES].replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def take(self, count: int = 1) -> int:
        self._left -= count
        if self._left < 0:
            raise UnusualError
        taken = self._value >> self._left
        self._value -= taken << self._left
        return taken

    def number(self, most: int = 2**32) -> int:
        """An Exp-Golomb code."""
        value = self.take(2 * (self._left - self._value.bit_length()) + 1) - 1
        if value > most:
            raise UnusualError
        return value

    def skip_numbers(self, count: int) -> None:
        """Signed ones are as long as unsigned ones."""
        for _ in range(count):
            self.number()

    def expect(self, value: int) -> None:
        if self.take() != value:
            raise UnusualError
