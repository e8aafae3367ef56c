"""Refuses a file that is past a limit, with an error that names the setting."""

import math
import re
from collections.abc import Sequence

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard.values import clock_time
from reelguard_worker.media.sources.ranges import size_without_zeros
from reelguard_worker.media.sources.regions import ImageLayout

MAX_PAGES = 10_000
# A file with more embedded files than this is sent to review.
MAX_EMBEDDED = 32
# Further ones are reported as unreadable. A film that is dubbed for the world has about 30.
MAX_SOUND_TRACKS = 64
MAX_CANVAS_PIXELS = 4096 * 4096
# A few bytes can cost an image's whole canvas, so its CPU time is estimated before it is decoded.
# It may take the first number of seconds, or the second for each megabyte if that is more.
FREE_SECONDS, SECONDS_PER_MEGABYTE = 8, 9
# Measured, in nanoseconds. A frame is decoded, and one in each second is examined.
FRAME_NS, EXAMINED_NS, EXAMINED_PIXEL_NS, SCAN_PIXEL_NS = 130_000, 10_000_000, 10, 0.25
_PIXEL_NS = {"gif": 0.6, "apng": 0.8}
OTHER_PIXEL_NS, OVER_1080P_PIXEL_NS = 2, 5
# Larger frames are reduced before they are examined.
MAX_FRAME_PIXELS = 2048 * 2048
# An index takes 4 bytes or more for a frame, unless all frames are said to be of one size.
FREE_INDEX_ENTRIES, MAX_INDEX_ENTRIES = 50_000, 30_000_000


def require_duration(seconds: float, settings: Settings) -> None:
    # Encoders pad sound by a few frames, which must not fail a video of exactly the limit.
    if seconds > settings.max_duration_seconds + 0.25:
        raise UnreadableError(
            "too_long",
            f"The video is longer than the limit of {clock_time(settings.max_duration_seconds)} "
            "(REELGUARD_MAX_DURATION_SECONDS).",
        )


def require_pixels(width: int, height: int, settings: Settings) -> None:
    if width * height > settings.max_pixels:
        raise UnreadableError(
            "too_many_pixels",
            f"The picture is {width}x{height}, over the limit of {settings.max_pixels:,} pixels "
            "(REELGUARD_MAX_PIXELS).",
        )


def max_total_pixels(settings: Settings) -> int:
    """The limit for all the pictures that are decoded at the same time."""
    return 2 * settings.max_pixels


def require_total_pixels(sizes: Sequence[tuple[int, int]], settings: Settings) -> None:
    for size in sizes:
        require_pixels(*size, settings)
    if (total := sum(map(math.prod, sizes))) > max_total_pixels(settings):
        raise UnreadableError(
            "too_many_pixels",
            f"The {len(sizes)} video tracks have {total:,} pixels together, over the limit of "
            f"{max_total_pixels(settings):,} (twice REELGUARD_MAX_PIXELS).",
        )


def require_frames(layout: ImageLayout, settings: Settings) -> None:
    """Refuse an image whose frames would cost too much, before any is decoded."""
    require_duration(layout.seconds, settings)
    for size in set(layout.sizes):
        require_pixels(*size, settings)
    cost = layout.scans * min(layout.scan_pixels, settings.max_pixels) * SCAN_PIXEL_NS
    _require_time(layout, cost, f"{layout.scans:,} scans")
    if len(layout.sizes) < 2:
        return
    width, height = layout.sizes[0]
    if layout.format != "tiff" and width * height > MAX_CANVAS_PIXELS:
        raise UnreadableError(
            "too_many_pixels",
            f"The animation is {width}x{height}, over the limit of {MAX_CANVAS_PIXELS:,} pixels "
            "for an animated image.",
        )
    frames = [math.prod(size) for size in layout.sizes]
    cost = sum(FRAME_NS + pixels * _pixel_ns(layout.format, pixels) for pixels in frames)
    examined = EXAMINED_NS + EXAMINED_PIXEL_NS * min(sum(frames) / len(frames), MAX_FRAME_PIXELS)
    cost += examined * min(len(frames), layout.seconds)
    _require_time(layout, cost, f"{len(frames):,} frames")


def _pixel_ns(format: str, pixels: int) -> float:
    return _PIXEL_NS.get(format, OVER_1080P_PIXEL_NS if pixels > 1920 * 1080 else OTHER_PIXEL_NS)


def _require_time(layout: ImageLayout, nanoseconds: float, what: str) -> None:
    if (seconds := nanoseconds / 1e9) <= FREE_SECONDS:
        return
    limit = max(FREE_SECONDS, SECONDS_PER_MEGABYTE * size_without_zeros(layout.file) / 1e6)
    if seconds > limit:
        raise UnreadableError(
            "too_many_frames",
            f"The image's {what} would take about {seconds:,.1f} s of CPU time, over the limit "
            f"of {limit:,.1f} s for a file of its size.",
        )


def require_pages(count: int) -> None:
    if count > MAX_PAGES:
        message = f"The TIFF has more pages than the limit of {MAX_PAGES:,}."
        raise UnreadableError("too_many_frames", message)


def require_index_entries(count: int, file_size: int) -> None:
    """FFmpeg builds its index from what the tables claim, before it reads any of it."""
    if count > (limit := min(FREE_INDEX_ENTRIES + file_size // 4, MAX_INDEX_ENTRIES)):
        raise UnreadableError(
            "too_many_frames",
            f"The file's index lists {count:,} frames, over the limit of {limit:,} for its size.",
        )


def require_logged_pixels(message: str, settings: Settings) -> None:
    """A decoder that refuses a picture gives its size only in the log."""
    if size := re.search(r"(?:Picture|Frame) size (\d+)x(\d+) (?:exceeds|is invalid)", message):
        require_pixels(int(size[1]), int(size[2]), settings)


def require_tracks(count: int, settings: Settings) -> None:
    if count > settings.max_video_tracks:
        raise UnreadableError(
            "too_many_tracks",
            f"The file has {count} video tracks, over the limit of {settings.max_video_tracks} "
            "(REELGUARD_MAX_VIDEO_TRACKS).",
        )


def decoder_options(settings: Settings) -> dict[str, str]:
    """Stop a decoder before it allocates. It counts padding too, so it is given some slack."""
    return {"max_pixels": str(int(settings.max_pixels * 1.25) + 65536)}
