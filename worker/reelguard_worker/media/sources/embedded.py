"""A file with all that is embedded in it, such as a thumbnail or a motion photo's movie.

Each part that a file's own decoder leaves over is examined as a hidden track, or is shown to hold
no picture, or is listed in `unexamined`.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import av

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.track import Loss, SoundTrack, Track
from reelguard_worker.media.sources.container import ContainerSource
from reelguard_worker.media.sources.formats import (
    is_closed,
    is_image,
    is_unsearchable_image,
    outline_image,
    refuse_unread_format,
    unread_format,
)
from reelguard_worker.media.sources.images import PILLOW_FORMATS, ImageSource
from reelguard_worker.media.sources.limits import MAX_EMBEDDED, max_total_pixels
from reelguard_worker.media.sources.search import Search, SearchLimitError
from reelguard_worker.media.sources.source import Source
from reelguard_worker.media.sources.structure.ranges import window
from reelguard_worker.media.sources.structure.regions import Part

# Unexplained bytes that an ordinary file has, once compressed: in one part, and in its metadata.
MAX_UNKNOWN_BYTES = 8 * 2**10
MAX_METADATA_BYTES = 4 * 2**20
# Long recordings have a little beside each second, so this share of the file is allowed on top.
UNKNOWN_SHARE, METADATA_SHARE = 0.002, 0.01
MAX_FAILURES = 4
# Opening a video can read all that follows it, so fewer are tried than pictures are.
MAX_VIDEOS = 6

Packets = Iterator[tuple[Track | SoundTrack, "av.Packet[Any]"]]


def open_source(file: BinaryIO, settings: Settings, one_picture: bool = False) -> Source:
    refuse_unread_format(file)
    outline = outline_image(file)
    if outline and one_picture:
        outline = replace(outline, parts=(), sizes=outline.sizes[:1])
    if outline and outline.format in PILLOW_FORMATS:
        return ImageSource(outline, settings)
    return ContainerSource(file, settings, outline)


def _is_media(part: Part) -> bool:
    """Whether it must be read from its first byte, or else hold the file."""
    if part.metadata and unread_format(part.file) == "SVG":
        return False
    declared = (part.media_type or "").startswith(("image/", "video/"))
    return declared or is_unsearchable_image(part.file)


class WholeFile:
    """Embedded tracks are added to `tracks` while `packets` runs, after the file's own."""

    def __init__(self, main: Source, size: int, settings: Settings) -> None:
        self.main, self.size, self._settings = main, size, settings
        self.tracks = list(self.main.tracks)
        self.unexamined: list[str] = []
        """Why the file may hold a picture that was not seen."""
        self.optional: set[Track] = set()
        """Thumbnails and the like, which editors often leave damaged."""
        self._embedded: dict[Track, Source] = {}
        self._sources: list[Source] = []
        self._search = Search()
        self._pending: deque[tuple[Source, Part | None]] = deque([(self.main, None)])
        self._unknown = self._metadata = self._videos = 0

    @property
    def all_tracks(self) -> list[Track | SoundTrack]:
        return [*self.tracks, *self.main.sounds]

    @property
    def seconds_read(self) -> float:
        """Of its longest track. Any thread may ask."""
        return max([0, *(track.clock.end - track.clock.start for track in self.all_tracks)])

    def packets(self) -> Packets:
        yield from self.main.packets()
        try:
            while self._pending:
                source, parent = self._pending.popleft()
                for part in source.parts():
                    if parent:
                        name = f"{part.name} within {parent.name}"
                        part = replace(part, name=name, metadata=part.metadata or parent.metadata)
                    yield from self._picture(part) if part.picture else self._contents(part)
        except SearchLimitError:
            self.unexamined.append("the file holds more embedded files or other data than are read")

    def losses(self, track: Track) -> Iterator[Loss]:
        return self._embedded.get(track, self.main).losses(track)

    def close(self) -> None:
        for source in (self.main, *self._sources):
            source.close()

    def _picture(self, part: Part) -> Packets:
        try:
            source = open_source(part.file, self._settings, one_picture=True)
        except UnreadableError:
            if not part.metadata:
                self._fail(f"{part.name} can't be read")
        else:
            yield from self._read(source, part)

    def _contents(self, part: Part) -> Packets:
        """The first file in it. What follows that one comes back among its own parts."""
        start, weight, source = 0, 0, None
        required = _is_media(part)
        while source is None:
            found, skipped = (0, 0) if required else self._search.next_file(part.file, start)
            weight += skipped
            if found is None:
                break
            if is_closed(embedded := window(part.file, found)):
                self._fail(f"{part.name} hold an archive, a document or an image that is not read")
                return
            self._videos += not is_image(embedded)
            if self._videos > MAX_VIDEOS:
                raise SearchLimitError
            try:
                source = open_source(embedded, self._settings)
            except UnreadableError as error:
                if required or error.code != "not_a_video":
                    self._fail(f"{part.name} hold a file that can't be read: {error.message}")
                start, required = found + 1, False
        self._weigh(part, weight)
        if source:
            yield from self._read(source, part)

    def _read(self, source: Source, part: Part) -> Packets:
        self._sources.append(source)
        pixels = sum(each.pixels for each in self._sources)
        if len(self._sources) > MAX_EMBEDDED or pixels > max_total_pixels(self._settings):
            raise SearchLimitError
        first = len(self.tracks)
        for track in source.tracks:
            track.number, track.edits = first + track.number, EditList([])
            self._embedded[track] = source
        self.tracks += source.tracks
        for owner, packet in source.packets():
            if isinstance(owner, Track):
                yield owner, packet
            else:
                owner.clock.read(packet)
        for track in source.tracks if source.still else ():
            track.cover = True
            if part.metadata:
                self.optional.add(track)
        self._pending.append((source, part))

    def _weigh(self, part: Part, weight: int) -> None:
        if part.metadata:
            self._metadata += weight
            over = self._metadata > MAX_METADATA_BYTES + METADATA_SHARE * self.size
        else:
            self._unknown += weight
            allowed = MAX_UNKNOWN_BYTES + UNKNOWN_SHARE * self.size
            over = weight > MAX_UNKNOWN_BYTES or self._unknown > allowed
        if over and not self.unexamined:
            self.unexamined.append(f"{part.name} were not examined, and could hold a picture")

    def _fail(self, why: str) -> None:
        self.unexamined.append(why)
        if len(self.unexamined) > MAX_FAILURES:
            raise SearchLimitError
