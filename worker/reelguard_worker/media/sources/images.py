"""Images that FFmpeg reads only in part: HEIC, AVIF, animated WebP, TIFF's pages and JPEG XL."""

import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import av
import numpy as np
from numpy.typing import NDArray

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.packets.clock import Clock
from reelguard_worker.media.packets.track import CaptionTrack, Loss, SoundTrack, Track
from reelguard_worker.media.sources.limits import MAX_FRAME_PIXELS, require_frames, require_pixels
from reelguard_worker.media.sources.ranges import read_at, size_of
from reelguard_worker.media.sources.regions import ImageLayout, Part, unreadable
from reelguard_worker.media.sources.source import Packets
from reelguard_worker.media.sources.structure.tiff import Directory, Tiff

if TYPE_CHECKING:
    from PIL.Image import Image

PILLOW_FORMATS = ("heif", "webp", "tiff", "jpegxl")
_CODECS = {"heif": "hevc", "avif": "av1"}
# Milliseconds for a page, which has no duration: long enough that each one is examined.
PAGE = 1000
# Larger pictures are handed on reduced, since packets are not compressed and several are held.
MAX_STILL_PIXELS = 4096 * 4096
# The limit for a page that Pillow can't read, since the page and its file are held in memory.
MAX_ARRAY_BYTES = 2**28
# Bytes that may follow JPEG XL's code unnoticed.
JXL_SLACK = 2**14
BITS, PHOTOMETRIC, ORIENTATION, SAMPLES, PLANAR, SAMPLE_FORMAT = 258, 262, 274, 277, 284, 339
DEPTH = 32997
_BROKEN = (
    *(OSError, ValueError, EOFError, SyntaxError, RuntimeError),
    *(TypeError, LookupError, OverflowError, struct.error),
)
_TUPLES = {"L": "GRAYSCALE", "RGB": "RGB", "RGBA": "RGB_ALPHA"}


