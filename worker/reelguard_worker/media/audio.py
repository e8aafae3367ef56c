"""Decodes a sound track to mono at 16 kHz, in whole seconds of playback."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from reelguard.chunks import SAMPLE_RATE, Place, Sound
from reelguard_worker.media.packets.track import SoundTrack

# Timestamps are coarser than samples. Within this, sound is taken to run on without a break.
JITTER = 0.04
# Full scale is 1, but some programs write float samples on the scale of integers.
MAX_SAMPLE = 2**31
_FLOAT_TYPES = {"flt": np.float32, "dbl": np.float64}


class AudioDecoder:
    """A second in which nothing could be decoded is left out."""

    def __init__(self, track: SoundTrack) -> None:
        self.track, self._context, self._edits = track, track.context, track.edits
        self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        self._source: tuple[int, str, str] | None = None
        self._position = 0
        self._open: dict[int, NDArray[np.float32]] = {}
        self._failures: list[tuple[float, float]] = []

    @property
    def undecodable(self) -> list[Place]:
        """The spans of a second or more in which every packet failed to decode."""
        long = (span for span in self._failures if span[1] - span[0] >= 1)
        return [place for span in long for place in self._edits.shown(*span)]

    def decode(self, packet: "av.Packet[Any]", start: float, end: float) -> Iterator[Sound]:
        frames = None
        with suppress(av.FFmpegError):
            frames = self._context.decode(packet) if self._context else None
        if frames is None:
            ongoing = self._failures and start - self._failures[-1][1] < 1
            self._failures.append((self._failures.pop()[0] if ongoing else start, end))
            return
        for frame in frames:
            source = (frame.sample_rate, frame.layout.name, frame.format.name)
            if source != self._source:
                self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
                self._source = source
            if abs(start * SAMPLE_RATE - self._position) > JITTER * SAMPLE_RATE:
                self._position = round(start * SAMPLE_RATE)
            start += frame.samples / frame.sample_rate
            frame.pts = None
            _silence_invalid_samples(frame)
            self._keep(self._resampler.resample(frame))
        # The previous second stays open, in case a packet's timestamp is a little early.
        while len(self._open) > 2:
            yield self._close()

    def finish(self) -> Iterator[Sound]:
        if self._source:
            self._keep(self._resampler.resample(None))
        while self._open:
            yield self._close()

    def _keep(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            samples, first = frame.to_ndarray()[0], self._position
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
                self._open[second] = np.zeros(SAMPLE_RATE, np.float32)
            self._open[second][offset : offset + len(part)] = part
            position += len(part)

    def _close(self) -> Sound:
        second = next(iter(self._open))
        return Sound(second, self._open.pop(second))


def _silence_invalid_samples(frame: av.AudioFrame) -> None:
    """Zero NaN, infinite and huge samples, which resampling would spread over their neighbours."""
    if dtype := _FLOAT_TYPES.get(frame.format.packed.name):
        count = frame.samples * (1 if frame.format.is_planar else frame.layout.nb_channels)
        for plane in frame.planes:
            samples = np.frombuffer(memoryview(plane), dtype, count)
            samples[~(np.abs(samples) <= MAX_SAMPLE)] = 0
