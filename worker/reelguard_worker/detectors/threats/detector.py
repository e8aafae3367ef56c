"""Scores each sentence of the text that the other detectors have read."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from reelguard.plugins import (
    Chunk,
    Detection,
    Result,
    ScanOptions,
    Settings,
    Summary,
    TextChunk,
    running_texts,
)
from reelguard.words.disguises import undisguise
from reelguard.words.folding import fold
from reelguard.words.running_text import RunningText
from reelguard_worker.detectors.threats import THREAT_OUTPUT
from reelguard_worker.runtimes.cpu import CpuNetwork

# A few harmless words can take a threat's score from 0.7 to under 0.1. So a long sentence is
# judged in overlapping excerpts, and one with any trace of a threat is judged again in parts.
EXCERPT_WORDS, EXCERPT_STEP = 12, 4
RECHECK_FROM, RECHECK_WORDS = 0.02, (6, 9)
# Excerpts in one step, and texts in one run of the network.
MAX_EXCERPTS, MAX_BATCH = 256, 16
# The network's own limit. Twelve words of English never reach it.
MAX_TOKENS = 512

# A row of spaced letters counts as one word.
_WORD = re.compile(r"(?:\w(?:[ .]\w\b){2,39}|\w(?:[^\s.,;:!?…]|!(?=\w)){0,39})[.,;:!?…]?")
_SENTENCE_END = re.compile(r"[.!?…][\"'”\u2019)]*\s")
# The shortest threats are lost even among six words, so phrases of their shape are judged alone.
_DIRECT = re.compile(r"\b(?:i|we)\b\S* (?:\w+ ){1,4}?(?:you|everyone|everybody)\b|\b\w+ yourself\b")
# The network takes "I'm going to kill it" for a threat, and "to stop it" for what it is.
_KILLING_A_PROGRAM = re.compile(
    r"\bkill(s|ed|ing)?(?= (it\b|((the|an?|this|that|all|each|its|your|my) ){0,2}"
    r"((?!you |him |her |them |after |during )\w{3,} )?"
    r"(process|thread|daemon|server|program|job|task|container|session|cell)(e?s)?\b))"
)
_SHORTHAND = {"u": "you", "ur": "your", "urself": "yourself", "kys": "kill yourself"}
_PERSONAL = re.compile(r"\b(i|me|my|we|us|our|yourself)\b")


@dataclass(frozen=True)
class _Excerpt:
    text: RunningText
    words: Sequence[re.Match[str]]
    known: Container[str]
    """The classifier's vocabulary."""

    @cached_property
    def whole(self) -> str:
        return self._plain(self.words)

    def parts(self, score: float) -> list[str]:
        """Those to judge on their own, given the score of the whole."""
        sizes = RECHECK_WORDS if score >= RECHECK_FROM else ()
        slices = (part for size in sizes for part in _slices(self.words, size, 1))
        return [self.whole, *_DIRECT.findall(self.whole), *map(self._plain, slices)]

    def _plain(self, words: Sequence[re.Match[str]]) -> str:
        text = undisguise(fold(" ".join(word[0] for word in words)), self.known)
        text = re.sub(r"[\w.]*\w", lambda word: _SHORTHAND.get(word[0], word[0]), text)
        return _KILLING_A_PROGRAM.sub("stop", text)


class ThreatDetector:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._known = set(self._tokenizer.get_vocab())
        self._network = CpuNetwork(folder / "model.onnx", settings.precision)

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        passages = [x for chunk in chunks if isinstance(chunk, TextChunk) for x in chunk.passages]
        excerpts = (
            _Excerpt(text, words, self._known)
            for text in running_texts(passages)
            for sentence in _sentences(text.text)
            for words in _slices(sentence, EXCERPT_WORDS, EXCERPT_STEP)
        )
        scores: dict[str, float] = {}
        hits: list[tuple[float, float, _Excerpt]] = []
        while group := list(islice(excerpts, MAX_EXCERPTS)):
            yield from self._score((x.whole for x in group), scores)
            parts = [x.parts(scores[x.whole]) for x in group]
            yield from self._score(chain.from_iterable(parts), scores)
            for excerpt, texts in zip(group, parts, strict=True):
                score = max(_weighted(text, scores[text]) for text in texts)
                if score >= options.floor:
                    hits.append((score, scores[excerpt.whole], excerpt))
            yield Summary()
        yield from _strongest(hits)

    def _score(self, texts: Iterable[str], scores: dict[str, float]) -> Iterator[Summary]:
        """Adds the texts that `scores` lacks. It yields after each run, to show progress."""
        by_length: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for text in texts:
            if not re.search("[a-z]", text):
                scores[text] = 0
            elif text not in scores:
                tokens = self._tokenizer.encode(text).ids
                by_length[len(tokens)][text] = tokens
        for alike in map(iter, map(dict.items, by_length.values())):
            while batch := dict(islice(alike, MAX_BATCH)):
                logits = self._network.run(np.array([*batch.values()]))[0][:, THREAT_OUTPUT]
                scores.update(zip(batch, (1 / (1 + np.exp(-logits))).tolist(), strict=True))
                yield Summary()


def _sentences(text: str) -> Iterator[list[re.Match[str]]]:
    """The words of each. One of a single word joins the next, as in "I. Will. Do it."."""
    words: list[re.Match[str]] = []
    start = 0
    for end in (*(stop.end() for stop in _SENTENCE_END.finditer(text)), len(text)):
        words += (more := list(_WORD.finditer(text, start, end)))
        if words and (len(more) > 1 or end == len(text)):
            yield words
            words = []
        start = end


def _slices(
    words: Sequence[re.Match[str]], size: int, step: int
) -> Iterator[Sequence[re.Match[str]]]:
    last = max(len(words) - size, 0)
    return (words[start : start + size] for start in (*range(0, last, step), last))


def _weighted(text: str, score: float) -> float:
    """The network scores "Hamlet will kill his uncle" nearly as high as "I will kill you".

    So a text counts for less unless it has the speaker in it, or tells the listener what to do to
    themselves.
    """
    return score if _PERSONAL.search(text) else score**2


def _strongest(hits: list[tuple[float, float, _Excerpt]]) -> Iterator[Result]:
    """Of excerpts that overlap, only the one with the highest score is quoted."""
    quoted: set[re.Match[str]] = set()
    for score, _, excerpt in sorted(hits, key=lambda hit: hit[:2], reverse=True):
        if quoted.isdisjoint(excerpt.words):
            quoted.update(excerpt.words)
            quote = excerpt.text.quote(excerpt.words[0].start(), excerpt.words[-1].end())
            yield replace(quote, detections=(Detection(label="threat", score=score),))
