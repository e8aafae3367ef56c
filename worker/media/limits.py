"""Refusing a video that is past a limit, with the name of the setting."""

import re

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard.values import clock_time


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
