"""Pictures and clips in the forms that every browser shows."""

from bisect import bisect_right
from collections.abc import Mapping
from fractions import Fraction
from io import BytesIO
from typing import cast

import av
import cv2
import numpy as np

from reelguard.chunks import SAMPLE_RATE, Sound
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.scaling import fit

CLIP_RATE = 10
# All that is left of a blurred picture, on its longer side. No filter in a browser can be undone.
BLURRED_PIXELS = 8


def as_jpeg(pixels: Pixels, quality: int = 85) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def blurred(pixels: Pixels) -> bytes:
    height, width = pixels.shape[:2]
    few = cv2.resize(pixels, fit(width, height, BLURRED_PIXELS), interpolation=cv2.INTER_AREA)
    smooth = cv2.resize(few, fit(width, height, 128), interpolation=cv2.INTER_CUBIC)
    return as_jpeg(cast(Pixels, cv2.GaussianBlur(smooth, (0, 0), 4)), 80)


def as_clip(
    jpegs: Mapping[float, bytes], start: float, end: float, sounds: Mapping[int, Sound]
) -> bytes:
    """H.264 and AAC. Each picture is shown, however briefly the video showed it."""
    times, file = sorted(jpegs), BytesIO()
    steps = [start + n / CLIP_RATE for n in range(max(1, round((end - start) * CLIP_RATE)))]
    shown = {round(t * 1000): jpegs[times[max(0, bisect_right(times, t) - 1)]] for t in steps}
    shown |= {round(max(time, start) * 1000): jpeg for time, jpeg in jpegs.items()}
    with av.open(file, "w", "mp4") as output:
        video = output.add_stream("libx264", CLIP_RATE, {"preset": "ultrafast", "crf": "26"})
        height, width = _decoded(jpegs[times[0]]).shape[:2]
        video.width, video.height, video.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        video.codec_context.time_base, video.codec_context.thread_count = Fraction(1, 1000), 1
        if sounds:
            _add_sound(output, sounds, start, end)
        for time in sorted(shown):
            frame = av.VideoFrame.from_ndarray(_decoded(shown[time]), "bgr24")
            frame.pts, frame.time_base = time - min(shown), Fraction(1, 1000)
            output.mux(video.encode(frame))
        output.mux(video.encode())
    return file.getvalue()


def _decoded(jpeg: bytes) -> Pixels:
    return cast(Pixels, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))


def _add_sound(
    output: av.container.OutputContainer, sounds: Mapping[int, Sound], start: float, end: float
) -> None:
    seconds = np.zeros((int(end) - int(start) + 1, SAMPLE_RATE), np.float32)
    for second, row in enumerate(seconds, int(start)):
        if sound := sounds.get(second):
            row[: len(sound.samples)] = sound.samples
    samples = seconds.ravel()[round(start % 1 * SAMPLE_RATE) :][
        : max(1024, round((end - start) * SAMPLE_RATE))
    ]
    stream = output.add_stream("aac", SAMPLE_RATE, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.nan_to_num(samples)[None], "fltp", "mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    output.mux(stream.encode(frame) + stream.encode())
