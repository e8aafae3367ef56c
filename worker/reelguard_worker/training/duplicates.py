"""Finds copies of a video, even when they were encoded again at another size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from reelguard.chunks import Chunk, SoundChunk, TickView, VideoChunk
from reelguard.values import Value
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.streams.log_mel import log_mel

_VIEW = TickView(32)
MOMENTS = 8
# The largest mean difference between copies: in grey levels, and in log-mel units.
SAME_PICTURE, SAME_SOUND = 3.0, 0.2


class Fingerprint(Value):
    seconds: int
    pictures: tuple[int, ...]
    sounds: tuple[float, ...]


class Fingerprinter:
    needs = Needs(ticks=frozenset([_VIEW]), sound=True)

    def __init__(self) -> None:
        self._pictures: dict[int, bytes] = {}
        self._sounds: dict[int, list[float]] = {}

    def watch(self, chunk: Chunk) -> None:
        for tick in chunk.ticks if isinstance(chunk, VideoChunk) and chunk.main else ():
            if not tick.hidden:
                grey = cv2.cvtColor(tick.views[_VIEW], cv2.COLOR_RGB2GRAY)
                small = cv2.resize(grey, (6, 6), interpolation=cv2.INTER_AREA)
                self._pictures[tick.second] = small.tobytes()
        for sound in chunk.sounds if isinstance(chunk, SoundChunk) else ():
            # Encoders differ most in the highest bands.
            bands = log_mel(sound.samples)[:, :48].reshape(2, 48, 6, 8).mean(axis=(1, 3))
            self._sounds[sound.second] = bands.ravel().tolist()

    def finish(self) -> Fingerprint:
        seconds = max(self._pictures or self._sounds, default=0) + 1
        # The last second is left out, since an encoder's padding can add or remove it.
        moments = np.linspace(0, max(0, seconds - 2), MOMENTS).astype(int).tolist()
        return Fingerprint(
            seconds=seconds,
            pictures=tuple(x for n in moments for x in self._pictures.get(n, bytes(36))),
            sounds=tuple(x for n in moments for x in self._sounds.get(n, [np.log(0.01)] * 12)),
        )


def duplicate_pairs(prints: Sequence[Fingerprint]) -> Iterator[tuple[int, int]]:
    """Yield the indexes of each pair of fingerprints that are of the same video."""
    by_length = defaultdict(list)
    for index, fingerprint in enumerate(prints):
        by_length[fingerprint.seconds].append(index)
    pictures = np.array([fingerprint.pictures for fingerprint in prints], np.float32)
    sounds = np.array([fingerprint.sounds for fingerprint in prints], np.float32)
    for length, indexes in by_length.items():
        others = np.array(indexes + by_length.get(length + 1, []))
        for index in indexes:
            close = others[np.abs(sounds[others] - sounds[index]).mean(axis=1) <= SAME_SOUND]
            close = close[np.abs(pictures[close] - pictures[index]).mean(axis=1) <= SAME_PICTURE]
            yield from ((index, other) for other in close.tolist())
