"""A phone's motion photo: a still, with a whole MP4 stored after it."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import av

from worker.media.coverage import Loss
from worker.media.edits import EditList
from worker.media.mp4 import read_layout
from worker.media.sound import SoundTrack
from worker.media.source import Source
from worker.media.track import Track
from worker.media.window import read_at, size_of, window

_PHOTO = re.compile(rb"(?s)\xff\xd8\xff|\x89PNG|....ftyp(hei[cx]|mif1|avif)")
_MOVIE = re.compile(rb"(?s)\0\0\0.ftyp")
BLOCK = 2**20


def find_movie(file: BinaryIO) -> int | None:
    """Where it starts. Makers say so in different ways, and some not at all."""
    if not _PHOTO.match(read_at(file, 0, 12)):
        return None
    for block in range(1, size_of(file), BLOCK):
        for found in _MOVIE.finditer(read_at(file, block, BLOCK + 7)):
            if read_layout(window(file, block + found.start())).movies:
                return block + found.start()
    return None


class MotionPhoto:
    """The movie's tracks are hidden ones: most viewers show only the still."""

    sounds: tuple[SoundTrack, ...] = ()
    cut_short = False

    def __init__(self, photo: Source, movie: Source) -> None:
        self._photo, self._movie = photo, movie
        self.name, self.tracks = photo.name, [*photo.tracks, *movie.tracks]
        for track in movie.tracks:
            track.number += len(photo.tracks)
            track.edits = EditList([])

    @property
    def still(self) -> bool:
        return self._photo.still

    @property
    def progress(self) -> float:
        return self._movie.progress

    def packets(self) -> Iterator[tuple[Track | SoundTrack, "av.Packet[Any]"]]:
        return chain(self._photo.packets(), self._movie.packets())

    def losses(self, track: Track) -> Iterator[Loss]:
        return (self._photo if track in self._photo.tracks else self._movie).losses(track)

    def close(self) -> None:
        self._photo.close()
        self._movie.close()
