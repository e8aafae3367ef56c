"""A list of words and phrases. It is checked, hashed and compiled only once, however long."""

import hashlib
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
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]


@cache
def built_in_list(name: str) -> WordList:
    return WordList(entries_in(files(__package__).joinpath(f"{name}.txt").read_text("utf-8")))


def _checked(value: Any, handler: ValidatorFunctionWrapHandler) -> WordList:
    if isinstance(value, WordList):
        return value
    entries = WordList(" ".join(entry.split()) for entry in handler(value))
    for entry in entries:
        check_entry(entry)
    return entries


def _dumped(value: WordList, handler: Any, info: SerializationInfo) -> Any:
    return value.digest if info.context == BY_DIGEST else handler(value)


_Entry = Annotated[str, Field(max_length=MAX_ENTRY_LENGTH, pattern=r"^[^\x00]*$")]
Words = Annotated[
    tuple[_Entry, ...],
    Field(max_length=MAX_ENTRIES),
    WrapValidator(_checked),
    WrapSerializer(_dumped),
]
