"""Finds listed words and phrases in text, also where they are disguised.

Each word of the text is looked up in sets, in each way that it can be read, so the length of the
list makes no difference. Words that were found next to each other are then joined into phrases.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from unicodedata import category

from reelguard.words.disguises import MIN_DISGUISED_LENGTH, spaced_words, spellings
from reelguard.words.folding import MARKS, Offsets, fold

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han have no spaces, so each letter counts as a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U000323af"
_BETWEEN = r'\s,\-"“”'
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
_TOKEN = re.compile(
    rf"[^\W{_UNSPACED}]++(?:[{MARKS}]++[^\W{_UNSPACED}]*+)*+(?:'t\b)?"
    rf"|\w[{MARKS}]*+|{_FLAG}|[^{_BETWEEN}]"
)
_GAP = re.compile(f"[{_BETWEEN}]*")
# With full stops, emphasis and emoji too.
_WIDE_GAP = re.compile(f"[{_BETWEEN}.*~\u2600-\u27bf\U0001f300-\U0001faff]*")
_SENTENCE_END = re.compile(r"[.!?\n]|$")
_ENDS_UNSPACED = re.compile(f"[{_UNSPACED}]$")
_SUM = re.compile(r"(?<=\+)\w")

_WITH_SYMBOLS = re.compile(r"(?<![\w@$])\w*+(?:[@$]|!(?=[\w@$]))(?:[\w@$]|!(?=[\w@$]))*+")
_MASKED = re.compile(r"(?<![\w*])(?=[a-z*]{4})([a-z]{1,3})(\*{1,4}+)([a-z]*+)(?![\w*])")
_SPLIT_SELF = re.compile(r"\b(your|ur|my|him|her|them)\s+(self|selves)\b(?!-)")
_REGULAR_EXPRESSION = re.compile(r"[\\\[\]{}()|^?]|\.[*+]|\w\+\w|\w\$$|^/.*/$")


def check_entry(entry: str) -> None:
    """Raises ValueError, with the cause, for an entry that could never match as it was meant to."""
    if (text := fold(entry).strip()).isalnum() and "\0" not in entry:
        return
    if not any(letter.isalnum() or category(letter) == "So" for letter in text):
        cause = "has no letter, digit or emoji"
    elif "\0" in entry:
        cause = "has a null character. Save the list as UTF-8"
    elif _REGULAR_EXPRESSION.search(text):
        cause = "looks like a regular expression. List each word or phrase in plain letters"
    elif "*" in text and not re.fullmatch(rf"[^*]*[\w{MARKS}]\*", text):
        cause = "has a misplaced *. It can only follow the last letter, for any ending"
    elif _GAP.fullmatch(text[0]) or _GAP.fullmatch(text[-1]):
        cause = "starts or ends with a comma, hyphen, underscore or quotation mark. Leave that out"
    else:
        return
    raise ValueError(f"The entry {entry!r} {cause}.")


class Matcher:
    def __init__(self, entries: Iterable[str]) -> None:
        self._entries: set[str] = set()
        self._words: set[str] = set()
        self._beginnings: set[str] = set()
        for entry in entries:
            self._add(fold(entry).strip())
        self._stem_lengths = {len(word) - 1 for word in self._words if word[-1] == "*"}
        self._by_mask: dict[tuple[int, int], dict[str, list[str]]] = {}

    def _add(self, entry: str) -> None:
        phrase, end, stem = "", 0, entry.removesuffix("*")
        for token in _TOKEN.finditer(stem):
            if phrase:
                self._beginnings.add(phrase)
                phrase = _continued(phrase, entry[end : token.start()])
            word, end = token[0], token.end()
            if end == len(stem) < len(entry) and not _ENDS_UNSPACED.search(word):
                word += "*"
            self._words.add(word)
            phrase += word
        self._entries.add(phrase)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each match starts and ends. They come in order, and don't overlap."""
        folded, offsets, reached = fold(text), Offsets(text), 0
        words: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for start, end, listed in self._listed_words(folded) if self._words else ():
            words[start] += ((end, word) for word in listed)
        for start in sorted(words):
            if end := max(self._ends(folded, words, start), default=0):
                first, last = offsets.original(start, end)
                if first >= reached:
                    yield first, (reached := last)

    def _ends(self, text: str, words: dict[int, list[tuple[int, str]]], at: int) -> Iterator[int]:
        """Of the entries that start here. A full stop may be in one only if a sentence ends it."""
        phrases = {(end, word, False) for end, word in words[at]}
        while phrases:
            end, phrase, stopped = phrases.pop()
            whole = _SENTENCE_END.match(text, end) if stopped else not _SUM.match(text, end)
            if whole and phrase in self._entries:
                yield end
            if phrase in self._beginnings:
                for gap in filter(None, (_GAP.match(text, end), _WIDE_GAP.match(text, end))):
                    for after, word in words.get(gap.end(), ()):
                        longer = _continued(phrase, gap[0]) + word
                        phrases.add((after, longer, stopped or "." in gap[0]))

    def _listed_words(self, text: str) -> Iterator[tuple[int, int, set[str]]]:
        """Each span that can be read as words of the list, with those words. Spans may overlap."""
        read = cache(self._read)
        for pattern in (_TOKEN, _WITH_SYMBOLS):
            yield from ((*x.span(), words) for x in pattern.finditer(text) if (words := read(x[0])))
        yield from ((*x.span(), read(x[1] + x[2])) for x in _SPLIT_SELF.finditer(text))
        yield from ((*x.span(), self._unmask(*x.groups())) for x in _MASKED.finditer(text))
        for start, end, letters in spaced_words(text):
            words = read(letters) | self._phrases_by_letters.get(letters, set())
            yield (
                start,
                end,
                words if len(letters) >= MIN_DISGUISED_LENGTH else words - self._entries,
            )

    def _read(self, written: str) -> set[str]:
        words = set()
        for spelling in {written, *spellings(written)}:
            stems = (f"{spelling[:n]}*" for n in self._stem_lengths if n <= len(spelling))
            words |= {spelling, *stems} & self._words
        return words

    def _unmask(self, head: str, stars: str, tail: str) -> set[str]:
        # Stars after a word are emphasis or a footnote, unless they leave only its first letter.
        if not tail and len(head) > 1:
            return set()
        start, end = shape = len(head), len(head + stars)
        if shape not in self._by_mask:
            index = defaultdict(list)
            for word in (word for word in self._words if len(word.rstrip("*")) >= end):
                index[word[:start] + word[end:]].append(word)
            self._by_mask[shape] = index
        keys = (tail, *(f"{tail[: n - end]}*" for n in self._stem_lengths if n >= end))
        return {word for key in keys for word in self._by_mask[shape].get(head + key, ())}

    @cached_property
    def _phrases_by_letters(self) -> dict[str, set[str]]:
        """For a phrase that is spaced evenly, with nothing to show where its words end."""
        phrases = (phrase for phrase in self._entries if " " in phrase)
        return {phrase.replace(" ", "").removesuffix("*"): {phrase} for phrase in phrases}


def _continued(phrase: str, gap: str) -> str:
    """The phrase, with a space if the gap after it parts two words."""
    return (
        phrase if not gap or (gap.isspace() and _ENDS_UNSPACED.match(phrase[-1])) else phrase + " "
    )
