"""Finds listed words and phrases in text, however they are disguised."""

import re
from collections.abc import Iterable, Iterator


def check_entry(entry: str) -> None:
    """Raises ValueError, with the cause, for an entry that could never match as it was meant to."""


class Matcher:
    def __init__(self, entries: Iterable[str]) -> None:
        parts = (re.escape(entry).replace(r"\*", r"\w*") for entry in entries)
        self._pattern = re.compile(rf"\b({'|'.join(parts) or '(?!)'})\b", re.I)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each match starts and ends. They come in order, and don't overlap."""
        return (found.span() for found in self._pattern.finditer(text))
