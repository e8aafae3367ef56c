"""A file with all that is embedded in it, such as a thumbnail or a motion photo's movie.

Each part that a file's own decoder leaves over is examined as a hidden track, or is shown to hold
no picture, or is listed in `unexamined`.
"""

import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.track import Loss, SoundTrack, Track
from reelguard_worker.media.sources import formats
from reelguard_worker.media.sources.container import ContainerSource
from reelguard_worker.media.sources.images import PILLOW_FORMATS, ImageSource
from reelguard_worker.media.sources.limits import MAX_EMBEDDED, max_total_pixels
from reelguard_worker.media.sources.ranges import BLOCK, byte_range, read_at, size_of
from reelguard_worker.media.sources.regions import Part
from reelguard_worker.media.sources.source import Packets, Source

# The limits on searching one file. Padding is not counted.
MAX_SEARCHED_BYTES = 64 * 2**20
MAX_MATCHES = 96
_PRINTABLE = bytes([*b"\t\n\r", *range(32, 256)])


class SearchLimitError(Exception):
    """The file has more to search than any ordinary one."""


class Search:
    def __init__(self) -> None:
        self._bytes, self._matches = MAX_SEARCHED_BYTES, MAX_MATCHES

    def next_file(self, part: BinaryIO, start: int) -> tuple[int | None, int]:
        """Where the next embedded file starts, and the unexplained bytes before it."""
        unexplained = 0
        for position in range(start, size_of(part), BLOCK):
            block = read_at(part, position, BLOCK + formats.MAX_SIGNATURE)
            if block == block[:1] * len(block):
                continue
            for found in formats.SIGNATURE.finditer(block):
                at = position + found.start()
                if found.start() < BLOCK and self._starts_file(part, at):
                    return at, unexplained + self._count_unexplained(block[: found.start()])
            unexplained += self._count_unexplained(block[:BLOCK])
        return None, unexplained

    def _starts_file(self, part: BinaryIO, at: int) -> bool:
        self._matches -= 1
        if self._matches < 0:
            raise SearchLimitError
        return not formats.is_chance_match(byte_range(part, at))

    def _count_unexplained(self, data: bytes) -> int:
        """The bytes that could hold a picture: none in text, and otherwise the compressed size."""
        self._bytes -= len(data)
        if self._bytes < 0:
            raise SearchLimitError
        # Base64 is printable too, but has no words.
        if len(data.translate(None, _PRINTABLE)) < len(data) / 100 < data.count(b" "):
            return 0
        return len(zlib.compress(data, 1))


# Unexplained bytes that an ordinary file has, once compressed: in one part, and in its metadata.
MAX_UNKNOWN_BYTES = 8 * 2**10
MAX_METADATA_BYTES = 4 * 2**20
# Long recordings have a little beside each second, so this share of the file is allowed on top.
UNKNOWN_SHARE, METADATA_SHARE = 0.002, 0.01
MAX_FAILURES = 4
# Opening a video can read all that follows it, so fewer are tried than pictures are.
MAX_VIDEOS = 6


def open_source(file: BinaryIO, settings: Settings, one_picture: bool = False) -> Source:
    formats.refuse_unread_format(file)
    layout = formats.parse_image(file)
    if layout and one_picture:
        layout = replace(layout, parts=(), sizes=layout.sizes[:1])
    if layout and layout.format in PILLOW_FORMATS:
        return ImageSource(layout, settings)
    return ContainerSource(file, settings, layout)


def _is_media(part: Part) -> bool:
    """Whether it must be read from its first byte, or else hold the file."""
    if part.metadata and formats.unread_format(part.file) == "SVG":
        return False
    declared = (part.media_type or "").startswith(("image/", "video/"))
    return declared or formats.is_unsearchable_image(part.file)


class WholeFile:
    """Embedded tracks are added to `tracks` while `packets` runs, after the file's own."""

    def __init__(self, main: Source, size: int, settings: Settings) -> None:
        self.main, self.size, self._settings = main, size, settings
        self.tracks = list(self.main.tracks)
        self.unexamined: list[str] = []
        """Why the file may hold a picture that was not seen."""
        self.optional: set[Track] = set()
        """Thumbnails and the like, whose damage is ignored because editors often cause it."""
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
        """The seconds read of its longest track. Thread-safe."""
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
        """Read the first file in a part. What follows that file becomes one of its own parts."""
        start, unexplained, source = 0, 0, None
        required = _is_media(part)
        while source is None:
            found, skipped = (0, 0) if required else self._search.next_file(part.file, start)
            unexplained += skipped
            if found is None:
                break
            if formats.is_opaque(embedded := byte_range(part.file, found)):
                self._fail(f"{part.name} hold an archive, a document or an image that is not read")
                return
            self._videos += not formats.is_image(embedded)
            if self._videos > MAX_VIDEOS:
                raise SearchLimitError
            try:
                source = open_source(embedded, self._settings)
            except UnreadableError as error:
                if required or error.code != "not_a_video":
                    self._fail(f"{part.name} hold a file that can't be read: {error.message}")
                start, required = found + 1, False
        self._count_unexplained(part, unexplained)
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
            elif isinstance(owner, SoundTrack):
                owner.clock.read(packet)
        for track in source.tracks if source.still else ():
            track.cover = True
            if part.metadata:
                self.optional.add(track)
        self._pending.append((source, part))

    def _count_unexplained(self, part: Part, unexplained: int) -> None:
        if part.metadata:
            self._metadata += unexplained
            over = self._metadata > MAX_METADATA_BYTES + METADATA_SHARE * self.size
        else:
            self._unknown += unexplained
            allowed = MAX_UNKNOWN_BYTES + UNKNOWN_SHARE * self.size
            over = unexplained > MAX_UNKNOWN_BYTES or self._unknown > allowed
        if over and not self.unexamined:
            self.unexamined.append(f"{part.name} were not examined, and could hold a picture")

    def _fail(self, why: str) -> None:
        self.unexamined.append(why)
        if len(self.unexamined) > MAX_FAILURES:
            raise SearchLimitError
