"""One decoder, fed packet by packet, that notes what goes wrong instead of stopping."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from typing import cast

import av
from av.codec.context import Flags
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from reelguard.settings import Settings
from worker.media.limits import decoder_options, require_logged_pixels, require_pixels
from worker.media.track import Sample

_COPIED = (
    "extradata",
    "codec_tag",
    "width",
    "height",
    "pix_fmt",
    "bits_per_coded_sample",
    "reorder_depth",
    "sample_aspect_ratio",
    "color_range",
    "color_primaries",
    "color_trc",
    "colorspace",
)
# Errors about metadata beside the picture, which cameras often get wrong.
_HARMLESS = re.compile(r"SEI|RPU|DOVI|EXIF|APP fields|ICC|T\.35|time ?code|film grain", re.I)

Decoded = tuple[Sample, av.VideoFrame]


def copy_context(original: VideoCodecContext, hardware: HWAccel | None = None) -> VideoCodecContext:
    context = cast(VideoCodecContext, av.CodecContext.create(original.codec, hwaccel=hardware))
    for name in _COPIED:
        if (value := getattr(original, name)) is not None:
            setattr(context, name, value)
    return context


class Decoder:
    def __init__(
        self,
        context: VideoCodecContext,
        settings: Settings,
        options: dict[str, str],
        pulse: Callable[[], None],
        threads: int = 1,
    ) -> None:
        self.context = context
        self.faults: list[tuple[Sample, str]] = []
        self._settings, self._pulse = settings, pulse
        self._pending: dict[int | None, Sample] = {}
        self._last: Sample | None = None
        self._gaps = False
        if not context.is_open:
            context.thread_count, context.thread_type = threads, "FRAME"
            context.options = decoder_options(settings) | options

    @property
    def pixel_aspect(self) -> float:
        return float(self.context.sample_aspect_ratio or 1)

    def prime(self, primers: Iterable[Sample]) -> None:
        """Decode these packets for their headers alone."""
        list(self.feed(primers))
        self.reset()

    def expect_gaps(self, gaps: bool) -> None:
        """HEVC's decoder takes any frame that is left out for damage, even one that is not used."""
        self._gaps = gaps and self.context.name == "hevc"
        if self._gaps:
            self.context.flags |= Flags.output_corrupt
        else:
            self.context.flags &= ~Flags.output_corrupt

    def feed(
        self, samples: Iterable[Sample], wanted: Container[Sample] | None = None
    ) -> Iterator[Decoded]:
        for sample in samples:
            # dav1d reads this once, when it opens.
            skip = wanted is not None and sample not in wanted and self.context.is_open
            self.context.skip_frame = "NONREF" if skip else "DEFAULT"
            yield from self._decode(sample)

    def drain(self) -> Iterator[Decoded]:
        return self._decode(None)

    def reset(self) -> None:
        self.context.flush_buffers()
        self.expect_gaps(False)
        self._pending, self.faults, self._last = {}, [], None

    def _decode(self, sample: Sample | None) -> Iterator[Decoded]:
        if sample:
            self._last = self._pending[sample.serial] = sample
            self._pending.pop(sample.serial - 256, None)
        if self._last is None:
            return
        self._pulse()
        frames, fault = [], None
        with av.logging.Capture() as logs:
            try:
                frames = self.context.decode(sample.packet if sample else None)
            except av.FFmpegError as error:
                fault = error.strerror
        for _, _, message in logs:
            require_logged_pixels(message, self._settings)
            if self._gaps and message.startswith("Could not find ref"):
                continue
            # H.264 logs errors on sound streams too, but marks each frame that it had to conceal.
            if self.context.name != "h264" and not _HARMLESS.search(message):
                fault = message.strip()
        if fault:
            self.faults.append((self._last, f"the decoder said: {fault}"))
        for frame in frames:
            require_pixels(frame.width, frame.height, self._settings)
            source = self._pending.get(frame.pts, self._last)
            if frame.is_corrupt and not self._gaps:
                self.faults.append((source, "the decoder had to conceal part of a frame"))
            yield source, frame
