"""What the decoder hands to detectors, gathered for a test to look at."""

from types import SimpleNamespace

import av

from reelguard.settings import Settings
from worker.media.display import Display, Orientation
from worker.media.rendering import scale
from worker.media.stretch import Needs
from worker.media.video import Video

LOOKS = Needs(looks=frozenset([320]), closest=0.2)


def read(path, needs=LOOKS, **settings):
    with path.open("rb") as file, Video(file, Settings(**settings)) as video:
        stretches = list(video.stretches(needs))
        return SimpleNamespace(
            media=video.media,
            unreadable=video.coverage(0).unreadable,
            stretches=stretches,
            looks=[look for stretch in stretches for look in stretch.looks],
            ticks=[tick for stretch in stretches for tick in stretch.ticks],
            sounds=[sound for stretch in stretches for sound in stretch.sounds],
        )


def every_view(path):
    """By decoding every frame in order, with no shortcut."""
    display = Display(Orientation(), 1)
    with av.open(str(path)) as container:
        return [scale(f, display, 320, quick=True).picture() for f in container.decode(video=0)]
