"""What both codecs' headers come down to."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Slice:
    number: int
    """H.264's frame number, or HEVC's picture order count."""
    wrap: int
    back: tuple[int, ...]
    """How many numbers before it each of its references is."""


def counted_units(record: bytes, at: int, count: int) -> Iterator[tuple[bytes, int]]:
    """Units that each follow their length, and where each ends."""
    for _ in range(count):
        start = at + 2
        if start >= len(record):
            return
        at = start + int.from_bytes(record[at:start])
        yield record[start:at], at
