"""Refusing a video that is past a limit, with the name of the setting."""

import math
import re
from collections.abc import Sequence

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard.values import clock_time
from worker.media.structure.regions import Outline
from worker.media.window import size_without_zeros

MAX_PAGES = 10_000
# Files within a file. More send it to review.
MAX_EMBEDDED = 32
MAX_CANVAS_PIXELS = 4096 * 4096
# An animation's frame may change one pixel, and still costs its whole canvas. These allow a few
# seconds of decoding to any file, and two more for each megabyte.
FREE_PIXELS, PIXELS_PER_BYTE = 2**30, 2000
# However small its picture, a frame costs as much as these, and more if it is examined.
MIN_FRAME_PIXELS, EXAMINED_FRAME_PIXELS = 150_000, 1_000_000
# What a pixel costs, where it is more than in a GIF.
_COSTS = {"webp": 5, "tiff": 2}
# An index takes 4 bytes or more for a frame, unless all frames are said to be of one size.
FREE_SAMPLES, MAX_SAMPLES = 50_000, 30_000_000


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
    """For the pictures that are decoded side by side."""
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


def require_frames(outline: Outline, settings: Settings) -> None:
    """Of an image, before any is decoded."""
    require_duration(outline.seconds, settings)
    for size in set(outline.sizes):
        require_pixels(*size, settings)
    if len(outline.sizes) < 2:
        return
    width, height = outline.sizes[0]
    if outline.format != "tiff" and width * height > MAX_CANVAS_PIXELS:
        raise UnreadableError(
            "too_many_pixels",
            f"The animation is {width}x{height}, over the limit of {MAX_CANVAS_PIXELS:,} pixels "
            "for an animated image.",
        )
    pixels = sum(max(math.prod(size), MIN_FRAME_PIXELS) for size in outline.sizes)
    pixels += EXAMINED_FRAME_PIXELS * min(len(outline.sizes), int(outline.seconds))
    stored = size_without_zeros(outline.file)
    most = (FREE_PIXELS + PIXELS_PER_BYTE * stored) // _COSTS.get(outline.format, 1)
    if pixels > most:
        raise UnreadableError(
            "too_many_frames",
            f"The image's {len(outline.sizes):,} frames count as {pixels:,} pixels, over the limit "
            f"of {most:,} for a file of its size.",
        )


def require_pages(count: int) -> None:
    if count > MAX_PAGES:
        message = f"The TIFF has more pages than the limit of {MAX_PAGES:,}."
        raise UnreadableError("too_many_frames", message)


def require_samples(count: int, file_size: int) -> None:
    """FFmpeg builds its index from what the tables claim, before it reads any of it."""
    if count > (most := min(FREE_SAMPLES + file_size // 4, MAX_SAMPLES)):
        raise UnreadableError(
            "too_many_frames",
            f"The file's index lists {count:,} frames, over the limit of {most:,} for its size.",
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
