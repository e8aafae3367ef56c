"""Takes case, accents and styling out of text, and finds the way back to the original."""

import re
from array import array
from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate
from unicodedata import category, name, normalize

# In the scripts of South and South-East Asia, and in kana, a mark makes another word.
MARKS = "".join(x for x in map(chr, range(0x900, 0x1AB0)) if category(x)[0] == "M") + "\u3099\u309a"
# Apostrophes, the underscore, and the stroke that stretches an Arabic word.
_REPLACED = dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'") | {"_": "-", "\u0640": ""}
# Hangul's fillers and the empty Braille cell look like spaces.
_REPLACED |= dict.fromkeys("\u3164\uffa0\u2800", " ")
# For letters that Unicode doesn't decompose, such as ø, the dotless i and small capitals.
_LATIN = re.compile(r"LATIN (?:\w+ )?LETTER (?:SMALL CAPITAL |DOTLESS )?([A-Z])(?: WITH .*)?$")


def fold(text: str) -> str:
    if text.isascii():
        return text.lower().replace("_", "-").replace("`", "'")
    return "".join(map(_fold_character, text))


class Offsets:
    def __init__(self, text: str) -> None:
        self._text = text

    def original(self, start: int, end: int) -> tuple[int, int]:
        """The span that was folded into this one, with any accents on its last letter."""
        if self._text.isascii():
            return start, end
        last = max(bisect_left(self._ends, end) + 1, bisect_right(self._ends, end))
        return bisect_right(self._ends, start), last

    @cached_property
    def _ends(self) -> "array[int]":
        return array("L", accumulate(map(len, map(_fold_character, self._text))))


@lru_cache(1 << 14)
def _fold_character(character: str) -> str:
    if character in _REPLACED:
        return _REPLACED[character]
    parts = normalize("NFKD", normalize("NFKD", character).casefold())
    folded = "".join(map(_fold_part, parts))
    # A footnote's number, or ™, is not part of the word before it.
    is_sign = category(character) in ("No", "So") and parts != character
    return f" {folded} " if is_sign and not (len(folded) == 1 and folded.isalpha()) else folded


def _fold_part(part: str) -> str:
    if category(part) in ("Mn", "Cf") and part not in MARKS:
        return ""
    if latin := _LATIN.search(name(part, "")):
        return latin[1].lower()
    return "-" if category(part) == "Pd" else _REPLACED.get(part, part)
