"""Listing, decoding and splitting labelled videos."""

import shutil
from pathlib import Path

import av
import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples.drawn import draw_video
from reelguard.errors import InvalidError
from reelguard.models.recipe import load_recipe
from reelguard_worker.training import dataset
from reelguard_worker.training.dataset import Example, decode_all
from reelguard_worker.training.splits import splits
from reelguard_worker.training.video_list import Entry, list_videos
from tests.footage import film

RECIPE = load_recipe("three-stream", ["size=32"])
ROWS = "v/a.mp4,safe,one\nv/b ü.mp4,alarm,two\n"
SAVED = {
    "plain": "path,label,group\n" + ROWS,
    "no header": ROWS,
    "Excel": "﻿Path;Label;Group\r\n" + ROWS.replace(",", ";").replace("\n", "\r\n") + ";;\r\n",
    "tabs": ("path,label,group\n" + ROWS).replace(",", "\t"),
    "title and blank rows": "Our videos, autumn\n\npath,label,group\n\n" + ROWS,
    "typed": 'path , label, group\nv\\a.mp4, Safe , one\n"v/b ü.mp4", ALARM,two,\n',
    "other headings": "video_path,Class,group_id\n# checked in May\n" + ROWS,
    "camel case": "videoPath,className,groupId\n" + ROWS,
    "a category too": "category,path,label,group\nx,v/a.mp4,safe,one\ny,v/b ü.mp4,alarm,two\n",
    "other columns": "notes,group,label,file\nx,one,safe,v/a.mp4\n,two,alarm,v/b ü.mp4\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_is_read_as_people_save_it(tmp_path, form):
    (tmp_path / "list.csv").write_bytes(SAVED[form].encode())
    assert list_videos(tmp_path / "list.csv") == [
        Entry(tmp_path / "v/a.mp4", "safe", "one"),
        Entry(tmp_path / "v/b ü.mp4", "alarm", "two"),
    ]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"path,label\na.mp4,safe\nb.mp4,\n", "line 3"),
        (ROWS.encode("utf-16"), "UTF-8"),
        (b"", "no videos"),
        (b"file,video_path,label\na.jpg,a.mp4,safe\n", "line 1: .* 'file' or 'video_path'"),
        (b"where,what\na.mp4,safe\n", "header"),
    ],
)
def test_csv_that_cannot_be_understood_names_the_cause(tmp_path, content, named):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InvalidError, match=named):
        list_videos(tmp_path / "list.csv")


def test_no_video_is_dropped_for_its_name_or_for_being_behind_a_link(tmp_path, few):
    (tmp_path / "list.csv").write_text("#1 intro.mp4,safe\n~intro.mp4,alarm\n")
    assert [e.path.name for e in list_videos(tmp_path / "list.csv")] == [
        "#1 intro.mp4",
        "~intro.mp4",
    ]
    (tmp_path / "data" / "safe").mkdir(parents=True)
    (tmp_path / "data" / "safe" / "more").symlink_to(few / "safe")
    assert len(list_videos(tmp_path / "data")) == 4


def test_unreadable_videos_are_listed_and_the_rest_are_used(tmp_path, few, ctx):
    (tmp_path / "notes.mp4").write_text("Not a video.")
    entries = [Entry(tmp_path / name, "safe") for name in ("notes.mp4", "gone.mp4")]
    data = decode_all([*entries, *list_videos(few)], [RECIPE], ctx)
    assert list(data.unreadable) == [entry.path for entry in entries]
    assert len(data.examples) == 8
    assert "notes.mp4" in ctx.reporter.said[0]


def test_second_recipe_decodes_nothing_again(few, ctx, monkeypatch):
    first = decode_all(list_videos(few), [RECIPE], ctx)
    monkeypatch.delattr(dataset, "open_video")
    other = load_recipe("three-stream", ["size=32", "head.top=1", "streams.audio=false"])
    assert decode_all(list_videos(few), [other], ctx) == first


def test_copies_share_a_group_even_when_encoded_again(tmp_path, faceless, with_face, ctx):
    with av.open(str(faceless)) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode()]
    smaller = film(
        tmp_path / "smaller.webm",
        lambda time: cv2.resize(frames[round(time * 30)], (240, 136), interpolation=cv2.INTER_AREA),
        codec="libvpx-vp9",
    )
    same_picture = [draw_video(tmp_path / f"{s}.mp4", 1, s) for s in (None, "siren")]
    paths = [
        faceless,
        Path(shutil.copy(faceless, tmp_path / "copy")),
        smaller,
        with_face,
        *same_picture,
    ]
    groups = [
        e.group for e in decode_all([Entry(p, "safe") for p in paths], [RECIPE], ctx).examples
    ]
    assert groups[0] == groups[1] == groups[2]
    assert len(set(groups)) == 4


def examples(groups):
    return [
        Example(Path(str(n)), ("safe", "alarm")[n % 2], str(n), 1, group, str(group % 3))
        for n, group in enumerate(groups)
    ]


@settings(max_examples=10)
@given(st.lists(st.integers(0, 59), min_size=20, max_size=60))
@pytest.mark.parametrize(
    ("protocol", "count"), [("5x2", 10), ("4-fold", 4), ("90/5/5", 1), ("given", 3)]
)
def test_no_group_straddles_a_split(protocol, count, more):
    everything = examples([*range(60), *more])
    folds = list(splits(everything, protocol))
    assert len(folds) == count
    for split in folds:
        parts = [{e.group for e in part} for part in (split.training, split.validation, split.test)]
        assert all(parts) and sum(map(len, parts)) == len(set().union(*parts)) == 60


def test_splits_have_the_stated_shares_and_balance():
    (split,) = splits(examples(range(200)), "90/5/5")
    assert list(map(len, (split.training, split.validation, split.test))) == [180, 10, 10]
    halves = list(splits(examples(range(200)), "5x2"))
    assert {sum(e.label == "safe" for e in half.test) for half in halves} == {50}
    assert len({frozenset(half.test) for half in halves}) == 10


def test_too_few_groups_say_so():
    with pytest.raises(InvalidError, match="alarm: 1, safe: 1"):
        list(splits(examples([0, 1] * 10), "5x2"))
