"""Synthesised speech for tests, as samples or in a file."""

import subprocess
from functools import cache
from io import BytesIO

import av
import numpy as np

from reelguard.plugins import SAMPLE_RATE
from tests.footage import film

CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".ogg": "libopus"}


@cache
def say(text, voice="en-us"):
    """Mono samples at `SAMPLE_RATE`. `espeak-ng --voices` lists the voices."""
    command = ["espeak-ng", "-v", voice, "-s", "150", "--stdout", "--stdin"]
    wave = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    return read_sound(BytesIO(wave))


def timeline(seconds, *placed):
    """Silence, with each (start, samples) mixed in."""
    samples = np.zeros(round(seconds * SAMPLE_RATE), np.float32)
    for start, part in placed:
        samples[round(start * SAMPLE_RATE) :][: len(part)] += part
    return samples


def read_sound(file):
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    with av.open(file) as container:
        frames = [*container.decode(audio=0), None]
        return np.concatenate([x.to_ndarray()[0] for f in frames for x in resampler.resample(f)])


def sound_file(path, *tracks):
    """A file with sound alone, in the format that its suffix names."""
    with av.open(str(path), "w") as output:
        codec = CODECS.get(path.suffix, "aac")
        streams = [output.add_stream(codec, SAMPLE_RATE, layout="mono") for _ in tracks]
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            output.mux(stream.encode(frame) + stream.encode())
    return path


def film_with_sound(path, samples, **how):
    """A film as long as its sound. `how` is passed to `film`."""
    times = np.arange(len(samples)) / SAMPLE_RATE
    how = {"seconds": len(samples) / SAMPLE_RATE, "rate": 5} | how
    return film(path, sound=lambda at: np.interp(at, times, samples, right=0), **how)
