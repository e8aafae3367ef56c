"""Every sound track reaches a detector that listens to all of them, or is reported as unread."""

import numpy as np
import pytest

from reelguard.errors import UnreadableError
from reelguard_worker.media import demuxing
from reelguard_worker.media.decoding.reader import TrackReader
from reelguard_worker.media.sampling.needs import Needs
from tests.footage import film, tone, truncate
from tests.reading import FRAMES
from tests.worker.media.words import note, pitch, read_words, record, samples_of

MAIN, ALL = Needs(sound=True), Needs(all_sound=True)
FORMATS = {
    "mp3": "libmp3lame",
    "m4a": "aac",
    "wav": "pcm_s16le",
    "w64": "pcm_s16le",
    "aiff": "pcm_s16be",
    "caf": "pcm_s16be",
    "flac": "flac",
    "opus": "libopus",
    "webm": "libopus",
    "wma": "wmav2",
    "aac": "aac",
    "mp2": "mp2",
}


def unread(coverage):
    return [(part.source, part.track, part.reason) for part in coverage.unreadable]


def test_all_sound_gives_every_track_and_sound_only_the_one_that_plays(tmp_path):
    path = record(tmp_path / "v.mkv", note(300), note(500), note(700), default=1)
    chunks = read_words(path, ALL).chunks
    assert {(chunk.track, chunk.main) for chunk in chunks} == {(0, False), (1, True), (2, False)}
    assert [pitch(samples_of(chunks, n)[:32000]) for n in range(3)] == [300, 500, 700]
    assert {(chunk.track, chunk.main) for chunk in read_words(path, MAIN).chunks} == {(1, True)}


def test_short_track_with_no_decoder_is_unread_only_for_a_detector_that_listens_to_it(tmp_path):
    path = record(tmp_path / "v.mkv", note(300), note(500, 0.5), codec="flac")
    path.write_bytes(b"A_ZZZZ".join(path.read_bytes().rsplit(b"A_FLAC", 1)))
    found = read_words(path, Needs.of_all([MAIN, ALL]))
    assert unread(found.coverage_of(ALL)) == [("speech", 1, "undecodable")]
    assert unread(found.coverage_of(MAIN)) == []


def test_tracks_past_the_limit_are_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(demuxing, "MAX_SOUND_TRACKS", 2)
    found = read_words(record(tmp_path / "v.mkv", *[note(300, 1)] * 3))
    assert {chunk.track for chunk in found.chunks} == {0, 1}
    assert unread(found.coverage) == [("speech", 2, "undecodable")]


@pytest.mark.parametrize(
    ("layout", "gains"),
    [("stereo", [1, -1]), ("5.1", [0, 0, 0, 1, 0, 0]), ("5.1", [0, 0, 0, 0, 1, -1])],
)
def test_no_channel_is_lost_for_speech_and_bundles_get_the_usual_mix(tmp_path, layout, gains):
    path = record(tmp_path / "v.flac", np.outer(gains, note(400)), codec="flac", layout=layout)
    heard, usual = (samples_of(read_words(path, needs).chunks) for needs in (ALL, MAIN))
    assert (pitch(heard), heard.max() > 0.07, usual.max() < 0.001) == (400, True, True)
    both = read_words(path, Needs.of_all([MAIN, ALL])).chunks
    assert np.array_equal(samples_of(both), usual)
    assert np.array_equal(samples_of([chunk.all_channels for chunk in both]), heard)


@pytest.mark.parametrize("suffix", FORMATS)
def test_sound_alone_is_examined_for_its_length_and_is_unread_once_cut(tmp_path, suffix):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 4 * 16000)
    path = record(tmp_path / f"v.{suffix}", noise, codec=FORMATS[suffix])
    found = read_words(path)
    assert found.coverage.examined == found.media.duration == pytest.approx(4, abs=0.15)
    assert (found.coverage.unreadable, found.media.width) == ((), 0)
    if suffix == "m4a":
        with pytest.raises(UnreadableError, match="cut short"):
            read_words(truncate(path, 0.6))
    else:
        assert ("speech", 0, "truncated") in unread(read_words(truncate(path, 0.61)).coverage)


def test_sound_alone_names_the_policy_that_would_check_it(tmp_path):
    with pytest.raises(UnreadableError, match="school") as caught:
        read_words(record(tmp_path / "v.m4a", note(300)), FRAMES)
    assert caught.value.code == "no_video"


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_video_is_not_decoded_for_sound_but_its_truncation_counts(tmp_path, monkeypatch, suffix):
    muxer = {"movflags": "faststart"} if suffix == "mp4" else None
    path = film(tmp_path / f"v.{suffix}", seconds=4, rate=10, sound=tone, muxer=muxer)
    media = read_words(path, FRAMES).media
    monkeypatch.delattr(TrackReader, "read")
    found = read_words(path)
    assert (found.media, found.coverage.unreadable) == (media, ())
    assert found.coverage.examined == pytest.approx(4, abs=0.1)
    assert ("picture", 0, "truncated") in unread(read_words(truncate(path, 0.7)).coverage)
