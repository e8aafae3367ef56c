"""Recognises file formats by their first bytes."""

import re
from collections.abc import Callable
from typing import BinaryIO

from reelguard.errors import UnreadableError
from reelguard_worker.media.sources.ranges import read_at
from reelguard_worker.media.sources.regions import ImageLayout
from reelguard_worker.media.sources.structure.gif import parse_gif
from reelguard_worker.media.sources.structure.heif import parse_heif
from reelguard_worker.media.sources.structure.jpeg import is_whole_jpeg, parse_jpeg
from reelguard_worker.media.sources.structure.jxl import parse_jxl
from reelguard_worker.media.sources.structure.mp4 import boxes_by_kind
from reelguard_worker.media.sources.structure.png import parse_png
from reelguard_worker.media.sources.structure.riff import parse_bmp, parse_webp
from reelguard_worker.media.sources.structure.tiff import has_tiff_picture, parse_tiff

_JPEG, _TIFF = rb"\xff\xd8\xff[\xc0-\xfe]", rb"II\*\0|MM\0\*|II\+\0\x08\0|MM\0\+\0\x08"
_IMAGES: dict[bytes, Callable[[BinaryIO], ImageLayout]] = {
    _JPEG: parse_jpeg,
    _TIFF: parse_tiff,
    rb"\x89PNG\r\n\x1a\n": parse_png,
    rb"GIF8[79]a": parse_gif,
    rb"RIFF....WEBP": parse_webp,
    rb"BM.{11}\0[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0.{4,8}\x01\0": parse_bmp,
    rb"\0\0\0\x0cJXL \r\n": parse_jxl,
}
# JPEG XL with no container. It is too short to search for.
_BARE_JXL = b"\xff\x0a"
_VIDEOS = (
    rb"\0\0\0[\x10-\xff]ftyp",
    rb"\x1aE\xdf\xa3.{1,8}B[\x82\x86]",
    rb"RIFF....AVI ",
    rb"FLV\x01.\0\0\0\x09",
    rb"OggS\0\x02",
    rb"DKIF\0\0",
    rb"YUV4MPEG2 ",
    rb"nut/multimedia",
    rb"\.RMF\0\0",
    rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02",
    rb"\0\0\x01\xba.{8,17}\0\0\x01[\xbb-\xef]",
    rb"G..[\x10-\x3f](?:(?:.{184}G..[\x10-\x3f]){4}|(?:.{188}G..[\x10-\x3f]){4})",
    rb"\0\0\0\x01[\x27\x47\x67].{6,64}\0\0\x01[\x28\x48\x68]",
    rb"\0\0\0\x01\x40\x01\x0c",
)
# These can hold pictures that are not read, and their first bytes don't occur by chance.
_OPAQUE = (
    rb"PK\x03\x04[\x0a-\x3f]\0",
    rb"Rar!\x1a\x07",
    rb"7z\xbc\xaf\x27\x1c",
    rb"%PDF-\d",
    rb"\0\0\0\x0cjP  \r\n",
    rb"8BPS\0[\x01\x02]\0\0",
)
_UNREAD = {
    "JPEG 2000": rb"\0\0\0\x0cjP  \r\n|\xff\x4f\xff\x51",
    "Photoshop (PSD)": rb"8BPS\0[\x01\x02]",
    "GIMP (XCF)": rb"gimp xcf",
    "JPEG XR": rb"II\xbc",
    "JPEG XS": rb"\xff\x10\xff\x50",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "DPX": rb"SDPX|XPDS",
    "DDS": rb"DDS \x7c",
    "QOI": rb"qoif",
    "PCX": rb"\x0a[\0\x02-\x05]\x01[\x01\x02\x04\x08]",
    "SGI": rb"\x01\xda[\0\x01][\x01\x02]",
    "Sun raster": rb"\x59\xa6\x6a\x95",
    "Netpbm (PBM, PGM, PPM or PAM)": rb"P[1-7fF]\s+(#|\d|WIDTH)",
    "Windows icon (ICO)": rb"\0\0[\x01\x02]\0[\x01-\x20]\0...\0",
    "Apple icon (ICNS)": rb"icns\0",
    "TGA": rb"\0(\0[\x02\x03\x0a\x0b]\0{4}|\x01[\x01\x09]\0\0..).\0{4}....[\x08\x10\x18\x20]",
    "X11 (XPM or XBM)": rb"/\* XPM \*/|#define \S*width \d",
    "FITS": rb"SIMPLE  =",
    "DICOM": rb".{128}DICM",
    "DjVu": rb"AT&TFORM",
    "MNG": rb"\x8aMNG",
    "BPG": rb"BPG\xfb",
    "SVG": rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<svg\b",
    "PostScript (EPS)": rb"%!PS|\xc5\xd0\xd3\xc6",
    "Flash (SWF)": rb"[FCZ]WS[\x01-\x1f]",
    "camera raw": rb"FUJIFILMCCD|IIR[OS]|MMOR|IIU\0|FOVb|....ftypcrx |II\x1a\0\0\0HEAP",
}
_CAPTIONS = {
    "webvtt": rb"WEBVTT(\s|$)",
    "ass": rb"(?i)(;[^\r\n]*+\s++)*+\[(Script Info|V4\+? Styles|Events)\]",
    # A title may come before the first cue's number and times.
    "srt": rb"([^\0-\x08\r\n]++[\r\n]\s*+){0,3}\d+:\d[\d:., ]*+-+> *\d+:\d",
}
# No signature is longer.
MAX_SIGNATURE = 1024
SIGNATURE = re.compile(b"|".join([*_IMAGES, *_VIDEOS, *_OPAQUE]), re.S)


