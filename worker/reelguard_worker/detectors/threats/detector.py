"""Scores each sentence of the text that the other detectors have read."""

import re
from collections.abc import Iterator
from dataclasses import replace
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
from reelguard_worker.runtimes.cpu import CpuNetwork

_SENTENCE = re.compile(r"[^\s.!?]+(?:\s+[^\s.!?]+){0,23}[.!?]*")


class ThreatDetector:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._network = CpuNetwork(folder / "model.onnx", settings.precision)

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        passages = [x for chunk in chunks if isinstance(chunk, TextChunk) for x in chunk.passages]
        for text in running_texts(passages):
            for sentence in _SENTENCE.finditer(text.text):
                tokens = np.array([self._tokenizer.encode(sentence[0]).ids[:512]])
                score = float(1 / (1 + np.exp(-self._network.run(tokens)[0][0, 3])))
                found = (Detection(label="threat", score=score),)
                quote = replace(text.quote(*sentence.span()), detections=found)
                yield quote if score >= options.floor else Summary()
