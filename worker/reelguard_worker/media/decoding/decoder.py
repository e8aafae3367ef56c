"""Decoders that record errors instead of stopping, and a pool that reuses them."""

import logging
import re
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import cast

import av
from av.codec.context import Flags
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from reelguard.errors import InvalidError
from reelguard.settings import Settings
from reelguard_worker.media.packets.track import CodedFrame, Gop
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sources import limits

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

Decoded = tuple[CodedFrame, av.VideoFrame]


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
        keep_alive: Callable[[], None],
        threads: int = 1,
    ) -> None:
        self.context = context
        self.faults: list[tuple[CodedFrame, str]] = []
        self._settings, self._keep_alive = settings, keep_alive
        self._pending: dict[int | None, CodedFrame] = {}
        self._last: CodedFrame | None = None
        self._gaps = False
        if not context.is_open:
            context.thread_count, context.thread_type = threads, "FRAME"
            context.options = limits.decoder_options(settings) | options

    @property
    def pixel_aspect(self) -> float:
        return float(self.context.sample_aspect_ratio or 1)

    def read_headers(self, header_frames: Iterable[CodedFrame]) -> None:
        """Decode these frames only so that the decoder reads their headers."""
        list(self.feed(header_frames))
        self.reset()

    def expect_gaps(self, gaps: bool) -> None:
        """HEVC's decoder takes any frame that is left out for damage, even one that is not used."""
        self._gaps = gaps and self.context.name == "hevc"
        if self._gaps:
            self.context.flags |= Flags.output_corrupt
        else:
            self.context.flags &= ~Flags.output_corrupt

    def feed(
        self, frames: Iterable[CodedFrame], wanted: Container[CodedFrame] | None = None
    ) -> Iterator[Decoded]:
        for coded in frames:
            # dav1d reads this once, when it opens.
            skip = wanted is not None and coded not in wanted and self.context.is_open
            self.context.skip_frame = "NONREF" if skip else "DEFAULT"
            yield from self._decode(coded)

    def drain(self) -> Iterator[Decoded]:
        return self._decode(None)

    def reset(self) -> None:
        self.context.flush_buffers()
        self.expect_gaps(False)
        self._pending, self.faults, self._last = {}, [], None

    def _decode(self, coded: CodedFrame | None) -> Iterator[Decoded]:
        if coded:
            self._last = self._pending[coded.serial] = coded
            self._pending.pop(coded.serial - 256, None)
        if self._last is None:
            return
        self._keep_alive()
        frames, fault = [], None
        with av.logging.Capture() as logs:
            try:
                frames = self.context.decode(coded.packet if coded else None)
            except av.FFmpegError as error:
                fault = error.strerror
        for _, _, message in logs:
            limits.require_logged_pixels(message, self._settings)
            if self._gaps and message.startswith("Could not find ref"):
                continue
            # H.264 logs errors on intact video too, but marks each frame that it had to conceal.
            if self.context.name != "h264" and not _HARMLESS.search(message):
                fault = message.strip()
        if fault:
            self.faults.append((self._last, f"the decoder said: {fault}"))
        for frame in frames:
            limits.require_pixels(frame.width, frame.height, self._settings)
            source = self._pending.get(frame.pts, self._last)
            if frame.is_corrupt and not self._gaps:
                self.faults.append((source, "the decoder had to conceal part of a frame"))
            yield source, frame


# Without the loop filter, errors build up from frame to frame, and faster at low bit rates.
# Only scaling far down averages them out. docs/speed.md has the measurements.
MAX_UNFILTERED_FRAMES = 72
MIN_UNFILTERED_BITS_PER_PIXEL = 0.08
MIN_UNFILTERED_PIXELS = 1280 * 720
EXPORT_VECTORS = {"flags2": "+export_mvs"}
GPU_CODECS = ("h264", "hevc", "vp9")


@dataclass(frozen=True)
class DecodeMode:
    skip_loop_filter: bool = False
    threads: int = 1
    on_gpu: bool = False


PLAIN = DecodeMode()


