"""Runs Whisper on a batch of clips: its encoder with OpenVINO, and the rest with CTranslate2."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from reelguard.plugins import Settings
from reelguard_worker.detectors.speech.voices import FRAME, Clip
from reelguard_worker.runtimes.cpu import CpuNetwork
from reelguard_worker.runtimes.network import Array

# Decoding is mostly reading the encoder's outputs again for each token. Neighbouring outputs are so
# alike that their mean gives the same words in half the time.
POOLED = 2
FRAMES_PER_OUTPUT = 320 * POOLED / FRAME
# Whisper writes no more for one clip.
MAX_TOKENS = 224
# Another language is taken only if it is this many times as likely as the expected one.
LANGUAGE_ODDS = 3


@dataclass(frozen=True)
class Word:
    text: str
    """With the space before it, if it has one. A punctuation mark is a word of its own."""
    start: int
    """In the clip's frames. A word ends where the next starts, even after a pause."""
    end: int
    probability: float


@dataclass(frozen=True)
class Transcript:
    clip: Clip
    encoded: Array
    words: list[Word]
    language: str
    language_probability: float
    no_speech_probability: float
    log_probability: float
    """The mean of its tokens'."""
    cut_off: bool


class Whisper:
    """Thread-safe. Each call takes one core."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._encoder = CpuNetwork(folder / "encoder.onnx", settings.precision, settings.threads)
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", inter_threads=settings.threads, intra_threads=1
        )
        self._vocabulary = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._spectrogram = FeatureExtractor(feature_size=self._model.n_mels)

    def transcribe(self, clips: Sequence[Clip], expected: str, careful: bool) -> list[Transcript]:
        """`expected` is a language. `careful` searches more widely, and lets no phrase repeat."""
        encoded = np.stack([self._encode(clip) for clip in clips])
        languages = [self._language(outputs, expected) for outputs in encoded]
        writers = [
            Tokenizer(self._vocabulary, self._model.is_multilingual, "transcribe", language)
            for language, _ in languages
        ]
        results = self._model.generate(
            ctranslate2.StorageView.from_array(encoded),
            # With timestamps, Whisper more often stops early or skips a sentence.
            [[*writer.sot_sequence, writer.no_timestamps] for writer in writers],
            beam_size=5 if careful else 2,
            no_repeat_ngram_size=8 if careful else 0,
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [
            Transcript(
                clip,
                outputs,
                self._align(clip, outputs, writer, result.sequences_ids[0]),
                *language,
                result.no_speech_prob,
                result.scores[0],
                cut_off=len(result.sequences_ids[0]) >= MAX_TOKENS,
            )
            for clip, outputs, writer, language, result in zip(
                clips, encoded, writers, languages, results, strict=True
            )
        ]

    def sounds_foreign(self, transcript: Transcript, part: slice) -> bool:
        """Whether these frames seem to be in another language than the rest. It is only a hint."""
        start, stop = (int(frame / FRAMES_PER_OUTPUT) for frame in (part.start, part.stop))
        language, _ = self._language(transcript.encoded[start:stop], transcript.language)
        return language != transcript.language

    def _encode(self, clip: Clip) -> Array:
        samples = clip.samples.ravel() * (0.5 / abs(clip.samples).max(initial=1e-4))
        samples = np.pad(samples, (0, self._spectrogram.n_samples - len(samples)))
        [[outputs]] = self._encoder.run(self._spectrogram(samples, padding=0)[None])
        pooled: Array = outputs.reshape(-1, POOLED, outputs.shape[1]).mean(axis=1)
        return pooled

    def _language(self, outputs: Array, expected: str) -> tuple[str, float]:
        if not self._model.is_multilingual:
            return "en", 1.0
        [found] = self._model.detect_language(ctranslate2.StorageView.from_array(outputs[None]))
        languages = [(token.strip("<|>"), probability) for token, probability in found]
        return max(languages, key=lambda x: x[1] * (LANGUAGE_ODDS if x[0] == expected else 1))

    def _align(self, clip: Clip, outputs: Array, writer: Tokenizer, ids: list[int]) -> list[Word]:
        if not (tokens := [token for token in ids if token < writer.eot]):
            return []
        [result] = self._model.align(
            ctranslate2.StorageView.from_array(outputs[None]),
            writer.sot_sequence,
            [tokens],
            # It counts the spectrogram's columns, and takes two of them for each output.
            2 * int(len(clip) / FRAMES_PER_OUTPUT),
            median_filter_width=3,
        )
        starts = {token: int(at * FRAMES_PER_OUTPUT) for token, at in reversed(result.alignments)}
        probabilities = result.text_token_probs
        texts, groups = writer.split_to_word_tokens(tokens)
        bounds = pairwise(accumulate(map(len, groups), initial=0))
        return [
            Word(text, starts[first], starts[after], min(probabilities[first:after]))
            for text, (first, after) in zip(texts, bounds, strict=True)
        ]
