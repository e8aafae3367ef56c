"""A job's timed text as WebVTT, and the words around a quote."""

from collections.abc import Iterable, Sequence
from html import escape

from reelguard.evidence import Passage
from reelguard.report import Segment

CONTEXT_SECONDS, CONTEXT_CHARACTERS = 10, 200


def as_webvtt(passages: Iterable[Passage]) -> str:
    """Each cue's voice is its source. Text that playback never shows has no time to go at."""
    cues = ["WEBVTT"]
    for passage in sorted((x for x in passages if not x.hidden), key=lambda x: x.start):
        # A cue must last, and may hold no blank line, arrow or tag.
        times = f"{_time(passage.start)} --> {_time(max(passage.end, passage.start + 0.001))}"
        voice = f"{passage.source} {passage.track}" if passage.track else passage.source
        cues.append(f"{times}\n<v {voice}>{escape(_one_line(passage.text), quote=False)}")
    return "\n\n".join(cues) + "\n"


def context_of(segment: Segment, passages: Sequence[Passage]) -> tuple[str, str]:
    """The words before and after a segment's quote. Empty once the transcript has gone."""
    place, quote = (segment.source, segment.track, segment.hidden), segment.text or ""
    margin = 0 if segment.box else CONTEXT_SECONDS
    near = [
        x
        for x in passages
        if x.start <= segment.end + margin
        and x.end >= segment.start - margin
        and (x.source, x.track, x.hidden) == place
    ]
    near.sort(key=lambda x: x.box[1] if x.box else x.start)
    text = _one_line(" ".join(x.text for x in near))
    # The same words may come just before, so the search starts where this quote was spoken.
    own = next((n for n, x in enumerate(near) if x.end > segment.start or x.box), 0)
    start = len(_one_line(" ".join(x.text for x in near[:own])))
    if (at := text.find(quote, start)) < 0:
        return "", ""
    return text[:at][-CONTEXT_CHARACTERS:], text[at + len(quote) :][:CONTEXT_CHARACTERS]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _time(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
