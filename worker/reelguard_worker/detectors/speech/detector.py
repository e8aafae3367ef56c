"""Transcribes each sound track, half a minute at a time."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import numpy as np

from reelguard.chunks import Sound
from reelguard.plugins import (
    SAMPLE_RATE,
    Chunk,
    Passage,
    Result,
    ScanOptions,
    Settings,
    SoundChunk,
    Summary,
)


class SpeechDetector:
    def __init__(self, folder: Path, settings: Settings) -> None:
        # Both libraries send usage reports unless this is set before they are imported.
        os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
        from faster_whisper import WhisperModel

        self._model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=1)

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        waiting: dict[int, list[Sound]] = defaultdict(list)
        languages: Counter[str] = Counter()
        for chunk in chunks:
            assert isinstance(chunk, SoundChunk)
            for sound in chunk.sounds:
                sounds = waiting[chunk.track]
                if sounds and (len(sounds) == 30 or sounds[-1].second + 1 != sound.second):
                    yield from self._transcribe(chunk.track, waiting.pop(chunk.track), languages)
                waiting[chunk.track].append(sound)
        for track, sounds in waiting.items():
            yield from self._transcribe(track, sounds, languages)
        yield Summary(details={"languages": tuple(name for name, _ in languages.most_common())})

    def _transcribe(
        self, track: int, sounds: list[Sound], languages: Counter[str]
    ) -> Iterator[Passage]:
        from faster_whisper.vad import get_speech_timestamps

        samples, at = np.concatenate([sound.samples for sound in sounds]), sounds[0].second
        if not get_speech_timestamps(samples, sampling_rate=SAMPLE_RATE):
            return
        sentences, about = self._model.transcribe(
            samples, beam_size=1, vad_filter=True, word_timestamps=True
        )
        for words in (sentence.words for sentence in sentences if sentence.words):
            texts = [words[0].word.lstrip(), *(word.word for word in words[1:])]
            ends = accumulate(map(len, texts))
            timed = tuple(
                (end - len(text.lstrip()), at + word.start, at + word.end)
                for end, text, word in zip(ends, texts, words, strict=True)
            )
            languages[about.language] += len(words)
            yield Passage(
                source="speech",
                track=track,
                start=timed[0][1],
                end=timed[-1][2],
                text="".join(texts),
                words=timed,
            )
