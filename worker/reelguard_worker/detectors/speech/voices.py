"""Finds the speech in each sound track, and packs it into clips of Whisper's 30 seconds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from faster_whisper.vad import get_vad_model
from numpy.lib.stride_tricks import sliding_window_view

from reelguard.plugins import SAMPLE_RATE, SoundChunk
from reelguard_worker.runtimes.network import Array, require_finite

# Samples in one of the voice detector's frames. Lengths here count frames, unless they say seconds.
FRAME = 512
FRAME_SECONDS = FRAME / SAMPLE_RATE
MAX_FRAMES = int(30 / FRAME_SECONDS)
# A full clip ends at the clearest pause among this many of its last frames.
CUT_WITHIN = 100
# The voice detector's scores for what may be a voice, and for what surely is one.
MAYBE_VOICE, VOICE = 0.2, 0.6
MIN_VOICED = 4
# Sound that is kept on each side of a voice, and of a difference between two tracks.
PAD, CONTEXT = 10, 60
MIN_PAUSE = 8
# Each block is read with a margin on both sides. These are whole frames too.
BLOCK_SECONDS, MARGIN_SECONDS = 56, 4
# Tracks are interleaved, so one is read only when the others should have come as far.
SKEW_SECONDS = 20
# Codecs delay sound by up to this many samples.
MAX_DELAY = 2400
MIN_SIMILARITY = 0.95


@dataclass(frozen=True)
class Clip:
    """Frames of one track, in order, without the silence between them."""

    track: int
    samples: Array
    times: Array
    """When each frame is played."""
    voice: Array
    """The voice detector's score for each frame."""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, at: slice | Array) -> Self:
        return type(self)(self.track, self.samples[at], self.times[at], self.voice[at])

    def __add__(self, other: Self) -> Self:
        pairs = (self.samples, other.samples), (self.times, other.times), (self.voice, other.voice)
        return type(self)(self.track, *map(np.concatenate, pairs))

    @property
    def voiced_seconds(self) -> float:
        return float((self.voice >= MAYBE_VOICE).sum()) * FRAME_SECONDS

    def pause_between(self, start: int, end: int) -> int:
        return start + int(_around(self.voice, 3).mean(axis=1)[start:end].argmin())

    def utterances(self) -> list[slice]:
        """The whole clip, cut in the middle of each pause."""
        pauses = runs(self.voice < VOICE)
        inner = [x for x in pauses if x.start and x.stop < len(self)]
        cuts = [(x.start + x.stop) // 2 for x in inner if x.stop - x.start >= MIN_PAUSE]
        return [slice(*ends) for ends in pairwise([0, *cuts, len(self)])]


class _Track:
    def __init__(self, number: int, main: bool) -> None:
        self.number, self.rank = number, (not main, number)
        self.seconds: dict[int, Array] = {}
        self.read_until = 0
        self.waiting = Clip(number, np.zeros((0, FRAME), np.float32), np.zeros(0), np.zeros(0))

    def samples(self, start: int, end: int) -> Array:
        silence = np.zeros(SAMPLE_RATE, np.float32)
        return np.concatenate([self.seconds.get(second, silence) for second in range(start, end)])

    def read(self, until: float, tracks: Sequence[Self]) -> Iterator[Clip]:
        """The clips that are filled by the blocks which start before that second."""
        while unread := [x for x in self.seconds if self.read_until <= x < until]:
            start, end = unread[0], min(unread[0] + BLOCK_SECONDS, max(self.seconds) + 1)
            self.waiting += self._speech(start, end, [x for x in tracks if x.rank < self.rank])
            self.read_until = end
            # A track that is behind is still to be compared with these.
            oldest = start - BLOCK_SECONDS - SKEW_SECONDS
            self.seconds = {at: x for at, x in self.seconds.items() if at >= oldest}
            while len(self.waiting) > MAX_FRAMES:
                cut = self.waiting.pause_between(MAX_FRAMES - CUT_WITHIN, MAX_FRAMES)
                yield self.waiting[:cut]
                self.waiting = self.waiting[cut:]

    def _speech(self, start: int, end: int, originals: Sequence[Self]) -> Clip:
        span = start - MARGIN_SECONDS, end + MARGIN_SECONDS
        samples = self.samples(*span)
        require_finite(samples)
        frames = _frames(samples)
        # The voice detector misses most quiet speech, so it is given all sound at one level.
        peaks = _around(abs(frames).max(axis=1), 16).max(axis=1)
        voice = get_vad_model()((frames * 0.5 / np.maximum(peaks, 0.002)[:, None]).ravel()).ravel()
        keep = _near(voice >= MAYBE_VOICE, PAD)
        for run in runs(keep):
            keep[run] = (voice[run] >= VOICE).sum() >= MIN_VOICED
        for original in originals:
            if keep.any():
                differs = _similarity(samples, original.samples(*span)) < MIN_SIMILARITY
                keep &= _near(differs & (voice >= MAYBE_VOICE), CONTEXT)
        times = (span[0] * SAMPLE_RATE + np.arange(len(frames)) * FRAME) / SAMPLE_RATE
        return Clip(self.number, frames, times, voice)[keep & (start <= times) & (times < end)]


def clips_of(chunks: Iterator[SoundChunk]) -> Iterator[Clip]:
    """Speech that is the same in several tracks comes once, from the main or the first of them."""
    tracks: dict[int, _Track] = {}
    for chunk in chunks:
        track = tracks.setdefault(chunk.track, _Track(chunk.track, chunk.main))
        for sound in chunk.sounds:
            track.seconds[sound.second] = sound.samples
            yield from track.read(sound.second - BLOCK_SECONDS - SKEW_SECONDS, [*tracks.values()])
    for track in tracks.values():
        yield from track.read(np.inf, [*tracks.values()])
        yield track.waiting


def _similarity(first: Array, second: Array) -> Array:
    """From 0 to 1, around each frame. It compares spectra, as a codec doesn't keep the waveform."""
    size = 1 << len(first).bit_length()
    cross = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size).conj())
    delay = int(abs(np.roll(cross, MAX_DELAY)[: 2 * MAX_DELAY]).argmax()) - MAX_DELAY
    a, b = _spectra(first), _spectra(np.roll(second, delay))
    ab, aa, bb = (_around(x.sum(axis=1), 4).sum(axis=1) for x in (a * b, a * a, b * b))
    similarity: Array = ab / (np.sqrt(aa * bb) + 1e-12)
    return similarity


def _spectra(samples: Array) -> Array:
    """Of each frame, in bands of 125 Hz up to 4 kHz."""
    power = abs(np.fft.rfft(_frames(samples) * np.hanning(FRAME))[:, 4:132]) ** 2
    spectra: Array = np.sqrt(power.reshape(len(power), -1, 4).sum(axis=2))
    return spectra


def _frames(samples: Array) -> Array:
    return samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)


def _around(values: Array, reach: int) -> Array:
    """A row for each value, of it and its neighbours."""
    return sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)


def _near(marked: Array, reach: int) -> Array:
    return np.asarray(_around(marked, reach).any(axis=1))


def runs(marked: Array) -> list[slice]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return [slice(*ends) for ends in edges.reshape(-1, 2).tolist()]
