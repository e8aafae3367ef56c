"""A reviewer is shown what was found, also where the usual view of the frame hides it."""

from io import BytesIO
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from PIL import Image

from reelguard.reviews.exhibits import Exhibits
from reelguard.settings import Settings
from reelguard_worker.exhibits.archive import make_archive
from reelguard_worker.media.video import open_video
from tests.footage import film, scene

FACE = scene(face=True)


def in_alpha(folder):
    rgba = np.dstack([np.full_like(FACE, 255), cv2.cvtColor(FACE, cv2.COLOR_RGB2GRAY)])
    Image.fromarray(rgba).save(path := folder / "v.png")
    return path


def in_second_field(folder):
    woven = np.full_like(FACE, 40)
    woven[1::2] = FACE[1::2]
    options = {"flags": "+ildct+ilme", "x264-params": "tff=1"}
    return film(folder / "v.ts", lambda time: woven, 0.4, options=options)


def in_long_picture(folder):
    Image.fromarray(np.vstack([scene()] * 9 + [FACE] + [scene()] * 6)).save(
        path := folder / "v.jpg"
    )
    return path


def in_motion_photo(folder):
    Image.fromarray(scene()).save(path := folder / "v.jpg")
    movie = film(folder / "movie.mp4", lambda time: FACE, 1)
    path.write_bytes(path.read_bytes() + movie.read_bytes())
    return path


@pytest.mark.parametrize(
    ("make", "view"),
    [
        (in_alpha, "light alpha"),
        (in_second_field, "second field"),
        (in_long_picture, "close-up"),
        (in_motion_photo, "usual"),
    ],
)
def test_an_exhibit_shows_the_finding(scan, tmp_path, make, view):
    report = scan(path := make(tmp_path))
    with path.open("rb") as file, open_video(file, Settings()) as video:
        exhibits = Exhibits(ZipFile(BytesIO(make_archive(video, report))))
    shown = next(exhibit for exhibit in exhibits.items if exhibit.view == view)
    (tmp_path / "frame.jpg").write_bytes(exhibits.read(shown.number, "frame"))
    assert scan(tmp_path / "frame.jpg").verdict == "flagged"
