"""Where packets come from: a container that FFmpeg reads, or an image that Pillow does."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import av

from worker.media.coverage import Loss
from worker.media.sound import SoundTrack
from worker.media.track import Track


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

    def packets(self) -> Iterator[tuple[Track | SoundTrack, "av.Packet[Any]"]]: ...

    def losses(self, track: Track) -> Iterator[Loss]:
        """What the container shows to be missing, once it has been read."""

    def close(self) -> None: ...