class ImageSource:
    """Hands its pictures on as uncompressed packets, so that they are read as any video is."""

    cut_short = captions_in_video = False
    late_sounds = late_captions = 0
    held_until = 0.0

    def __init__(self, layout: ImageLayout, settings: Settings) -> None:
        # Imported late, so that reading a video doesn't wait for them.
        from pi_heif import register_heif_opener
        from PIL import Image

        register_heif_opener()
        # The limit is ours, and is checked before a picture is loaded.
        Image.MAX_IMAGE_PIXELS = None
        require_frames(layout, settings)
        self._layout, self._settings, self._count = layout, settings, len(layout.sizes) or 1
        self._image: Image.Image | None = None
        with suppress(*_BROKEN), warnings.catch_warnings(action="ignore"):
            self._image = Image.open(layout.file, formats=["AVIF", "HEIF", "WEBP", "TIFF"])
        if self._image is None and not (layout.format in ("tiff", "jpegxl") and layout.sizes):
            raise UnreadableError("damaged_file", "The image is damaged or cut short.")
        self.name = str(self._image.format).lower() if self._image else layout.format
        sizes = layout.sizes or [self._image.size if self._image else (0, 0)]
        require_pixels(*sizes[0], settings)
        self.pixels = sum(map(math.prod, sizes))
        self._faults: list[Loss] = []
        self.still = self._count == 1
        self.progress, self.sounds, self.captions = 0.0, list[SoundTrack](), list[CaptionTrack]()
        context = av.CodecContext.create("pam", "r")
        clock = Clock(0.001, PAGE / 1000, 0, may_jump=False)
        self.tracks = [Track(0, _CODECS.get(self.name, self.name), context, clock)]

    def packets(self) -> Packets:
        time = 0
        for index in range(self._count):
            try:
                with warnings.catch_warnings(action="ignore"):
                    packet = self._packet(self._picture(index))
            except _BROKEN as error:
                self._faults.append(Loss(time / 1000, time / 1000, "damaged", str(error)))
                continue
            # Browsers show a frame of 10 ms or less for 100.
            info = self._image.info if self._image and self._count > 1 else {}
            claimed = int(info.get("duration", PAGE))
            packet.pts, packet.duration = time, claimed if claimed > 10 else 100
            time += packet.duration
            self.progress = index / self._count
            yield self.tracks[0], packet
        self.close()

    def losses(self, track: Track) -> Iterator[Loss]:
        return iter(self._faults)

    def parts(self) -> Iterator[Part]:
        yield from self._layout.parts
        if self.name == "jpegxl" and self._has_trailing_bytes():
            yield unreadable("the data after the picture")

    def close(self) -> None:
        self._image = None

    def _picture(self, index: int) -> "Image":
        from PIL import ImageOps

        if self.name == "jpegxl":
            return _from_array(_decode_jxl(self._data))
        page = self._pages[index] if self.name == "tiff" else None
        picture = None
        # Pillow reads few of the formats that TIFF has for numbers, and clips those to 8 bits.
        unusual = page and (page.first(BITS) > 16 or page.first(SAMPLE_FORMAT, 1) > 1)
        if page and unusual and page.first(PHOTOMETRIC) < 3:
            picture = self._tiff_page(index, page)
        elif self._image:
            if self._count > 1:
                self._image.seek(index)
            require_pixels(*self._image.size, self._settings)
            picture = self._image
        if picture is None:
            raise ValueError("its kind of samples or compression is not read")
        ImageOps.exif_transpose(picture, in_place=True)
        return _from_array(np.asarray(picture)) if picture.mode[0] in "IF" else picture

    def _tiff_page(self, index: int, page: Directory) -> "Image":
        import imagecodecs

        size = math.prod(self._layout.sizes[index]) * page.first(SAMPLES, 1) * page.first(BITS) // 8
        if max(size, size_of(self._layout.file)) > MAX_ARRAY_BYTES or page.first(DEPTH) > 1:
            raise ValueError(f"its samples take over {MAX_ARRAY_BYTES:,} bytes")
        samples = imagecodecs.tiff_decode(self._data, index)
        if samples.ndim == 3 and page.first(PLANAR) == 2:
            samples = np.moveaxis(samples, 0, -1)
        picture = _from_array(samples, inverted=page.first(PHOTOMETRIC) == 0)
        picture.getexif()[ORIENTATION] = page.first(ORIENTATION, 1)
        return picture

    def _packet(self, picture: "Image") -> "av.Packet[Any]":
        self.tracks[0].size = self.tracks[0].size or picture.size
        grey = picture.mode in ("1", "L")
        mode = "RGBA" if picture.has_transparency_data else "L" if grey else "RGB"
        picture = picture if picture.mode == mode else picture.convert(mode)
        limit = MAX_STILL_PIXELS if self.still else MAX_FRAME_PIXELS
        if (factor := math.ceil(math.sqrt(math.prod(picture.size) / limit))) > 1:
            from PIL.Image import merge

            # Band by band, or the colour under a transparent part would be lost.
            picture = merge(mode, [picture.getchannel(band).reduce(factor) for band in mode])
        header = f"P7\nWIDTH {picture.width}\nHEIGHT {picture.height}\nDEPTH {len(mode)}\n"
        header += f"MAXVAL 255\nTUPLTYPE {_TUPLES[mode]}\nENDHDR\n"
        return av.Packet(header.encode() + picture.tobytes())

    def _has_trailing_bytes(self) -> bool:
        """Only decoding shows where JPEG XL's code ends."""
        with suppress(*_BROKEN):
            return _decode_jxl(self._data.rstrip(b"\0")[:-JXL_SLACK]).size > 0
        return False

    @cached_property
    def _data(self) -> bytes:
        return read_at(self._layout.file, 0, size_of(self._layout.file))

    @cached_property
    def _pages(self) -> list[Directory]:
        tiff = Tiff(self._layout.file)
        return list(tiff.chain(tiff.start).values())


def _decode_jxl(data: bytes) -> NDArray[Any]:
    import imagecodecs

    samples: NDArray[Any] = imagecodecs.jpegxl_decode(data, 0, numthreads=1)
    return samples


def _from_array(samples: NDArray[Any], inverted: bool = False) -> "Image":
    """Numbers of more than 8 bits have no usual range, so they are stretched, as viewers do."""
    from PIL import Image

    samples = np.atleast_3d(samples)[..., :4]
    if samples.dtype != np.uint8:
        colours = 3 if samples.shape[2] > 2 else 1
        groups = [samples[..., :colours], samples[..., colours:]]
        samples = np.dstack([_stretched(group) for group in groups if group.size])
    samples = ~samples if inverted else samples
    return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)


def _stretched(samples: NDArray[Any]) -> NDArray[np.uint8]:
    step = max(1, math.isqrt(samples.size) // 512)
    some = samples[::step, ::step].astype(np.float64)
    # By rank, so that neither a few extreme values nor a filler such as -9999 flattens the rest.
    values = np.unique(some[np.isfinite(some)])
    low, high = np.percentile(values, [1, 99], method="nearest") if values.size > 1 else (0, 0)
    result = np.full(samples.shape, 255, np.uint8)
    with np.errstate(all="ignore"):
        for row in range(0, len(samples) if high > low else 0, 256):
            scaled = (samples[row : row + 256].astype(np.float64) - low) * (255 / (high - low))
            result[row : row + 256] = np.nan_to_num(scaled).clip(0, 255)
    return result
