"""A track's idle decoders, kept because a new one must allocate all its frames again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from av.video.codeccontext import VideoCodecContext

from reelguard.settings import Settings
from worker.media.decoder import Decoder, copy_context
from worker.media.track import Gop, Sample

# Without the loop filter, errors build up from frame to frame, faster the fewer bits there are to
# mend them. Only scaling far down averages them out. docs/speed.md has the measurements.
ROUGH_FRAMES = 72
ROUGH_BITS_PER_PIXEL = 0.08
ROUGH_PIXELS = 1280 * 720


class Decoders:
    def __init__(
        self,
        original: VideoCodecContext,
        settings: Settings,
        motion: bool,
        pulse: Callable[[], None],
    ) -> None:
        self._original, self._settings, self._pulse = original, settings, pulse
        self._options = {"flags2": "+export_mvs"} if motion else {}
        self.own = Decoder(original, settings, self._options, pulse)
        """The container's own, which alone knows all that the container says of the track."""
        self._primers: tuple[Sample, ...] = ()
        self._idle: dict[bool, list[Decoder]] = {}
        self._lock = Lock()

    def can_be_rough(self, gop: Gop) -> bool:
        """Whether scores will hold if this GOP is decoded without its loop filter."""
        pixels, frames = self._original.width * self._original.height, len(gop.samples)
        rich = pixels >= ROUGH_PIXELS and 8 * gop.size >= ROUGH_BITS_PER_PIXEL * pixels * frames
        return self._original.name in ("h264", "hevc") and frames <= ROUGH_FRAMES and rich

    def new(self, gop: Gop, rough: bool = False) -> Decoder:
        options = self._options | ({"skip_loop_filter": "all"} if rough else {})
        decoder = Decoder(copy_context(self._original), self._settings, options, self._pulse)
        decoder.prime(gop.primers)
        return decoder

    @contextmanager
    def borrow(self, gop: Gop, rough: bool = False) -> Iterator[Decoder]:
        with self._lock:
            if gop.primers != self._primers:
                self._primers, self._idle = gop.primers, {}
            idle = self._idle.setdefault(rough, [])
            decoder = idle.pop() if idle else None
        decoder = decoder or self.new(gop, rough)
        yield decoder
        # One that has met damage, or new headers, may not read the next GOP as a fresh one would.
        known = next((primer.headers for primer in reversed(gop.primers)), b"")
        if not decoder.faults and all(s.headers in (b"", known) for s in gop.samples):
            decoder.reset()
            idle.append(decoder)
