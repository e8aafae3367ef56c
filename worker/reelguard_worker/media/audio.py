"""Decodes a sound track to mono at 16 kHz, in whole seconds of playback."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from reelguard.chunks import SAMPLE_RATE, Place, Sound, SoundChunk
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.track import SoundTrack

# Timestamps are coarser than samples. Within this, sound is taken to run on without a break.
JITTER = 0.04
# Full scale is 1, but some programs write float samples on the scale of integers.
MAX_SAMPLE = 2**31
_FLOAT_TYPES = {"flt": np.float32, "dbl": np.float64}


@dataclass(frozen=True)
class SharedSoundChunk(SoundChunk):
    """The main track when both `sound` and `all_sound` are needed. `sounds` is for `sound`."""

    all_channels: SoundChunk = field(kw_only=True)


class AudioDecoder:
    """A second in which nothing could be decoded is left out."""

    def __init__(self, track: SoundTrack, main: bool, mono: bool, all_channels: bool) -> None:
        """`mono` asks for FFmpeg's downmix, and `all_channels` for one that loses no channel."""
        self.track, self._main = track, main
        self._mixers = [_Mixer(track.edits, x) for x in [False] * mono + [True] * all_channels]
        self._decoded = False
        self._failures: list[tuple[float, float]] = []

    @property
    def undecodable(self) -> list[Place]:
        """Where every packet failed to decode, for a second or more or in the whole track."""
        long = (span for span in self._failures if span[1] - span[0] >= 1 or not self._decoded)
        return [place for span in long for place in self.track.edits.shown(*span)]

    def decode(self, packet: "av.Packet[Any]", start: float, end: float) -> Iterator[SoundChunk]:
        context, time = self.track.context, start
        with suppress(av.FFmpegError):
            if context:
                for frame in context.decode(packet):
                    frame.pts = None
                    _silence_invalid_samples(frame)
                    for mixer in self._mixers:
                        mixer.add(frame, time)
                    time += frame.samples / frame.sample_rate
                    self._decoded = True
                # The previous second stays open, in case a packet's timestamp is a little early.
                return self._chunk([mixer.close(keep=2) for mixer in self._mixers])
        ongoing = self._failures and start - self._failures[-1][1] < 1
        self._failures.append((self._failures.pop()[0] if ongoing else start, end))
        return iter(())

    def finish(self) -> Iterator[SoundChunk]:
        return self._chunk([mixer.finish() for mixer in self._mixers])

    def _chunk(self, mixes: list[list[Sound]]) -> Iterator[SoundChunk]:
        if any(mixes):
            number, main = self.track.number, self._main
            last = SoundChunk(mixes[-1], number, main)
            yield SharedSoundChunk(mixes[0], number, main, all_channels=last) if mixes[1:] else last


class _Mixer:
    """Resamples a track's frames to one channel, and places them in seconds of playback."""

    def __init__(self, edits: EditList, all_channels: bool) -> None:
        self._edits, self._all_channels = edits, all_channels
        self._resampler: av.AudioResampler | None = None
        self._source: tuple[int, str, str] | None = None
        self._position = 0
        self._open: dict[int, NDArray[np.float32]] = {}

    def add(self, frame: av.AudioFrame, start: float) -> None:
        source = (frame.sample_rate, frame.layout.name, frame.format.name)
        if self._resampler is None or source != self._source:
            layout = None if self._all_channels else "mono"
            self._resampler, self._source = av.AudioResampler("flt", layout, SAMPLE_RATE), source
        if abs(start * SAMPLE_RATE - self._position) > JITTER * SAMPLE_RATE:
            self._position = round(start * SAMPLE_RATE)
        # A resampler that has raised can't be used again.
        resampler, self._resampler = self._resampler, None
        self._keep(resampler.resample(frame))
        self._resampler = resampler

    def finish(self) -> list[Sound]:
        if self._resampler:
            self._keep(self._resampler.resample(None))
        return self.close(keep=0)

    def close(self, keep: int) -> list[Sound]:
        seconds = list(self._open)[: -keep or None]
        return [Sound(second, _combine(self._open.pop(second))) for second in seconds]

    def _keep(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            samples, first = frame.to_ndarray().reshape(frame.samples, -1), self._position
            samples = _mid_and_side(samples) if self._all_channels else samples
            self._position += len(samples)
            for edit in self._edits.touching(first / SAMPLE_RATE, self._position / SAMPLE_RATE):
                skip = round(max(0, max(edit.start, -edit.shift) * SAMPLE_RATE - first))
                stop = round(min(len(samples), edit.end * SAMPLE_RATE - first))
                self._write(first + skip + round(edit.shift * SAMPLE_RATE), samples[skip:stop])

    def _write(self, position: int, samples: NDArray[Any]) -> None:
        while len(samples):
            second, offset = divmod(max(0, position), SAMPLE_RATE)
            part, samples = samples[: SAMPLE_RATE - offset], samples[SAMPLE_RATE - offset :]
            if second not in self._open:
                self._open[second] = np.zeros((SAMPLE_RATE, samples.shape[1]), np.float32)
            self._open[second][offset : offset + len(part)] = part
            position += len(part)


def _mid_and_side(samples: NDArray[Any]) -> NDArray[Any]:
    """The sum of the channels, and a weighted difference, which holds what cancels in the sum."""
    count = samples.shape[1]
    side = np.linspace(1, -1, count) * (count > 1)
    return np.asarray(samples @ np.column_stack([np.ones(count), side]) / min(count, 2))


def _combine(second: NDArray[np.float32]) -> NDArray[np.float32]:
    """The side signal is added a quarter of a cycle late, so it can't cancel the mid signal."""
    mid, *side = second.T
    if not side:
        return np.ascontiguousarray(mid)
    mixed = mid + np.fft.irfft(np.fft.rfft(side[0]) * -1j) if side[0].any() else mid
    return np.asarray(mixed / max(1, np.abs(mixed).max()), np.float32)


def _silence_invalid_samples(frame: av.AudioFrame) -> None:
    """Zero NaN, infinite and huge samples, which resampling would spread over their neighbours."""
    if dtype := _FLOAT_TYPES.get(frame.format.packed.name):
        count = frame.samples * (1 if frame.format.is_planar else frame.layout.nb_channels)
        for plane in frame.planes:
            samples = np.frombuffer(memoryview(plane), dtype, count)
            samples[~(np.abs(samples) <= MAX_SAMPLE)] = 0
