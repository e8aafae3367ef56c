"""Where packets come from: a container, an image or a caption file."""

from collections.abc import Iterator
from typing import Any, Protocol

import av

from reelguard_worker.media.packets.track import CaptionTrack, Loss, SoundTrack, Track
from reelguard_worker.media.sources.regions import Part

Packets = Iterator[tuple[Track | SoundTrack | CaptionTrack, "av.Packet[Any]"]]


class Source(Protocol):
    name: str
    """The name of the container's format."""
    tracks: list[Track]
    """The track that a player would show comes first."""
    sounds: list[SoundTrack]
    """The track that a player would play comes first."""
    captions: list[CaptionTrack]
    captions_in_video: bool
    """Whether its video's packets carry closed captions. Known once it has been read."""
    pixels: int
    """The pixels in one frame of each track, or in every frame of an image."""

    @property
    def still(self) -> bool:
        """Whether it is a picture, with no duration. Known once it has been read."""

    @property
    def progress(self) -> float: ...

    @property
    def cut_short(self) -> bool:
        """Whether the file is truncated. For a file with no video, which has no `losses`."""

    @property
    def held_until(self) -> float:
        """When a whole file says that its last frame ends, or 0. Known once it has been read."""

    @property
    def late_sounds(self) -> int:
        """How many more sound tracks it has, whose packets are not given. Known once read."""

    @property
    def late_captions(self) -> int: ...

    def packets(self) -> Packets: ...

    def losses(self, track: Track) -> Iterator[Loss]:
        """What the container shows to be missing, once it has been read."""

    def parts(self) -> Iterator[Part]:
        """The parts of the file that its tracks don't cover, once it has been read."""

    def close(self) -> None: ...