def _cuda() -> HWAccel:
    # The process's one context, which torch uses too. By default each decoder makes its own.
    return HWAccel("cuda", options={"primary_ctx": "1"})


def require_gpu_decoder(settings: Settings) -> None:
    if settings.gpu_decoding:
        _first_gpu_decoder()


@cache
def _first_gpu_decoder() -> av.CodecContext:
    """Cached to keep the CUDA context open. FFmpeg refuses one that torch has opened first."""
    try:
        return av.CodecContext.create("h264", "r", _cuda())
    except (av.FFmpegError, ValueError, NotImplementedError) as error:
        message = f"REELGUARD_GPU_DECODING is on, but no NVIDIA decoder can be opened ({error})."
        raise InvalidError("no_gpu", message) from None


class DecoderPool:
    def __init__(
        self,
        original: VideoCodecContext,
        settings: Settings,
        needs: Needs,
        keep_alive: Callable[[], None],
    ) -> None:
        self._original, self._settings, self._keep_alive = original, settings, keep_alive
        self._options = EXPORT_VECTORS if needs.motion else {}
        self._needs = needs
        self._on_gpu = settings.gpu_decoding and original.name in GPU_CODECS
        self.own = Decoder(original, settings, self._options, keep_alive)
        """The container's own decoder, the only one that has all of the track's metadata."""
        self._header_frames: tuple[CodedFrame, ...] = ()
        self._idle: dict[DecodeMode, list[Decoder]] = {}
        self._lock = Lock()

    def can_skip_loop_filter(self, gop: Gop) -> bool:
        """Whether scores will hold if this GOP is decoded without its loop filter."""
        pixels, frames = self._original.width * self._original.height, len(gop.frames)
        if self._original.name not in ("h264", "hevc") or pixels < MIN_UNFILTERED_PIXELS:
            return False
        min_bits = MIN_UNFILTERED_BITS_PER_PIXEL * pixels * frames
        return frames <= MAX_UNFILTERED_FRAMES and 8 * gop.size >= min_bits

    def fastest_mode(self, gop: Gop) -> DecodeMode:
        """The fastest mode for a planned decode. If it fails, the GOP is decoded in full."""
        # A bundle must see in serving exactly what it saw in training, and threads make H.264's
        # motion vectors differ between runs.
        if self._needs.ticks or self._needs.excerpts:
            return DecodeMode(on_gpu=self._on_gpu and not self._needs.motion)
        # Only the last GOP has idle cores. Only these codecs report damage from every thread.
        alone = gop.last and self._original.name in ("h264", "vp9") and not self._on_gpu
        return DecodeMode(
            not self._needs.exact and self.can_skip_loop_filter(gop),
            self._settings.threads if alone else 1,
            self._on_gpu,
        )

    def new(self, gop: Gop, mode: DecodeMode = PLAIN) -> Decoder:
        options = self._options | ({"skip_loop_filter": "all"} if mode.skip_loop_filter else {})
        context = self._context(mode)
        decoder = Decoder(context, self._settings, options, self._keep_alive, mode.threads)
        decoder.read_headers(gop.header_frames)
        return decoder

    @contextmanager
    def borrow(self, gop: Gop, mode: DecodeMode = PLAIN) -> Iterator[Decoder]:
        with self._lock:
            if gop.header_frames != self._header_frames:
                self._header_frames, self._idle = gop.header_frames, {}
            idle = self._idle.setdefault(mode, [])
            decoder = idle.pop() if idle else None
        decoder = decoder or self.new(gop, mode)
        yield decoder
        # One that has met damage, or new headers, may not read the next GOP as a fresh one would.
        known = next((each.headers for each in reversed(gop.header_frames)), b"")
        if not decoder.faults and all(f.headers in (b"", known) for f in gop.frames):
            decoder.reset()
            idle.append(decoder)

    def _context(self, mode: DecodeMode) -> VideoCodecContext:
        if mode.on_gpu:
            try:
                return copy_context(self._original, _cuda())
            except av.FFmpegError as error:
                self._on_gpu = False
                logging.getLogger(__name__).warning("Decoding on the CPU: the GPU said %s", error)
        return copy_context(self._original)
