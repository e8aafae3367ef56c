"""A track's idle decoders, kept because a new one must allocate all its frames again."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock

import av
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from reelguard.errors import InvalidError
from reelguard.settings import Settings
from worker.media.decoder import Decoder, copy_context
from worker.media.stretch import Needs
from worker.media.track import Gop, Sample

# Without the loop filter, errors build up from frame to frame, faster the fewer bits there are to
# mend them. Only scaling far down averages them out. docs/speed.md has the measurements.
ROUGH_FRAMES = 72
ROUGH_BITS_PER_PIXEL = 0.08
ROUGH_PIXELS = 1280 * 720
EXPORT_VECTORS = {"flags2": "+export_mvs"}
GPU_CODECS = ("h264", "hevc", "vp9")


@dataclass(frozen=True)
class Way:
    rough: bool = False
    threads: int = 1
    on_gpu: bool = False


PLAIN = Way()


def _cuda() -> HWAccel:
    # The process's one context, which torch uses too. By default each decoder makes its own.
    return HWAccel("cuda", options={"primary_ctx": "1"})


@cache
def require_gpu_decoder() -> av.CodecContext:
    """Kept, so that the context stays open. FFmpeg refuses one that torch has opened first."""
    try:
        return av.CodecContext.create("h264", "r", _cuda())
    except (av.FFmpegError, ValueError, NotImplementedError) as error:
        message = f"REELGUARD_GPU_DECODING is on, but no NVIDIA decoder can be opened ({error})."
        raise InvalidError("no_gpu", message) from None


class Decoders:
    def __init__(
        self,
        original: VideoCodecContext,
        settings: Settings,
        needs: Needs,
        pulse: Callable[[], None],
    ) -> None:
        self._original, self._settings, self._pulse = original, settings, pulse
        self._options = EXPORT_VECTORS if needs.motion else {}
        self._needs = needs
        self._on_gpu = settings.gpu_decoding and original.name in GPU_CODECS
        self.own = Decoder(original, settings, self._options, pulse)
        """The container's own, which alone knows all that the container says of the track."""
        self._primers: tuple[Sample, ...] = ()
        self._idle: dict[Way, list[Decoder]] = {}
        self._lock = Lock()

    def can_be_rough(self, gop: Gop) -> bool:
        """Whether scores will hold if this GOP is decoded without its loop filter."""
        pixels, frames = self._original.width * self._original.height, len(gop.samples)
        rich = pixels >= ROUGH_PIXELS and 8 * gop.size >= ROUGH_BITS_PER_PIXEL * pixels * frames
        return self._original.name in ("h264", "hevc") and frames <= ROUGH_FRAMES and rich

    def quickest(self, gop: Gop) -> Way:
        """For a plan, which falls back on the plain way if anything goes wrong."""
        # A bundle must see in serving exactly what it saw in training, and threads make H.264's
        # motion vectors differ between runs.
        if self._needs.ticks or self._needs.excerpts:
            return Way(on_gpu=self._on_gpu and not self._needs.motion)
        # GOPs fill the cores, but for the last. Only these two report damage from any thread.
        alone = gop.last and self._original.name in ("h264", "vp9") and not self._on_gpu
        return Way(self.can_be_rough(gop), self._settings.threads if alone else 1, self._on_gpu)

    def new(self, gop: Gop, way: Way = PLAIN) -> Decoder:
        options = self._options | ({"skip_loop_filter": "all"} if way.rough else {})
        decoder = Decoder(self._context(way), self._settings, options, self._pulse, way.threads)
        decoder.prime(gop.primers)
        return decoder

    @contextmanager
    def borrow(self, gop: Gop, way: Way = PLAIN) -> Iterator[Decoder]:
        with self._lock:
            if gop.primers != self._primers:
                self._primers, self._idle = gop.primers, {}
            idle = self._idle.setdefault(way, [])
            decoder = idle.pop() if idle else None
        decoder = decoder or self.new(gop, way)
        yield decoder
        # One that has met damage, or new headers, may not read the next GOP as a fresh one would.
        known = next((primer.headers for primer in reversed(gop.primers)), b"")
        if not decoder.faults and all(s.headers in (b"", known) for s in gop.samples):
            decoder.reset()
            idle.append(decoder)

    def _context(self, way: Way) -> VideoCodecContext:
        if way.on_gpu:
            try:
                return copy_context(self._original, _cuda())
            except av.FFmpegError as error:
                self._on_gpu = False
                logging.getLogger(__name__).warning("Decoding on the CPU: the GPU said %s", error)
        return copy_context(self._original)
