"""Whatever the bytes, our own parsers end, and raise nothing but a refusal."""

from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelguard.errors import UnreadableError
from reelguard_worker.media.sources.embedded import Search, SearchLimitError
from reelguard_worker.media.sources.endings import (
    PacketRanges,
    ends_properly,
    is_complete,
    unpadded_size,
)
from reelguard_worker.media.sources.formats import parse_image, unread_format
from reelguard_worker.media.sources.ranges import byte_range, joined, patched, read_at, size_of
from reelguard_worker.media.sources.regions import MIN_PART, Region, left_over
from reelguard_worker.media.sources.structure.containers import container_parts
from reelguard_worker.media.sources.structure.matroska import attachment_position, is_encrypted
from reelguard_worker.media.sources.structure.mp4 import read_layout
from tests.footage import encoded, film, scene

CONTAINERS = ("matroska", "avi", "flv", "mpegts", "mpeg", "ogg", "mxf", "asf", "rm", "gif", "ivf")
ANIMATIONS = ("PNG", "GIF", "WEBP", "TIFF")
VIDEOS = {
    "mp4": {},
    "mov": {"muxer": {"movflags": "frag_keyframe+dash+global_sidx"}},
    "mkv": {},
    "flv": {},
    "ts": {},
    "avi": {},
    "wmv": {"codec": "wmv2"},
    "ogv": {"codec": "libvpx"},
    "mpg": {"codec": "mpeg2video"},
    "mxf": {"codec": "mpeg2video", "rate": 25},
}


def parse_boxes(file):
    assert 0 <= read_layout(file).readable <= size_of(file)
    for part in container_parts(file, "mov", PacketRanges(), cut=False):
        assert MIN_PART <= size_of(part.file) <= size_of(file)


def parse_endings(file, containers=CONTAINERS):
    data, ranges = read_at(file, 0, size_of(file)), PacketRanges()
    ranges.add(0, len(data) // 4, len(data) // 4)
    is_encrypted(file)
    attachment_position(file, data[-8:])
    for container in containers:
        ends_properly(file, container, ranges)
        is_complete(file, container, ranges)
        assert not any(data[unpadded_size(file, container, {256}, 1) :])
        for part in container_parts(file, container, ranges, cut=False):
            assert MIN_PART <= size_of(part.file) <= len(data)


def parse_photo(file):
    """As far as decoding it, and all that is embedded in it."""
    search, files = Search(), [file]
    unread_format(file)
    for each in files:
        read_layout(each)
        if layout := parse_image(each):
            assert len(read_at(layout.file, 0, 2**30)) == size_of(layout.file)
        for part in layout.parts if layout else ():
            assert len(read_at(part.file, 0, 2**30)) == size_of(part.file)
            found, _ = (None, 0) if part.picture else search.next_file(part.file, 0)
            if found is not None:
                files.append(byte_range(part.file, found))
                assert size_of(files[-1]) < size_of(each)


def small_files(folder):
    def tiny(time):
        return scene(time)[:32, :32]

    videos = [film(folder / f"v.{x}", tiny, 0.2, **how).read_bytes() for x, how in VIDEOS.items()]
    photos = [encoded(tiny(0), kind) for kind in ("JPEG", "AVIF", "BMP", *ANIMATIONS)]
    photos += [encoded(tiny(0), kind, ~tiny(1)) for kind in ("MPO", *ANIMATIONS)]
    return videos + [photo + videos[0] for photo in photos]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return small_files(tmp_path_factory.mktemp("small"))


NUMBERS = st.sampled_from([b"\0" * 4, b"\0\0\0\1", b"\xff" * 4, b"\xff" * 8, b"\x7f\xff\xff\xff"])
CHANGES = st.tuples(st.integers(-900, 400), NUMBERS | st.binary(max_size=4))


@pytest.mark.parametrize("parse", [parse_boxes, parse_endings, parse_photo])
@settings(max_examples=300)
@given(st.integers(0, 21), st.lists(CHANGES, max_size=6), st.none() | st.integers(0, 2000))
def test_changed_file_is_parsed_or_refused(files, parse, number, changes, cut):
    data = bytearray(files[number][:cut])
    for position, new in changes:
        data[position : position + len(new)] = new
    with suppress(UnreadableError, SearchLimitError):
        parse(BytesIO(data))


RANGES = st.lists(st.tuples(st.integers(1, 4000), st.integers(1, 999)), max_size=6)


@given(RANGES)
def test_every_long_run_of_bytes_that_no_region_covers_is_left_over(ranges):
    data = bytearray(b"\0" + b"\1" * 4999)
    ranges = [(start, start + size) for start, size in ranges]
    for start, end in ranges:
        data[start:end] = bytes(end - start)
    parts = left_over(BytesIO(data), [Region(*span) for span in sorted(ranges)])
    runs = [run for run in data.split(b"\0") if len(run) >= MIN_PART]
    assert sum(size_of(part.file) for part in parts) == sum(map(len, runs))


@given(st.lists(st.binary(max_size=9), max_size=5), st.integers(0, 50), st.integers(0, 50))
def test_joined_pieces_read_as_one_file(pieces, start, count):
    file = joined([(BytesIO(b"x" + p), 1, len(p) + 1) if len(p) % 2 else p for p in pieces])
    assert read_at(file, start, count) == b"".join(pieces)[start : start + count]


@given(st.dictionaries(st.integers(0, 20), st.binary(max_size=4), max_size=4))
def test_patched_file_keeps_its_size(changes):
    file = patched(BytesIO(bytes(16)), changes)
    assert len(read_at(file, 0, 99)) == size_of(file) == 16
