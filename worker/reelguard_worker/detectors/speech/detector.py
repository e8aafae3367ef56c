"""Transcribes the clips of speech, tries again where Whisper failed, and times the words."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path
from typing import cast

import numpy as np

from reelguard.plugins import Chunk, Passage, Result, ScanOptions, Settings, SoundChunk, Summary
from reelguard_worker.detectors.speech.voices import (
    FRAME_SECONDS,
    MAYBE_VOICE,
    VOICE,
    Clip,
    clips_of,
    runs,
)
from reelguard_worker.detectors.speech.whisper import Transcript, Whisper, Word
from reelguard_worker.runtimes.network import Array

# Clips that one core decodes together, so that it reads the weights once for all of them.
BATCH = 8
MAX_RETRIES = 3
# The voice detector scores speech this high, and sneezes and barks hardly ever.
CLEAR_VOICE = 0.9
# In frames of voice: a short utterance, and the most that a word or a punctuation mark is given.
MIN_UTTERANCE, MAX_WORD, MAX_MARK = 10, 45, 15
# With less voice than this, a clip is only the edge of a pause.
MIN_SECONDS = 0.1
# Whisper's own limit. Text that compresses better than this is a loop.
MAX_COMPRESSION = 2.4
# Mean probabilities of an utterance's words.
GARBLED, DOUBTFUL = 0.35, 0.6
MIN_SPLIT_SECONDS = 3
MIN_LANGUAGE_SECONDS = 2
# A longer pause, in seconds, ends a passage.
MAX_PAUSE = 1.0
SENTENCE_ENDS = ".?!\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH QUESTION MARK}"


class SpeechDetector:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._whisper, self._threads = Whisper(folder, settings), settings.threads
        self._pool = ThreadPoolExecutor(settings.threads, "speech")

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        clips = clips_of(cast(Iterator[SoundChunk], chunks))
        spoken: dict[str, float] = defaultdict(float)
        while some := list(islice(clips, BATCH * self._threads)):
            expected = max(spoken, key=spoken.__getitem__, default="en")
            batches = [some[n :: self._threads] for n in range(min(self._threads, len(some)))]
            heard = [x for xs in self._pool.map(self._hear, batches, repeat(expected)) for x in xs]
            yield from sorted((x for each in heard for x in _passages(each)), key=lambda x: x.start)
            for transcript in heard:
                seconds = transcript.clip.voiced_seconds
                # Related languages share the probability, however long they are heard.
                if transcript.language_probability >= 0.5 or seconds >= 10:
                    spoken[transcript.language] += seconds
        ranked = sorted(spoken, key=spoken.__getitem__, reverse=True)
        languages = ranked[:1] + [x for x in ranked[1:] if spoken[x] >= MIN_LANGUAGE_SECONDS]
        yield Summary(details={"languages": tuple(languages)})

    def _hear(self, clips: Sequence[Clip], expected: str, retries: int = 0) -> list[Transcript]:
        if not (clips := [clip for clip in clips if clip.voiced_seconds >= MIN_SECONDS]):
            return []
        heard, last = [], retries == MAX_RETRIES
        for transcript in self._whisper.transcribe(clips, expected, careful=last):
            invented = _is_invented(transcript)
            # A few words among noises are found by trying again.
            if invented and (transcript.clip.voice >= CLEAR_VOICE).sum() < MIN_UTTERANCE:
                continue
            if not last and (failed := self._failed(transcript)).any():
                parts = _split(transcript.clip, failed)
                # The same clip would give the same words, except on the last, careful try.
                following = retries + 1 if len(parts) > 1 else MAX_RETRIES
                heard += self._hear(parts, transcript.language, following)
            elif transcript.words and not invented:
                heard.append(transcript)
        return heard

    def _failed(self, transcript: Transcript) -> Array:
        """Marks the utterances that Whisper skipped, looped on, or wrote in the wrong language."""
        clip, words = transcript.clip, transcript.words
        voiced, text = clip.voice >= VOICE, "".join(x.text for x in words).encode()
        if transcript.cut_off or len(text) > MAX_COMPRESSION * len(zlib.compress(text)):
            return np.ones(len(clip), bool)
        # Alignment stretches a word over any speech that was skipped next to it.
        wordless, failed = voiced.copy(), np.zeros(len(clip), bool)
        for word in words:
            if voiced[word.start : word.end].sum() <= (MAX_WORD if _is_spoken(word) else MAX_MARK):
                wordless[word.start : word.end] = False
        for part in clip.utterances():
            length, missed = voiced[part].sum(), wordless[part].sum()
            skipped = missed > MAX_WORD or (length >= MIN_UTTERANCE and missed > 0.8 * length)
            failed[part] = skipped or (
                MAX_WORD < length < voiced.sum() and self._is_foreign(transcript, part)
            )
        return failed

    def _is_foreign(self, transcript: Transcript, part: slice) -> bool:
        """Whisper garbles or translates another language, and is then less sure of its words."""
        probabilities = np.zeros(len(transcript.clip))
        for word in transcript.words:
            probabilities[word.start : word.end] = word.probability
        mean = probabilities[part][transcript.clip.voice[part] >= VOICE].mean()
        return bool(
            mean < GARBLED or (mean < DOUBTFUL and self._whisper.sounds_foreign(transcript, part))
        )


def _split(clip: Clip, failed: Array) -> list[Clip]:
    """Each part that failed, and the rest together. If all of it failed, its halves."""
    if not failed.all():
        return [*(clip[run] for run in runs(failed)), clip[~failed]]
    if clip.voiced_seconds < MIN_SPLIT_SECONDS:
        return [clip]
    cut = clip.pause_between(len(clip) // 4, len(clip) * 3 // 4)
    return [clip[:cut], clip[cut:]]


def _is_invented(transcript: Transcript) -> bool:
    """Whisper writes words for any noise. Either it or the voice detector must be sure."""
    voice = transcript.clip.voice
    is_clear = (voice >= CLEAR_VOICE).sum() > 0.2 * (voice >= MAYBE_VOICE).sum()
    is_sure = transcript.no_speech_probability < 0.2 and transcript.log_probability > -1
    return not (is_clear or is_sure)


def _is_spoken(word: Word) -> bool:
    return any(character.isalnum() for character in word.text)


def _times(clip: Clip, word: Word) -> tuple[float, float]:
    """Of the clearest run of voice in its frames, which may span a noise or a silence cut out."""
    frames = clip[word.start : max(word.end, word.start + 1)]
    frames = frames[frames.voice >= min(MAYBE_VOICE, frames.voice.max())]
    cuts = np.flatnonzero(np.diff(frames.times) > 0.3) + 1
    parts = [frames[run] for run in np.split(np.arange(len(frames)), cuts)]
    # A word is more often given what comes before it than what follows, so the last wins a tie.
    times = max(reversed(parts), key=lambda x: (x.voice >= CLEAR_VOICE).sum()).times
    return float(times[0]), float(times[-1]) + FRAME_SECONDS


def _passages(transcript: Transcript) -> Iterator[Passage]:
    """One for each sentence."""
    clip, passage = transcript.clip, None
    for word in transcript.words:
        if not _is_spoken(word):
            passage = passage and replace(passage, text=passage.text + word.text)
            continue
        start, end = _times(clip, word)
        if passage and start - passage.end > (
            0.1 if passage.text[-1] in SENTENCE_ENDS else MAX_PAUSE
        ):
            yield passage
            passage = None
        passage = passage or Passage(
            source="speech", track=clip.track, start=start, end=end, text=""
        )
        text = (passage.text + word.text).lstrip()
        timed = len(text) - len(word.text.lstrip()), start, end
        passage = replace(
            passage, end=max(end, passage.end), text=text, words=(*passage.words, timed)
        )
    if passage:
        yield passage
