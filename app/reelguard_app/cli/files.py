"""The files that `scan` is to read."""

import mimetypes
from collections.abc import Iterator, Sequence
from pathlib import Path

from reelguard.errors import ReelguardError
from reelguard.files.folders import walk

# What lies beside videos in a folder without being one.
_NOT_VIDEOS = ("not_a_video", "playlist", "no_video", "empty_file")


def find_files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was named itself rather than found in a folder."""
    for path in paths:
        if path.is_dir():
            yield from ((found, False) for found in walk(path))
        else:
            yield path, True


def is_bystander(path: Path, error: ReelguardError) -> bool:
    """Whether a file found in a folder neither is a video nor claims to be one."""
    claim = mimetypes.guess_type(path.name)[0] or ""
    claimed = claim.startswith(("video/", "image/")) and not claim.endswith("+xml")
    # macOS leaves a ._ file of attributes beside each file on a foreign disk.
    return error.code in _NOT_VIDEOS and (not claimed or path.name.startswith("._"))
