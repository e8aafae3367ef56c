"""Files with sound tracks and captions, and what the decoder hands on of them."""

from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np

from reelguard.chunks import SoundChunk, TextChunk
from reelguard.settings import Settings
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.video import open_video

WORDS = Needs(all_sound=True, captions=True)


def read_words(path, needs=WORDS):
    with path.open("rb") as file, open_video(file, Settings()) as video:
        chunks = list(video.chunks(needs))
        return SimpleNamespace(
            media=video.seen.media,
            coverage=video.seen.coverage(needs),
            coverage_of=video.seen.coverage,
            chunks=chunks,
            cues=[cue for x in chunks if isinstance(x, TextChunk) for cue in x.passages],
        )


def samples_of(chunks, track=0):
    own = (x for x in chunks if isinstance(x, SoundChunk) and x.track == track)
    return np.concatenate([sound.samples for chunk in own for sound in chunk.sounds])


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples)


def note(hertz, seconds=3):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * 16000)) / 16000)


def record(path, *tracks, codec="aac", layout="mono", video=None, default=0):
    """Each track is its samples, or a row of them for each channel. `video` is copied in."""
    with av.open(str(path), "w") as output:
        streams = [output.add_stream(codec, 16000, layout=layout) for _ in tracks]
        for number, stream in enumerate(streams):
            stream.disposition = int(number == default)
            stream.bit_rate = 64000
        if video:
            _copy(output, video)
        for stream, samples in zip(streams, tracks, strict=True):
            rows = np.atleast_2d(samples).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(rows, "fltp", layout)
            frame.sample_rate, frame.pts = 16000, 0
            output.mux(stream.encode(frame) + stream.encode())
    return path


def subtitle(path, video, *tracks):
    """Each track is a codec's name and its packets, as (start, seconds, bytes)."""
    with av.open(str(path), "w") as output:
        streams = [output.add_mux_stream(codec) for codec, _ in tracks]
        _copy(output, video)
        for stream, (_, packets) in zip(streams, tracks, strict=True):
            for start, seconds, data in packets:
                packet = av.Packet(data)
                packet.stream, packet.time_base = stream, Fraction(1, 1000)
                packet.pts = packet.dts = round(start * 1000)
                packet.duration = round(seconds * 1000)
                output.mux(packet)
    return path


def _copy(output, path):
    with av.open(str(path)) as source:
        stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            packet.stream = stream
            output.mux(packet)
