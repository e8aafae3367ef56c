"""Measures which words the speech detector hears, and how fast, beside faster-whisper.

Usage: OPENBLAS_NUM_THREADS=1 python benchmarks/speech.py FOLDER

FOLDER holds readings named SPEAKER-..., and transcripts.csv with the columns path and text. Both
sides use the model that `reelguard models add speech` installed, in 8 bits on one thread. A
reading's listed words are those of five letters or more. Every second speaker is held out.
"""

import csv
import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reelguard.chunks import SAMPLE_RATE, Sound, SoundChunk
from reelguard.evidence import Passage, ScanOptions
from reelguard.models.schemas import downloads_folder
from reelguard.settings import load_settings
from reelguard_worker.detectors.speech import SPEC

os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
WORD = re.compile(r"\w+(?:'\w+)?")
ALIGNER = "facebook/wav2vec2-base-960h"


@dataclass(frozen=True)
class Reading:
    speaker: str
    text: str
    samples: np.ndarray
    starts: list[tuple[str, float]]
    """Each word, and when it starts."""

    @property
    def listed(self):
        return {word for word in WORD.findall(self.text) if len(word) >= 5}


def read(folder):
    from faster_whisper import decode_audio

    align = aligner()
    with (folder / "transcripts.csv").open() as file:
        for row in csv.DictReader(file):
            samples, text = decode_audio(str(folder / row["path"])), row["text"].lower()
            yield Reading(row["path"].split("-")[0], text, samples, align(samples, text))


def aligner():
    """Forces a known text onto wav2vec2's letters, which gives times that owe Whisper nothing."""
    import torch
    from transformers import AutoTokenizer, Wav2Vec2ForCTC

    torch.set_num_threads(1)
    model, letters = Wav2Vec2ForCTC.from_pretrained(ALIGNER), AutoTokenizer.from_pretrained(ALIGNER)

    def align(samples, text):
        with torch.inference_mode():
            sound = torch.tensor((samples - samples.mean()) / samples.std())[None]
            scores = model(sound).logits[0].log_softmax(1).numpy()
        ids = letters.convert_tokens_to_ids(list(text.upper().replace(" ", "|")))
        # At each frame the path stays on its letter, which may be blank by then, or takes the next.
        best, moves = np.array([0.0] + [-np.inf] * len(ids)), []
        for frame in scores:
            stay = best + np.maximum(frame[[0, *ids]], frame[0])
            move = np.append(-np.inf, best[:-1] + frame[ids])
            best = np.maximum(stay, move)
            moves.append(move > stay)
        letter, times = len(ids), {}
        for frame in reversed(range(len(scores))):
            if moves[frame][letter]:
                letter -= 1
                times[letter] = frame * 0.02
        return [(word[0], times[word.start()]) for word in WORD.finditer(text)]

    return align


def reelguard(folder, settings):
    detector = SPEC.build(settings, folder)

    def hear(samples):
        seconds = np.pad(samples, (0, -len(samples) % SAMPLE_RATE)).reshape(-1, SAMPLE_RATE)
        chunks = (SoundChunk([Sound(*second)]) for second in enumerate(seconds))
        results = detector.examine(chunks, ScanOptions(thresholds={}))
        return [
            (word[0], *[times[1:2] * 2 for times in x.words if times[0] <= word.start()][-1])
            for x in results
            if isinstance(x, Passage)
            for word in WORD.finditer(x.text.lower())
        ]

    return hear


def peer(folder, settings):
    """At its defaults it times only sentences, so a word is anywhere within its sentence.

    In one file a sentence may overlap two readings, and its words then count as heard in both.
    """
    from faster_whisper import WhisperModel

    model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=1)
    return lambda samples: [
        (word, sentence.start, sentence.end)
        for sentence in model.transcribe(samples)[0]
        for word in WORD.findall(sentence.text.lower())
    ]


def short_files(hear, readings):
    return [hear(reading.samples) for reading in readings]


def one_file(hear, readings):
    """The readings have about a second of silence between them, from their own ends."""
    words = hear(np.concatenate([reading.samples for reading in readings]))
    ends = np.cumsum([len(reading.samples) / SAMPLE_RATE for reading in readings])
    return [
        [(word, a - start, b - start) for word, a, b in words if a < end and b >= start]
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def shares(pairs, all_listed):
    """Of listed words: heard, also placed within a second, and matched though never said."""
    heard, placed, false = [], [], []
    for reading, words in pairs:
        written = {word for word, _, _ in words}
        near = {
            word
            for word, first, last in words
            for said, start in reading.starts
            if said == word and first - 1 <= start <= last + 1
        }
        heard += [word in written for word in reading.listed]
        placed += [word in near for word in reading.listed]
        false += [word in written for word in all_listed - reading.listed]
    return f"{np.mean(heard):.1%} of {len(heard)} | {np.mean(placed):.1%} | {np.mean(false):.3%}"


def main() -> None:
    readings, settings = list(read(Path(sys.argv[1]))), load_settings(threads=1)
    held_out = sorted({reading.speaker for reading in readings})[1::2]
    all_listed = set().union(*(reading.listed for reading in readings))
    seconds = sum(len(reading.samples) for reading in readings) / SAMPLE_RATE
    print("| | | x real time | speakers | heard | placed | never said |\n" + "| --- " * 7 + "|")
    for layout in (one_file, short_files):
        for side in (reelguard, peer):
            hear = side(downloads_folder(settings) / SPEC.name, settings)
            started = time.process_time()
            pairs = list(zip(readings, layout(hear, readings), strict=True))
            speed = seconds / (time.process_time() - started)
            parts = {"held out": [x for x in pairs if x[0].speaker in held_out], "all": pairs}
            for name, part in parts.items():
                row = layout.__name__, side.__name__, f"{speed:.1f}", name, shares(part, all_listed)
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
