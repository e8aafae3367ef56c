"""A list of words and phrases. It is checked, hashed and compiled only once, however long."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.resources import files
from typing import Annotated, Any, cast

from pydantic import (
    Field,
    SerializationInfo,
    ValidatorFunctionWrapHandler,
    WrapSerializer,
    WrapValidator,
)

from reelguard.evidence import Label
from reelguard.words.matching import Matcher, check_entry

MAX_ENTRIES, MAX_ENTRY_LENGTH = 200_000, 200
# The labels that stand for the lists in this folder.
BUILT_IN_LISTS = {"profanity": Label(languages=("en",))}
# As the context of a dump, it puts each list's digest in the list's place.
BY_DIGEST = {"by_digest": True}
# A # that begins a word is a hashtag, unless it begins a line of several words.
_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*|$)|^\s*#\S*\s+\S.*")
# Separators, columns, numbering, remarks and a closing stop, which would become part of a phrase.
_MORE_THAN_AN_ENTRY = re.compile(r"[,;\t\uff0c\u3001]|^\d+\. |^[•·] | # |^[^.]*[.:]$")


class WordList(tuple[str, ...]):
    @cached_property
    def digest(self) -> str:
        return hashlib.sha256("\n".join(self).encode()).hexdigest()

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self)

    def find(self, text: str, exceptions: tuple[str, ...]) -> Iterator[tuple[int, int]]:
        """The matches, without those that lie within a match of an exception."""
        excepted = cast(WordList, exceptions).matcher.find(text)
        first = last = -1
        for start, end in self.matcher.find(text):
            while last < end:
                first, last = next(excepted, (len(text), len(text)))
            if start < first:
                yield start, end


def entries_in(text: str) -> list[str]:
    """Of a text file: one on each line, but for blank lines and comments."""
    return [entry for line in text.splitlines() if (entry := _COMMENT.sub("", line).strip())]


@cache
def built_in_list(name: str) -> WordList:
    return WordList(entries_in(files(__package__).joinpath(f"{name}.txt").read_text("utf-8")))


def _checked(value: Any, handler: ValidatorFunctionWrapHandler) -> WordList:
    if isinstance(value, WordList):
        return value
    entries = [entry.strip() for entry in handler(value)]
    for entry in entries:
        check_entry(entry)
        if _MORE_THAN_AN_ENTRY.search(entry):
            raise ValueError(
                f"The entry {entry!r} has a separator, a closing stop, a number or a remark."
                " Give each word or phrase alone, as an entry of its own."
            )
    return WordList(" ".join(entry.split()) for entry in entries)


def _dumped(value: WordList, handler: Any, info: SerializationInfo) -> Any:
    return value.digest if info.context == BY_DIGEST else handler(value)


_Entry = Annotated[str, Field(max_length=MAX_ENTRY_LENGTH)]
Words = Annotated[
    tuple[_Entry, ...],
    Field(max_length=MAX_ENTRIES),
    WrapValidator(_checked),
    WrapSerializer(_dumped),
]
