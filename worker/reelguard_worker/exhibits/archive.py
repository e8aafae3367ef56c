"""Reads a video again, on the same timeline as its report, for the moments that were chosen."""

from dataclasses import dataclass, field
from io import BytesIO
from itertools import product
from zipfile import ZipFile

import numpy as np

from reelguard.chunks import SampledFrame, Sound, SoundChunk, VideoChunk
from reelguard.evidence import Media
from reelguard.report import Report, Segment
from reelguard.reviews.exhibits import INDEX, member_name
from reelguard.reviews.schemas import Exhibit, ExhibitList
from reelguard.values import WHOLE_PICTURE
from reelguard_worker.detectors.frames.boxes import square_around
from reelguard_worker.detectors.frames.pictures import MAX_ASPECT
from reelguard_worker.exhibits.choosing import choose_excerpts
from reelguard_worker.exhibits.encoding import CLIP_RATE, as_clip, as_jpeg, blurred
from reelguard_worker.media.audio import SharedSoundChunk
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.sampling.needs import Excerpt, Needs
from reelguard_worker.media.video import Video

CLIP_SIZE, FRAME_SIZE = 640, 1280
USUAL, SOUND_ONLY = "usual", "sound only"


@dataclass
class _Take:
    """Every picture that the frames hold, by name: a finding may be in any of them."""

    excerpt: Excerpt
    segments: list[Segment]
    jpegs: dict[float, dict[str, bytes]] = field(default_factory=dict)
    frames: dict[str, Pixels] = field(default_factory=dict)
    sounds: dict[int, Sound] = field(default_factory=dict)
    end: float = 0

    def add(self, track: int, look: SampledFrame) -> None:
        pictures = {USUAL: look, **look.others}
        for place in self.excerpt.shown_in(track, look.places):
            self.jpegs[place.start] = {n: as_jpeg(x.views[CLIP_SIZE]) for n, x in pictures.items()}
            self.end = min(max(self.end, place.end), self.excerpt.end)
            if look.render and self.excerpt.peaks_in(track, [place]):
                self.frames = {n: x.crop(FRAME_SIZE, WHOLE_PICTURE) for n, x in pictures.items()}
                self._add_close_up(look)
            elif not self.frames:
                self.frames = {name: each.views[CLIP_SIZE] for name, each in pictures.items()}

    def hear(self, chunk: SoundChunk) -> None:
        """A quote is played as the speech detector heard it, with no channel lost."""
        excerpt, spoken = self.excerpt, self.excerpt.sound is not None
        if not excerpt.hidden and (chunk.track == excerpt.sound if spoken else chunk.main):
            mix = chunk.all_channels if spoken and isinstance(chunk, SharedSoundChunk) else chunk
            seconds = range(int(excerpt.start), int(excerpt.end) + 1)
            self.sounds |= {sound.second: sound for sound in mix.sounds if sound.second in seconds}

    def finish(self, media: Media) -> None:
        """Sound that matters on its own is played to its end, over a plain picture if need be."""
        if self.sounds and (self.excerpt.sound is not None or not media.width):
            self.end = min(self.excerpt.end, media.duration)
            if not self.frames:
                plain = np.full((CLIP_SIZE * 9 // 16, CLIP_SIZE, 3), 48, np.uint8)
                self.frames = {SOUND_ONLY: plain}
                self.jpegs = {self.excerpt.start: {USUAL: as_jpeg(plain)}}

    def _add_close_up(self, look: SampledFrame) -> None:
        """A long screenshot, shown whole, is too narrow to make anything out in."""
        pixels = look.views[CLIP_SIZE]
        share = min(pixels.shape[:2]) / max(pixels.shape[:2])
        box = next((segment.box for segment in self.segments if segment.box), None)
        if box and share < 1 / MAX_ASPECT:
            self.frames["close-up"] = look.crop(FRAME_SIZE, square_around(box, share, pixels))


def make_archive(video: Video, report: Report) -> bytes:
    chosen = choose_excerpts(report, next((t.number for t in video.source.main.tracks), 0))
    takes = [_Take(*pair) for pair in sorted(chosen.items(), key=lambda pair: pair[0].peak)]
    if video.source.all_tracks:
        _film(video, takes)
    for take in takes:
        take.finish(report.media)
    file, exhibits = BytesIO(), list[Exhibit]()
    with ZipFile(file, "w") as archive:
        for take, view, frame in ((t, *each) for t in takes for each in t.frames.items()):
            video.keep_alive()
            number, (height, width), excerpt = len(exhibits), frame.shape[:2], take.excerpt
            start, end = excerpt.start, max(excerpt.start, take.end)
            jpegs = {time: each.get(view, each[USUAL]) for time, each in take.jpegs.items()}
            clip = as_clip(jpegs, start, end, take.sounds)
            archive.writestr(member_name(number, "clip"), clip)
            archive.writestr(member_name(number, "frame"), as_jpeg(frame))
            archive.writestr(member_name(number, "blurred"), blurred(frame))
            about = {"start": start, "end": end, "width": width, "height": height, "view": view}
            exhibits.append(
                Exhibit(number=number, at=excerpt.peak, segments=take.segments, **about)
            )
        archive.writestr(INDEX, ExhibitList(items=exhibits).model_dump_json())
    return file.getvalue()


def _film(video: Video, takes: list[_Take]) -> None:
    excerpts = tuple(take.excerpt for take in takes)
    needs = Needs(
        frozenset([CLIP_SIZE]),
        sound=True,
        all_sound=any(excerpt.sound is not None for excerpt in excerpts),
        min_interval=1 / CLIP_RATE,
        excerpts=excerpts,
    )
    for chunk in video.chunks(needs):
        if isinstance(chunk, SoundChunk):
            for take in takes:
                take.hear(chunk)
        elif isinstance(chunk, VideoChunk):
            for frame, take in product(chunk.frames, takes):
                take.add(chunk.track, frame)
