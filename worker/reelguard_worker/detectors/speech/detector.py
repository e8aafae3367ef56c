"""Transcribes the clips of speech, tries again where Whisper failed, and times the words."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, pairwise, repeat
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np

from reelguard.plugins import Chunk, Passage, Result, ScanOptions, Settings, SoundChunk, Summary
from reelguard_worker.detectors.speech.voices import (
    FRAME_SECONDS,
    MAYBE_VOICE,
    Clip,
    clips_of,
)
from reelguard_worker.detectors.speech.whisper import Transcript, Whisper, Word
from reelguard_worker.runtimes.network import Array

# Clips that one core decodes together, so that it reads the weights once for all of them.
BATCH = 8
MAX_RETRIES = 3
# The voice detector scores speech this high, and sneezes and barks hardly ever.
CLEAR_VOICE = 0.9
# In frames of clear voice: a short utterance, and more than any one word takes.
MIN_UTTERANCE, MAX_WORD = 10, 40
# Whisper's own limit. Text that compresses better than this is a loop.
MAX_COMPRESSION = 2.4
MIN_LANGUAGE_SECONDS = 2
# A longer pause, in seconds, ends a passage.
MAX_PAUSE = 1.0


class SpeechDetector:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._whisper, self._threads = Whisper(folder, settings), settings.threads
        self._pool = ThreadPoolExecutor(settings.threads, "speech")

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        clips, spoken = clips_of(cast(Iterator[SoundChunk], chunks)), Counter[str]()
        while some := list(islice(clips, BATCH * self._threads)):
            expected = max(spoken, key=spoken.__getitem__, default="en")
            batches = [some[n :: self._threads] for n in range(min(self._threads, len(some)))]
            heard = [x for xs in self._pool.map(self._hear, batches, repeat(expected)) for x in xs]
            for transcript in sorted(heard, key=lambda x: x.clip.times[0]):
                yield from _passages(transcript)
                frames = int((transcript.clip.voice >= MAYBE_VOICE).sum())
                # Related languages share the probability, however long they are heard.
                if transcript.language_probability >= 0.5 or frames * FRAME_SECONDS >= 10:
                    spoken[transcript.language] += frames
        languages = [
            language
            for rank, (language, frames) in enumerate(spoken.most_common())
            if rank == 0 or frames * FRAME_SECONDS >= MIN_LANGUAGE_SECONDS
        ]
        yield Summary(details={"languages": tuple(languages)})

    def _hear(self, clips: Sequence[Clip], expected: str, retries: int = 0) -> list[Transcript]:
        heard, last = [], retries == MAX_RETRIES
        for transcript in self._whisper.transcribe(clips, expected, careful=last):
            if not last and (failed := self._failed(transcript)).any():
                parts = _split(transcript.clip, failed)
                # The same clip would give the same words, except on the last, careful try.
                following = retries + 1 if len(parts) > 1 else MAX_RETRIES
                heard += self._hear(parts, transcript.language, following)
            elif transcript.words and not _is_invented(transcript):
                heard.append(transcript)
        return heard

    def _failed(self, transcript: Transcript) -> Array:
        """Marks the utterances that Whisper skipped, looped on, or wrote in the wrong language."""
        clip, words = transcript.clip, transcript.words
        clear, text = clip.voice >= CLEAR_VOICE, "".join(x.text for x in words).encode()
        if transcript.cut_off or len(text) > MAX_COMPRESSION * len(zlib.compress(text)):
            return np.full(len(clip), clear.sum() >= MIN_UTTERANCE or not _is_invented(transcript))
        # Alignment stretches a word over any speech that was skipped next to it.
        wordless, failed = clear.copy(), np.zeros(len(clip), bool)
        for word in words:
            if _is_spoken(word) and clear[word.start : word.end].sum() <= MAX_WORD:
                wordless[word.start : word.end] = False
        utterances = clip.utterances()
        for part in utterances:
            length, missed = clear[part].sum(), wordless[part].sum()
            inside = [x.probability for x in words if part.start < x.end <= part.stop]
            failed[part] = (
                missed > MAX_WORD
                or (length >= MIN_UTTERANCE and missed > 0.8 * length)
                or (
                    length > MAX_WORD
                    and len(utterances) > 1
                    and fmean(inside or [0]) < 0.6
                    and self._whisper.sounds_foreign(transcript, part)
                )
            )
        return failed


def _split(clip: Clip, failed: Array) -> list[Clip]:
    """What failed is parted from what didn't. If all of it failed, it is halved at a pause."""
    cuts = (np.flatnonzero(np.diff(failed)) + 1).tolist()
    if not cuts and len(clip) * FRAME_SECONDS > 5:
        cuts = [clip.pause_between(len(clip) // 4, len(clip) * 3 // 4)]
    return [clip[start:end] for start, end in pairwise([0, *cuts, len(clip)])]


def _is_invented(transcript: Transcript) -> bool:
    """Whisper writes words for any noise. Either it or the voice detector must be sure."""
    voice = transcript.clip.voice
    is_clear = (voice >= CLEAR_VOICE).sum() > 0.2 * (voice >= MAYBE_VOICE).sum()
    is_sure = transcript.no_speech_probability < 0.2 and transcript.log_probability > -1
    return not (is_clear or is_sure)


def _is_spoken(word: Word) -> bool:
    return any(character.isalnum() for character in word.text)


def _times(clip: Clip, word: Word) -> tuple[float, float]:
    """Of the longest run of voice in its frames, which may span silence that was cut out."""
    frames = clip[word.start : max(word.end, word.start + 1)]
    voiced = frames.times[frames.voice >= min(MAYBE_VOICE, frames.voice.max())]
    times = max(np.split(voiced, np.flatnonzero(np.diff(voiced) > 0.3) + 1), key=len)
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
            0.1 if passage.text[-1] in ".?!。？！" else MAX_PAUSE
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
