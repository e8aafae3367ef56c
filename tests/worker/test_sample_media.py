"""Real files from cameras, phones, browsers and editors, when a folder of them is at hand."""

import csv

import pytest

from reelguard.errors import UnreadableError
from reelguard.policies.loading import load_policy

pytestmark = pytest.mark.slow

REFUSED = {
    "audio_only_aac_with_cover_art.m4a": "no_video",
    "audio_only_ac3_51.mkv": "no_video",
    "audio_only_opus_no_duration.webm": "no_video",
    "av1_dolbyvision_profile10_4k_dav1_tag.mp4": "unsupported_codec",
}
INCOMPLETE = {
    "mediarecorder_chrome_vp8_no_duration.webm": "truncated",
    "mpegts_h264_starts_mid_gop.ts": "undecodable",
}
# The manifest counts whole frames, and this file's edit list shows half of one more.
SECONDS = {"h264_444_editlist_no_audio.mp4": 12.5}


def rows(folder, kind):
    with (folder / "manifest.csv").open() as file:
        found = [row for row in csv.DictReader(file) if row["path"].startswith(kind)]
    assert found
    return [(folder / row["path"], row) for row in found]


def test_every_format_has_its_displayed_size_and_duration(scan, sample_media, subtests):
    for path, row in rows(sample_media, "formats/"):
        with subtests.test(path.name):
            if path.name in REFUSED:
                with pytest.raises(UnreadableError) as caught:
                    scan(path)
                assert caught.value.code == REFUSED[path.name]
                continue
            report = scan(path, load_policy("default"))
            media = report.media
            assert [media.width, media.height] == [
                int(row[f"display_{x}"]) for x in ("width", "height")
            ]
            assert media.has_audio == (row["has_audio"] == "yes")
            if seconds := SECONDS.get(path.name, row["seconds"]):
                assert media.duration == pytest.approx(float(seconds), abs=0.08)
            expected = [INCOMPLETE[path.name]] if path.name in INCOMPLETE else []
            assert [reason.code for reason in report.reasons] == expected


def test_phone_selfie_is_seen_upright(scan, sample_media):
    assert scan(sample_media / "formats/phone_h264_rotated90_selfie.mov").score > 0.6


def test_harmless_clips_are_read_whole_and_none_is_held(scan, sample_media):
    policy = load_policy("default")
    reports = {path.name: scan(path, policy) for path, _ in rows(sample_media, "people/")}
    assert [name for name, report in reports.items() if report.coverage.unreadable] == []
    assert [name for name, report in reports.items() if report.verdict != "safe"] == []
