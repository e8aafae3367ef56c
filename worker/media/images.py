"""Images that FFmpeg reads only in part: tiled HEIC and AVIF, animated WebP, TIFF's pages."""

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import av

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from worker.media.clock import Clock
from worker.media.coverage import Loss
from worker.media.limits import require_pixels
from worker.media.mp4 import read_layout
from worker.media.sound import SoundTrack
from worker.media.track import Track
from worker.media.window import read_at

_CODECS = {"heif": "hevc", "avif": "av1"}
# Milliseconds for a page, which has no duration: long enough that each one is examined.
PAGE = 1000
_BROKEN = (OSError, ValueError, EOFError, SyntaxError, RuntimeError)


def is_image(file: BinaryIO) -> bool:
    head = read_at(file, 0, 12)
    if re.match(rb"(?s)....ftyp(hei[cxms]|mif1|avif)", head):
        return read_layout(file).movies == 0
    return re.match(rb"(?s)RIFF....WEBP|II\*\0|MM\0\*", head) is not None


class ImageSource:
    """Hands its pictures on as uncompressed packets, so that they are read as any video is."""

    sounds: Sequence[SoundTrack] = ()
    cut_short = False

    def __init__(self, file: BinaryIO, settings: Settings) -> None:
        # Most files are videos, which shouldn't wait for these.
        from pi_heif import register_heif_opener
        from PIL import Image

        register_heif_opener()
        # The limit is ours, and is checked before a picture is loaded.
        Image.MAX_IMAGE_PIXELS = None
        try:
            with warnings.catch_warnings(action="ignore"):
                self._image = Image.open(file, formats=["AVIF", "HEIF", "WEBP", "TIFF"])
                self._count: int = getattr(self._image, "n_frames", 1)
        except _BROKEN:
            raise UnreadableError("damaged_file", "The image is damaged or cut short.") from None
        self._settings = settings
        self._faults: list[Loss] = []
        self.name = str(self._image.format).lower()
        self.still = self._count == 1
        self.progress = 0.0
        context = av.CodecContext.create("pam", "r")
        clock = Clock(0.001, PAGE / 1000, 0, may_jump=False)
        self.tracks = [Track(0, _CODECS.get(self.name, self.name), context, clock)]

    def packets(self) -> Iterator[tuple[Track | SoundTrack, "av.Packet[Any]"]]:
        time = 0
        for index in range(self._count):
            try:
                packet = self._packet(index)
            except _BROKEN as error:
                self._faults.append(Loss(time / 1000, time / 1000, "damaged", str(error)))
                continue
            # Browsers show a frame of 10 ms or less for 100.
            claimed = int(self._image.info.get("duration", PAGE)) if self._count > 1 else PAGE
            packet.pts, packet.duration = time, claimed if claimed > 10 else 100
            time += packet.duration
            self.progress = index / self._count
            yield self.tracks[0], packet

    def losses(self, track: Track) -> Iterator[Loss]:
        return iter(self._faults)

    def close(self) -> None:
        del self._image

    def _packet(self, index: int) -> "av.Packet[Any]":
        from PIL import ImageOps

        self._image.seek(index)
        require_pixels(*self._image.size, self._settings)
        picture = ImageOps.exif_transpose(self._image)
        if picture.mode.startswith("I;16"):
            # Pillow would clip these to white.
            picture = picture.convert("I").point(lambda value: value / 256)
        width, height = picture.size
        header = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\n"
        return av.Packet(f"{header}ENDHDR\n".encode() + picture.convert("RGBA").tobytes())
