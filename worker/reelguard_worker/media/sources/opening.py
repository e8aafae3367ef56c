"""Opens a file by its bytes alone, reads no other file, and says why if it can't."""

import re
from typing import BinaryIO

import av
from av.container import InputContainer

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.sources.limits import decoder_options
from reelguard_worker.media.sources.structure.ranges import read_at, window

# Playlists and other formats that name further files are left out.
VIDEO_FORMATS = (
    "mov,matroska,avi,flv,live_flv,mpegts,mpeg,asf,ogg,mxf,ivf,nut,rm,wtv,dv,yuv4mpegpipe,"
    "h264,hevc,vvc,m4v,mpegvideo,obu,av1,mjpeg,gif,gif_pipe,apng,png_pipe,jpeg_pipe,bmp_pipe"
)
SOUND_FORMATS = "mp3,aac,wav,w64,flac,aiff,caf,amr,ac3,eac3"

_KINDS = (
    (rb"%PDF", "not_a_video", "The file is a PDF document, not a video."),
    (rb"PK\x03\x04", "not_a_video", "The file is a ZIP archive or an office file, not a video."),
    (
        rb"(?is)\W*(EXTM3U|ffconcat|file |playlist\]|.{0,200}<(MPD|asx|smil|playlist)\b)",
        "playlist",
        "The file is a playlist, and the files that it points at are not read. Send the video.",
    ),
    (rb"(?i)\W*<(!doctype html|html)", "not_a_video", "The file is a web page, not a video."),
    (
        rb"(?s)....(ftyp|mdat|wide|moov|moof|styp)",
        "damaged_file",
        "The file is an MP4 or MOV whose index is missing or damaged: it may have been cut short.",
    ),
    (rb"GIF8|\x89PNG|\xff\xd8\xff", "damaged_file", "The image is damaged or cut short."),
    (rb"\x1aE\xdf\xa3", "damaged_file", "The file is a WebM or Matroska with a damaged header."),
)


def open_container(
    file: BinaryIO, settings: Settings, format: str | None = None, decoding: bool = True
) -> InputContainer:
    """FFmpeg decodes a frame of every track while it opens a file, unless `decoding` is off."""
    if read_at(file, 0, 4) in (b"%PDF", b"PK\3\4"):
        raise _explain(file)
    try:
        container = av.open(
            window(file),
            "r",
            format=format,
            options=decoder_options(settings),
            container_options={
                "format_whitelist": f"{VIDEO_FORMATS},{SOUND_FORMATS}",
                "protocol_whitelist": "none",
                # Frames that an edit list trims are still in the file, and a remux shows them.
                "ignore_editlist": "1",
            }
            | ({} if decoding else {"codec_whitelist": "none"}),
            metadata_errors="replace",
            buffer_size=2**17,
        )
    except av.FFmpegError:
        raise _explain(file) from None
    # FFmpeg takes any file with a few JPEGs inside, such as slides, for Motion JPEG.
    if container.format.name == "mjpeg" and read_at(file, 0, 2) != b"\xff\xd8":
        raise _explain(file)
    return container


def listed_video_codecs(container: InputContainer) -> list[str]:
    """From FFmpeg's own listing, which has the streams and codecs that PyAV can't wrap."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        listing = container.dumps_format()  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)
    found = re.findall(r"^  Stream #0:\d+\S*: Video: (?:none \()?([^\s,]+)", listing, re.M)
    return list(found)


def _explain(file: BinaryIO) -> UnreadableError:
    head = read_at(file, 0, 1024)
    if not head:
        return UnreadableError("empty_file", "The file is empty.")
    for pattern, code, message in _KINDS:
        if re.match(pattern, head):
            return UnreadableError(code, message)
    return UnreadableError("not_a_video", "The file is not in a known video or image format.")
