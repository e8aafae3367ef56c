"""A reviewer hears each spoken quote in its own track, and sees when a caption was shown."""

from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest

from reelguard.judging import judge
from reelguard.report import Segment
from reelguard.reviews.exhibits import Exhibits
from reelguard.settings import Settings
from reelguard_worker.detectors.captions import SPEC
from reelguard_worker.exhibits.archive import make_archive
from reelguard_worker.media.video import open_video
from tests.footage import film, written
from tests.speaking import read_sound
from tests.worker.detectors.running import policy_for, run, spec_for
from tests.worker.media.words import note, pitch, record, subtitle

READER = spec_for(SPEC.build(None, None), kind="text", needs=("captions", "all_sound"))


def exhibits_of(path, source, start, end, track=0):
    what = {"label": "fruit", "score": 1, "action": "review", "detector": "words", "box": None}
    place = {"start": start, "end": end, "peak_at": start, "track": track, "hidden": False}
    segment = Segment(source=source, text="plum", **what, **place)
    report = judge(run(path, READER), policy_for(READER)).model_copy(update={"segments": [segment]})
    with path.open("rb") as file, open_video(file, Settings()) as video:
        return Exhibits(ZipFile(BytesIO(make_archive(video, report))))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("quotes") / "v.mp4", seconds=8, rate=2)


@pytest.mark.parametrize("view", ["usual", "sound only"])
def test_clip_plays_the_whole_quote_from_the_track_in_which_it_was_said(tmp_path, video, view):
    tracks = np.outer([1, 1], note(300, 8)), np.outer([1, -1], note(700, 8))
    picture = video if view == "usual" else None
    path = record(tmp_path / "v.mp4", *tracks, layout="stereo", video=picture)
    exhibits = exhibits_of(path, "speech", 2, 6, track=1)
    assert [(x.start, x.end, x.view) for x in exhibits.items] == [(1, 7, view)]
    samples = read_sound(BytesIO(exhibits.read(0, "clip")))
    assert pitch(samples[64000:96000]) == 700
    assert samples[64000:96000].max() > 0.3
    assert exhibits.read(0, "frame")[:2] == exhibits.read(0, "blurred")[:2] == b"\xff\xd8"


def test_caption_shows_its_moment_of_the_video_whatever_its_track(tmp_path, video):
    path = subtitle(tmp_path / "v.mkv", video, *[("subrip", [(4, 1, b"plum")])] * 2)
    (exhibit,) = exhibits_of(path, "captions", 4, 5, track=1).items
    assert (exhibit.at, exhibit.segments[0].track, exhibit.view) == (4, 1, "usual")


def test_title_and_caption_file_have_no_exhibit_of_their_own(tmp_path, video):
    assert {exhibit.segments for exhibit in exhibits_of(video, "title", 0, 0).items} == {()}
    path = written(tmp_path, b"WEBVTT\n\n00:01.000 --> 00:02.000\nplum\n")
    assert exhibits_of(path, "captions", 1, 2).items == ()
