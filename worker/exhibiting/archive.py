"""Reads a video again, on the same timeline as its report, for the moments that were chosen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from io import BytesIO
from zipfile import ZipFile

from reelguard.exhibits import INDEX, Exhibit, ExhibitList, member_name
from reelguard.report import Report, Segment
from reelguard.values import WHOLE_PICTURE
from worker.detectors.boxes import square_around
from worker.detectors.pictures import MAX_ASPECT
from worker.exhibiting.choosing import choose_excerpts
from worker.exhibiting.encoding import CLIP_RATE, as_clip, as_jpeg, blurred
from worker.media.display import Pixels
from worker.media.sound import Sound
from worker.media.stretch import Excerpt, Look, Needs
from worker.media.video import Video

CLIP_SIZE, FRAME_SIZE = 640, 1280
USUAL = "usual"


@dataclass
class _Take:
    """Every picture that the frames hold, by name: a finding may be in any of them."""

    excerpt: Excerpt
    segments: list[Segment]
    jpegs: dict[float, dict[str, bytes]] = field(default_factory=dict)
    frames: dict[str, Pixels] = field(default_factory=dict)
    end: float = 0

    def add(self, track: int, look: Look) -> None:
        pictures = {USUAL: look, **look.others}
        for place in self.excerpt.shown_in(track, look.places):
            self.jpegs[place.start] = {n: as_jpeg(x.views[CLIP_SIZE]) for n, x in pictures.items()}
            self.end = min(max(self.end, place.end), self.excerpt.end)
            if look.detail and self.excerpt.peaks_in(track, [place]):
                self.frames = {n: x.closer(FRAME_SIZE, WHOLE_PICTURE) for n, x in pictures.items()}
                self._add_close_up(look)
            elif not self.frames:
                self.frames = {name: each.views[CLIP_SIZE] for name, each in pictures.items()}

    def _add_close_up(self, look: Look) -> None:
        """A long screenshot, shown whole, is too narrow to make anything out in."""
        pixels = look.views[CLIP_SIZE]
        share = min(pixels.shape[:2]) / max(pixels.shape[:2])
        box = next((segment.box for segment in self.segments if segment.box), None)
        if box and share < 1 / MAX_ASPECT:
            self.frames["close-up"] = look.closer(FRAME_SIZE, square_around(box, share, pixels))


def make_archive(video: Video, report: Report, pulse: Callable[[], None]) -> bytes:
    chosen = choose_excerpts(report, video.first_track)
    takes = [_Take(*pair) for pair in sorted(chosen.items(), key=lambda pair: pair[0].peak)]
    sounds = _film(video, takes)
    file, exhibits = BytesIO(), list[Exhibit]()
    with ZipFile(file, "w") as archive:
        for take, view, frame in ((t, *each) for t in takes for each in t.frames.items()):
            pulse()
            number, (height, width), excerpt = len(exhibits), frame.shape[:2], take.excerpt
            start, end = excerpt.start, max(excerpt.start, take.end)
            jpegs = {time: each.get(view, each[USUAL]) for time, each in take.jpegs.items()}
            clip = as_clip(jpegs, start, end, {} if excerpt.hidden else sounds)
            archive.writestr(member_name(number, "clip"), clip)
            archive.writestr(member_name(number, "frame"), as_jpeg(frame))
            archive.writestr(member_name(number, "blurred"), blurred(frame))
            about = {"start": start, "end": end, "width": width, "height": height, "view": view}
            exhibits.append(
                Exhibit(number=number, at=excerpt.peak, segments=take.segments, **about)
            )
        archive.writestr(INDEX, ExhibitList(items=exhibits).model_dump_json())
    return file.getvalue()


def _film(video: Video, takes: list[_Take]) -> dict[int, Sound]:
    excerpts, sounds = tuple(take.excerpt for take in takes), dict[int, Sound]()
    heard = {n for excerpt in excerpts for n in range(int(excerpt.start), int(excerpt.end) + 1)}
    needs = Needs(frozenset([CLIP_SIZE]), sound=True, closest=1 / CLIP_RATE, excerpts=excerpts)
    for stretch in video.stretches(needs):
        sounds |= {sound.second: sound for sound in stretch.sounds if sound.second in heard}
        for look in stretch.looks:
            for take in takes:
                take.add(stretch.track, look)
    return sounds