def parse_image(file: BinaryIO) -> ImageLayout | None:
    """None unless the file is an image in a format that is read."""
    head = read_at(file, 0, 32)
    if re.match(rb"(?s)....ftyp(hei[cxms]|mif[12]|avif)", head):
        return None if b"moov" in boxes_by_kind(file) else parse_heif(file)
    if head.startswith(_BARE_JXL):
        return parse_jxl(file)
    parsed = (parse(file) for start, parse in _IMAGES.items() if re.match(start, head, re.S))
    return next(parsed, None)


def caption_format(file: BinaryIO) -> str | None:
    # Without its zeros and its byte order mark, UTF-16 starts as UTF-8 does.
    head = read_at(file, 0, 4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")
    return next((name for name, start in _CAPTIONS.items() if re.match(start, head)), None)


def is_chance_match(file: BinaryIO) -> bool:
    """Whether a file that starts with a `SIGNATURE` is something else. Two of them are short."""
    head = read_at(file, 0, 8)
    if re.match(_JPEG, head):
        return not is_whole_jpeg(file)
    return bool(re.match(_TIFF, head)) and not has_tiff_picture(file)


def is_image(file: BinaryIO) -> bool:
    return bool(re.match(b"|".join([*_IMAGES, _BARE_JXL]), read_at(file, 0, 32), re.S))


def is_unsearchable_image(file: BinaryIO) -> bool:
    """Whether it starts as an image that a search for `SIGNATURE` would pass over."""
    return read_at(file, 0, 2) == _BARE_JXL or unread_format(file) is not None


def is_opaque(file: BinaryIO) -> bool:
    """Whether it is an archive, a document or an image that is not read."""
    return bool(re.match(b"|".join(_OPAQUE), read_at(file, 0, 16)))


def unread_format(file: BinaryIO) -> str | None:
    head = read_at(file, 0, MAX_SIGNATURE)
    return next((name for name, start in _UNREAD.items() if re.match(start, head, re.S)), None)


def refuse_unread_format(file: BinaryIO) -> None:
    if name := unread_format(file):
        message = f"The file's format is {name}, which is not read. Convert it to PNG, JPEG or MP4."
        # A drawing is a document, which `scan` passes over in a folder.
        raise UnreadableError("not_a_video" if name == "SVG" else "unsupported_codec", message)
