"""The ways to read l33t, look-alikes, and spaced or stretched letters, in folded text."""

import re
from collections.abc import Container, Iterator
from itertools import chain, islice, product

# Abbreviations and formulas, such as p.m. and H0, would pass for anything shorter.
MIN_DISGUISED_LENGTH = 3
# Each 1 and each stretched letter doubles the ways to read a word.
MAX_SPELLINGS = 16

# It leaves the last letter, which may begin a word that is spaced in another way.
_SPACED = re.compile(r"(?<![\w'])[\w@$!]( {1,3}|\. ?|[-·,/])(?:[\w@$!]\1)*(?=[\w@$!](?!\w))")
_QUANTITY = re.compile(r"[$\d]*\d[$\d]*|\d\d+[a-z]{1,2}")
_STRETCHED_OR_SINGLE = re.compile(r"(([^1])\2\2+|.)")
_STANDS_FOR = str.maketrans("0345789@$!", "oeastbgasi")
# Cyrillic and Greek letters that look like Latin ones, at least as capitals.
_STANDS_FOR |= str.maketrans("авсенікјмпорѕтухαβειηκνορτυχ", "abcehikjmnopstyxabeinkvoptux")
_WORD = re.compile(r"[\w@$]+(?:![\w@$]+)*")


def undisguise(text: str, known: Container[str]) -> str:
    """The text, with each disguise of a known word replaced by that word."""

    def read(written: str) -> str | None:
        return next((word for word in (written, *spellings(written)) if word in known), None)

    plain, reached = "", 0
    for start, end, letters in spaced_words(text):
        # Evenly spaced letters don't show where one word ends and the next begins.
        halves = ([read(letters[:n]), read(letters[n:])] for n in range(3, len(letters) - 2))
        words = next(filter(all, chain([[read(letters)]], halves)), None)
        if words and start >= reached and len(letters) >= MIN_DISGUISED_LENGTH:
            plain, reached = plain + text[reached:start] + " ".join(filter(None, words)), end
    return _WORD.sub(lambda word: read(word[0]) or word[0], plain + text[reached:])


def spaced_words(text: str) -> Iterator[tuple[int, int, str]]:
    """Each row of single letters, also without an "a" or an "I" that may be a word of its own."""
    for row in _SPACED.finditer(text):
        start, end, step = row.start(), row.end() + 1, len(row[1]) + 1
        starts = (start, start + step) if text[start] in "ai" else (start,)
        ends = (end, end - step) if text[end - 1] in "ai!" else (end,)
        for first, last in product(starts, ends):
            letters = text[first:last:step]
            if 2 * sum(map(str.isdigit, letters)) < len(letters):
                yield first, last, letters


def spellings(written: str) -> Iterator[str]:
    """With digits, symbols and look-alikes read as letters, and stretched letters shortened."""
    if _QUANTITY.fullmatch(written):
        return
    # A word that is all Greek or all Cyrillic is no disguise.
    plain = written.translate(_STANDS_FOR) if re.search("[a-z@$]", written) else written
    choices = [
        (repeated, repeated * 2) if repeated else "il" if letter == "1" else letter
        for letter, repeated in _STRETCHED_OR_SINGLE.findall(plain)
    ]
    joined = map("".join, islice(product(*choices), MAX_SPELLINGS))
    yield from (spelling for spelling in joined if len(spelling) >= MIN_DISGUISED_LENGTH)
