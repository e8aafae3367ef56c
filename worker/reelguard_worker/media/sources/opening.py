"""Opens a container by its bytes alone, and refuses it before decoding if it is past a limit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import BinaryIO

import av
from av.container import InputContainer

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.packets.clock import MAX_JUMP, Clock
from reelguard_worker.media.packets.edits import UNEDITED
from reelguard_worker.media.sources import limits
from reelguard_worker.media.sources.endings import MAX_PADDING, TAIL, unpadded_size
from reelguard_worker.media.sources.ranges import byte_range, read_at, size_of, size_without_zeros
from reelguard_worker.media.sources.structure.containers import ASF_HEADER
from reelguard_worker.media.sources.structure.matroska import is_encrypted
from reelguard_worker.media.sources.structure.mp4 import Mp4Layout, read_layout

# Playlists and other formats that name further files are left out.
VIDEO_FORMATS = (
    "mov,matroska,avi,flv,live_flv,mpegts,mpeg,asf,ogg,mxf,ivf,nut,rm,wtv,dv,yuv4mpegpipe,"
    "h264,hevc,vvc,m4v,mpegvideo,obu,av1,mjpeg,gif,gif_pipe,apng,png_pipe,jpeg_pipe,bmp_pipe"
)
SOUND_FORMATS = "mp3,aac,wav,w64,flac,aiff,caf,amr,ac3,eac3"
# Formats with no index or end mark, which recorders cut and join anywhere.
BROADCAST = ("mpegts", "mpeg")
# Formats in which a track can begin partway through the file.
LATE_TRACKS = (*BROADCAST, "flv", "ogg")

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
            byte_range(file),
            "r",
            format=format,
            options=limits.decoder_options(settings),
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


def format_of(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def claimed_seconds(container: InputContainer) -> float:
    return (container.duration or 0) / av.time_base


def listed_video_codecs(container: InputContainer) -> list[str]:
    return listed_tracks(container, r"Video: (?:none \()?([^\s,]+)")


def listed_tracks(container: InputContainer, pattern: str) -> list[str]:
    """Read FFmpeg's own listing, which includes tracks and codecs that PyAV can't wrap."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        listing = container.dumps_format()  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)
    return re.findall(rf"^  Stream #0:\d+\S*: {pattern}", listing, re.M)


def _explain(file: BinaryIO) -> UnreadableError:
    head = read_at(file, 0, 1024)
    if not head:
        return UnreadableError("empty_file", "The file is empty.")
    for pattern, code, message in _KINDS:
        if re.match(pattern, head):
            return UnreadableError(code, message)
    return UnreadableError("not_a_video", "The file is not in a known video or image format.")


# Raw formats have no timestamps, so only the number of frames shows their length.
RAW = ("h264", "hevc", "vvc", "m4v", "mpegvideo", "obu", "av1")
# A broadcast's clock is read at this many places. If it resets or jumps, every packet is read.
PROBES = 128
_ASF_ENCRYPTION = (bytes.fromhex("fbb3112223bdd211"), bytes.fromhex("14e68a292226174c"))


def inspect(file: BinaryIO, settings: Settings) -> tuple[BinaryIO, Mp4Layout]:
    """Returns the file without the zeros that pad it, and its boxes."""
    layout, head = read_layout(file), read_at(file, 0, TAIL)
    padding = size_of(file) - layout.end
    # More zeros than these may stand for fragments that are missing.
    limit = min(MAX_PADDING, layout.end / 2) if layout.fragmented else padding
    if layout.movies and 0 < padding <= limit and size_without_zeros(file) <= layout.end:
        layout = read_layout(file := byte_range(file, 0, layout.end))
    locked_asf = head.startswith(ASF_HEADER) and any(key in head for key in _ASF_ENCRYPTION)
    if layout.encrypted or locked_asf or (head.startswith(b"\x1aE\xdf\xa3") and is_encrypted(file)):
        raise encrypted()
    limits.require_index_entries(layout.frame_count, size_of(file))
    readable = byte_range(file, 0, layout.readable)
    with av.logging.Capture(), open_container(readable, settings, decoding=False) as container:
        name, videos = format_of(container), container.streams.video
        limits.require_tracks(len(videos), settings)
        limits.require_total_pixels(video_sizes(container), settings)
        if videos:
            with suppress(av.FFmpegError, IndexError):
                limits.require_duration(
                    _min_duration(container, readable, layout, settings), settings
                )
        if name == "mov":
            return file, layout
        seconds = claimed_seconds(container)
        size = unpadded_size(file, name, {stream.id for stream in videos}, seconds)
    return byte_range(file, 0, size), Mp4Layout()


def encrypted() -> UnreadableError:
    return UnreadableError("encrypted", "The video is encrypted (DRM).")


def video_sizes(container: InputContainer) -> list[tuple[int, int]]:
    contexts = (stream.codec_context for stream in container.streams.video)
    return [(context.width, context.height) for context in contexts if context is not None]


def _min_duration(
    container: InputContainer, file: BinaryIO, layout: Mp4Layout, settings: Settings
) -> float:
    """A lower bound from the packets, since headers can be wrong. 0 if none is needed."""
    name, limit = format_of(container), settings.max_duration_seconds
    stream, claimed = container.streams.video[0], claimed_seconds(container)
    if name in BROADCAST:
        steps = [b - a for a, b in pairwise(_probed_times(container, size_of(file)))]
        if all(0 <= step < MAX_JUMP for step in steps):
            return sum(steps)
        container.seek(0, unsupported_byte_offset=True)
    if name in (*BROADCAST, *RAW):
        clock = Clock(float(stream.time_base or 1), 0, 0, may_jump=True)
        for frame in container.demux(stream):
            if frame.size and clock.read(frame)[1] - clock.start > limit + 1:
                break
        return max(0, clock.end - clock.start)
    plausible = 0 < claimed <= limit
    if plausible and name != "mov":
        return 0
    start, latest = (container.start_time or 0) / av.time_base, 0.0
    # A file that can't be sought in is read up to there instead.
    with suppress(av.FFmpegError):
        container.seek(round((start + limit + 2) * av.time_base), any_frame=plausible)
    for packet in islice(container.demux(), 1 if plausible else None):
        if (stamp := packet.pts or packet.dts) is not None:
            shift = layout.edits.get(packet.stream.id, UNEDITED)[0].shift
            latest = max(latest, float(stamp * packet.time_base) + min(0, shift) - start)
        if latest > limit + 1:
            break
    return latest


def _probed_times(container: InputContainer, size: int) -> Iterator[float]:
    stream = container.streams.video[0]
    for number in range(PROBES):
        container.seek(size * number // PROBES, unsupported_byte_offset=True)
        packets = (p for p in islice(container.demux(), 256) if p.stream_index == stream.index)
        stamp = next((packet.dts for packet in packets if packet.dts is not None), None)
        if stamp is not None:
            yield float(stamp * (stream.time_base or 0))
