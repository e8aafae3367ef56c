"""Searches the parts that a file leaves over for pictures, and weighs what remains."""

import zlib
from typing import BinaryIO

from reelguard_worker.media.sources.formats import MAX_SIGNATURE, SIGNATURE, is_chance_match
from reelguard_worker.media.sources.structure.ranges import BLOCK, read_at, size_of, window

# What one file may cost. Padding is not counted.
MAX_SEARCHED_BYTES = 64 * 2**20
MAX_MATCHES = 96
_PRINTABLE = bytes([*b"\t\n\r", *range(32, 256)])


class SearchLimitError(Exception):
    """The file has more to search than any ordinary one."""


class Search:
    def __init__(self) -> None:
        self._bytes, self._matches = MAX_SEARCHED_BYTES, MAX_MATCHES

    def next_file(self, part: BinaryIO, start: int) -> tuple[int | None, int]:
        """Where the next embedded file starts, and the weight of the bytes before it."""
        weight = 0
        for position in range(start, size_of(part), BLOCK):
            block = read_at(part, position, BLOCK + MAX_SIGNATURE)
            if block == block[:1] * len(block):
                continue
            for found in SIGNATURE.finditer(block):
                at = position + found.start()
                if found.start() < BLOCK and self._starts_file(part, at):
                    return at, weight + self._weigh(block[: found.start()])
            weight += self._weigh(block[:BLOCK])
        return None, weight

    def _starts_file(self, part: BinaryIO, at: int) -> bool:
        self._matches -= 1
        if self._matches < 0:
            raise SearchLimitError
        return not is_chance_match(window(part, at))

    def _weigh(self, data: bytes) -> int:
        """The bytes that could hold a picture: none in text, and otherwise the compressed size."""
        self._bytes -= len(data)
        if self._bytes < 0:
            raise SearchLimitError
        # Base64 is printable too, but has no words.
        if len(data.translate(None, _PRINTABLE)) < len(data) / 100 < data.count(b" "):
            return 0
        return len(zlib.compress(data, 1))
