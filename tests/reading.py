"""What the decoder hands to detectors, gathered for a test to inspect."""

from types import SimpleNamespace

import av

from reelguard.chunks import SoundChunk, VideoChunk
from reelguard.settings import Settings
from reelguard_worker.media.rendering.display import Display, Orientation
from reelguard_worker.media.rendering.scaling import scale
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.video import open_video

FRAMES = Needs(sizes=frozenset([320]), min_interval=0.2)


def read(path, needs=FRAMES, **settings):
    with path.open("rb") as file, open_video(file, Settings(**settings)) as video:
        everything = list(video.chunks(needs))
        chunks = [chunk for chunk in everything if isinstance(chunk, VideoChunk)]
        return SimpleNamespace(
            media=video.seen.media,
            unreadable=video.seen.coverage(needs).unreadable,
            chunks=chunks,
            frames=[frame for chunk in chunks for frame in chunk.frames],
            ticks=[tick for chunk in chunks for tick in chunk.ticks],
            sounds=[
                x for chunk in everything if isinstance(chunk, SoundChunk) for x in chunk.sounds
            ],
        )


def every_view(path):
    """The picture of every frame, decoded in order with no shortcut."""
    display = Display(Orientation(), 1)
    with av.open(str(path)) as container:
        return [scale(f, display, 320, quick=True).picture() for f in container.decode(video=0)]
