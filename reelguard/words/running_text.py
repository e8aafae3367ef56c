"""Joins passages that follow each other, so that a phrase can run across cues or lines."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from reelguard.evidence import Passage
from reelguard.values import Box

# After a longer silence, or a longer time with no caption, a new text begins.
MAX_PAUSE = 2.0
# A passage may continue any of this many earlier texts, since a slide has several columns.
MAX_OPEN = 32


class RunningText:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages, self.source = passages, passages[0].source
        self.text = "\n".join(passage.text for passage in passages)
        self._offsets = [0, *accumulate(len(passage.text) + 1 for passage in passages)]

    def quote(self, start: int, end: int) -> Passage:
        """These characters, with their times and their place on screen."""
        first, last = (bisect_right(self._offsets, at) - 1 for at in (start, end - 1))
        parts = self.passages[first : last + 1]
        begins, _ = _times(parts[0], start - self._offsets[first])
        _, ends = _times(parts[-1], end - 1 - self._offsets[last])
        # Lines that are on screen together show the quote only while all of them are there.
        together = max(x.start for x in parts), min(x.end for x in parts)
        if parts[0].box and together[0] < together[1]:
            begins, ends = together
        boxes = [part.box for part in parts if part.box]
        return replace(
            parts[0],
            start=begins,
            end=max(begins, ends),
            text=" ".join(self.text[start:end].split()),
            box=_around(boxes) if boxes else None,
            words=(),
            detections=(),
        )


def running_texts(passages: Iterable[Passage]) -> Iterator[RunningText]:
    tracks: dict[tuple[str, int, bool], list[list[Passage]]] = defaultdict(list)
    for passage in sorted(passages, key=lambda x: (x.start, x.box[1] if x.box else 0)):
        texts = tracks[passage.source, passage.track, passage.hidden]
        recent = range(len(texts) - 1, max(len(texts) - 1 - MAX_OPEN, -1), -1)
        found = next((n for n in recent if _continues(texts[n][-1], passage)), None)
        texts.append([passage] if found is None else texts.pop(found))
        texts[-1] += [] if found is None else [passage]
    return (RunningText(text) for texts in tracks.values() for text in texts)


def _continues(before: Passage, after: Passage) -> bool:
    if after.start - before.end > MAX_PAUSE or not (before.box and after.box):
        return after.start - before.end <= MAX_PAUSE
    (left, top, width, height), (x, y, across, down) = before.box, after.box
    # Lines down from the one before. A burnt-in caption takes the place of the last, or its first.
    lines = (y - top) / max(height, down, 1e-3)
    placed = 0.5 < lines < 2.2 if after.start < before.end else -2.2 < lines < 0.5
    return placed and x < left + width and left < x + across


def _times(passage: Passage, offset: int) -> tuple[float, float]:
    """Of the word that has this character, or else of the whole passage."""
    if not passage.words:
        return passage.start, passage.end
    index = max(0, bisect_right(passage.words, offset, key=lambda word: word[0]) - 1)
    return passage.words[index][1:]


def _around(boxes: Sequence[Box]) -> Box:
    left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
    right, bottom = max(box[0] + box[2] for box in boxes), max(box[1] + box[3] for box in boxes)
    return left, top, right - left, bottom - top
