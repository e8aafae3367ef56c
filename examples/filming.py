"""Encodes drawn pictures and sound as a video, for the demo, the proofs and the tests."""

from fractions import Fraction

import av
import numpy as np

FAST = {
    "libx264": {"preset": "veryfast", "x264-params": "scenecut=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:scenecut=0"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "b": "600k"},
    # A positive cpu-used would make the output depend on how busy the machine is.
    "libvpx": {"deadline": "realtime", "cpu-used": "-8", "b": "900k"},
    "libsvtav1": {"preset": "12"},
}


def encode(
    path,
    picture,
    seconds,
    *,
    rate=30,
    times=None,
    codec="libx264",
    options=None,
    muxer=None,
    pix_fmt="yuv420p",
    sound=None,
    prepare=None,
    tracks=(),
):
    """Encode `picture(time)`. `tracks` are further pictures, and `sound(times)` gives samples."""
    if times is None:
        times = [index / rate for index in range(round(seconds * rate))]
    options = FAST.get(codec, {"b": "1500k"}) | {"g": "90"} | (options or {})
    with av.open(str(path), "w", options=muxer or {}) as output:
        streams = {}
        for draw in (picture, *tracks):
            stream = output.add_stream(codec, rate=Fraction(rate), options=dict(options))
            stream.height, stream.width = draw(0).shape[:2]
            stream.pix_fmt = pix_fmt
            if prepare:
                prepare(stream)
            streams[stream] = draw
        if sound:
            _add_sound(output, path, sound, times[-1] + 1 / rate)
        for time in times:
            for stream, draw in streams.items():
                pixels = draw(time)
                layout = "rgb48le" if pixels.dtype == np.uint16 else "rgb24"
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), layout)
                if stream.codec_context.colorspace == 9:
                    frame = frame.reformat(format=pix_fmt, dst_colorspace="BT2020")
                frame.pts, frame.time_base = round(time * rate), 1 / Fraction(rate)
                output.mux(stream.encode(frame))
        for stream in streams:
            output.mux(stream.encode())
    return path


def _add_sound(output, path, sound, seconds):
    stream = output.add_stream("libopus" if path.suffix == ".webm" else "aac", 48000, layout="mono")
    samples = sound(np.arange(round(seconds * 48000)) / 48000).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate, frame.pts = 48000, 0
    output.mux(stream.encode(frame) + stream.encode())
