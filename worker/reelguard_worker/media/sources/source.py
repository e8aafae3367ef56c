"""Where packets come from: a container that FFmpeg reads, or an image that Pillow does."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import av

from reelguard_worker.media.packets.track import Loss, SoundTrack, Track
from reelguard_worker.media.sources.structure.regions import Part


class Source(Protocol):
    @property
    def name(self) -> str:
        """Of the container's format."""

    @property
    def still(self) -> bool:
        """Whether it is a picture, with no duration. Known once it has been read."""

    @property
    def tracks(self) -> Sequence[Track]:
        """The one that a player would show comes first."""

    @property
    def sounds(self) -> Sequence[SoundTrack]: ...

    @property
    def progress(self) -> float: ...

    @property
    def cut_short(self) -> bool:
        """For a file of sound alone, which has no track to put `losses` on."""

    @property
    def pixels(self) -> int:
        """Of one frame of each track, or of every frame of an image."""

    @property
    def held_until(self) -> float:
        """When a whole file says that its last frame ends, or 0. Known once it has been read."""

    def packets(self) -> Iterator[tuple[Track | SoundTrack, "av.Packet[Any]"]]: ...

    def losses(self, track: Track) -> Iterator[Loss]:
        """What the container shows to be missing, once it has been read."""

    def parts(self) -> Iterator[Part]:
        """What its tracks left over, once it has been read."""

    def close(self) -> None: ...
