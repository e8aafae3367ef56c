"""What one frame a second misses: short inserts, small ones, and pictures that alternate."""

import cv2
import numpy as np
import pytest

from reelguard.policies.loading import load_policy
from reelguard_worker.media.decoding.decoder import Decoder
from tests.footage import HEIGHT, WIDTH, film, photograph, portrait, scene, slide
from tests.reading import every_view, read

CONSTANT = {"b": "600k", "minrate": "600k", "maxrate": "600k", "bufsize": "60k"}
CODINGS = {
    "h264": ("mp4", {}),
    "h264 with scene cuts": ("mp4", {"options": {"x264-params": "scenecut=40"}}),
    "h264 with many references": ("mp4", {"options": {"preset": "medium"}}),
    "h264 as a phone": ("mp4", {"options": {"bf": "0", "g": "30"}}),
    "h264 at a constant rate": (
        "ts",
        {"options": CONSTANT | {"g": "30", "x264-params": "nal-hrd=cbr:scenecut=0"}},
    ),
    "h264 intra only": ("mp4", {"options": {"g": "1"}}),
    "h264 intra refresh": ("ts", {"options": {"x264-params": "intra-refresh=1", "g": "40"}}),
    "hevc": ("mp4", {"codec": "libx265", "options": {"g": "60"}}),
    "hevc in 10 bits": ("mp4", {"codec": "libx265", "pix_fmt": "yuv420p10le"}),
    "vp9": ("webm", {"codec": "libvpx-vp9"}),
    "av1": ("mp4", {"codec": "libsvtav1"}),
    "mpeg2": ("ts", {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}}),
    "prores": ("mov", {"codec": "prores", "pix_fmt": "yuv422p10le"}),
    "png": ("mov", {"codec": "png", "pix_fmt": "rgb24"}),
    "wmv2": ("wmv", {"codec": "wmv2"}),
}


def stranger():
    pixels = np.full((HEIGHT, WIDTH, 3), 190, np.uint8)
    pixels[16:256, 120:360] = portrait(240)
    return pixels


def showing(frames):
    return lambda time: stranger() if round(time * 30) in frames else scene(time)


def spans(report):
    return [(segment.start, segment.end) for segment in report.segments]


def near(*expected):
    return [pytest.approx(span, abs=0.25) for span in expected]


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.slow
def test_inserts_of_one_frame_and_of_six_are_found_and_placed(scan, tmp_path, coding):
    suffix, how = CODINGS[coding]
    frames = {13, 79, *range(130, 136), 174}
    report = scan(film(tmp_path / f"v.{suffix}", showing(frames), 6.5, **how))
    assert spans(report) == near((0.43, 0.47), (2.63, 2.67), (4.33, 4.53), (5.8, 5.83))
    assert report.verdict == "flagged"
    assert report.coverage.over_budget == ()


@pytest.mark.parametrize("coding", ["h264", "h264 with many references", "h264 as a phone", "hevc"])
def test_face_on_every_other_frame_is_found(scan, tmp_path, coding):
    suffix, how = CODINGS[coding]
    report = scan(film(tmp_path / f"v.{suffix}", showing(range(1, 117, 2)), 4, **how))
    assert report.verdict == "flagged"
    assert report.coverage.over_budget == ()


@pytest.mark.parametrize("coding", ["h264", "h264 as a phone", "h264 intra only", "vp9"])
def test_insert_that_fades_in_and_out_is_found(scan, tmp_path, coding):
    def picture(time):
        share = np.clip(1.3 - abs(time - 1.45) / 0.25, 0, 1)
        return cv2.addWeighted(stranger(), share, scene(time), 1 - share, 0)

    suffix, how = CODINGS[coding]
    report = scan(film(tmp_path / f"v.{suffix}", picture, 4, **how))
    assert spans(report) == near((1.3, 1.6))


def test_steady_footage_costs_no_extra_looks(scan, faceless):
    assert scan(faceless).coverage.extra_looks == 0


@pytest.mark.parametrize("corner", [(0, 0), (560, 200), (1067, 560)])
@pytest.mark.parametrize("with_new_slide", [False, True])
def test_window_a_sixth_of_a_slides_width_is_found_and_boxed(
    scan, tmp_path, corner, with_new_slide
):
    def picture(time):
        pixels = slide(int(with_new_slide and time >= 1.3))
        if 1.3 <= time < 3.3:
            # The face is a fifth of the window's width: ten pixels, in the whole picture's view.
            pixels[corner[1] :, corner[0] :][:160, :213] = photograph((213, 160))
        return pixels

    (segment,) = scan(film(tmp_path / "v.mp4", picture, 4.5, rate=10)).segments
    assert (segment.start, segment.end) == pytest.approx((1.3, 3.3), abs=0.25)
    centre = np.add(segment.box[:2], np.divide(segment.box[2:], 2)) * (1280, 720) - corner
    assert centre == pytest.approx((93, 48), abs=15)


def test_window_in_a_turned_video_is_cropped_where_it_is_shown(scan, tmp_path):
    upright = slide(0)
    upright[40:200, 900:1113] = photograph((213, 160))
    path = film(
        tmp_path / "v.mp4",
        lambda time: np.rot90(upright, -1),
        1,
        rate=5,
        prepare=lambda stream: stream.set_display_rotation(90),
    )
    (segment,) = scan(path).segments
    assert segment.box[:2] == pytest.approx((0.76, 0.1), abs=0.03)


def test_black_bars_are_cut_off_so_that_the_picture_is_seen_closer(scan, tmp_path):
    pixels = np.zeros((720, 1280, 3), np.uint8)
    pixels[:, 440:840] = cv2.resize(scene()[:, :160], (400, 720))
    pixels[300:420, 560:720] = photograph((160, 120))
    assert scan(film(tmp_path / "v.mp4", lambda time: pixels, 1, rate=5)).segments


def test_strobing_runs_out_of_budget_and_the_report_says_so(scan, no_faces, tmp_path):
    def picture(time):
        blots = np.random.default_rng(round(time * 30)).integers(0, 256, (3, 4, 3), np.uint8)
        return (
            cv2.resize(blots, (160, 96), interpolation=cv2.INTER_NEAREST)
            if time >= 2
            else scene()[:96, :160]
        )

    path, default = film(tmp_path / "v.mp4", picture, 8), load_policy("default")
    report = scan(path, default)
    assert (report.verdict, {reason.code for reason in report.reasons}) == (
        "review",
        {"look_budget"},
    )
    assert report.coverage.over_budget[0].start > 2
    assert 40 < report.coverage.extra_looks < 110
    every = scan(path, default.model_copy(update={"every_frame": True}))
    assert (every.verdict, every.coverage.longest_gap) == ("safe", 0)
    assert every.coverage.frames_scored > 180


def test_policy_that_asks_for_every_frame_finds_a_small_insert_of_one(scan, no_faces, tmp_path):
    def picture(time):
        pixels = scene(time)
        if round(time * 30) == 101:
            pixels[10:110, 20:120] = portrait(100)
        return pixels

    report = scan(
        film(tmp_path / "v.mp4", picture), no_faces.model_copy(update={"every_frame": True})
    )
    assert spans(report) == [pytest.approx((101 / 30, 102 / 30), abs=0.01)]


def test_recheck_keeps_a_real_finding_and_records_both_scores(evidence_of, with_face):
    (findings,) = evidence_of(with_face).findings
    found = [d for seen in findings.items for d in seen.detections if d.score > 0.4]
    faces = [d for d in found if d.label.startswith("face")]
    assert faces
    assert all(d.score >= d.first_score - 0.251 for d in faces)
    assert any(d.score != d.first_score for d in faces)
    assert all(d.first_score is None for d in found if d not in faces)


@pytest.mark.parametrize(
    ("how", "lean"),
    [
        ({"options": {"x264-params": "b-adapt=0:scenecut=0"}}, True),
        ({"options": {"x264-params": "b-adapt=0:scenecut=0:slices=3:open-gop=1"}}, True),
        ({"options": {"x264-params": "b-adapt=0:scenecut=0:bframes=7:weightp=2"}}, True),
        ({"options": {"x264-params": "b-adapt=0:scenecut=0:ref=4"}}, False),
        ({"codec": "libx265"}, True),
        ({"codec": "libx265", "options": {"x265-params": "log-level=none:slices=2:ctu=16"}}, True),
        ({"codec": "libx265", "options": {"x265-params": "log-level=none:ref=4"}}, False),
    ],
)
@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_b_frames_are_left_out_only_where_every_look_stays_exact(
    tmp_path, monkeypatch, how, lean, suffix
):
    path, fed, feed = film(tmp_path / f"v.{suffix}", scene, 7, **how), [], Decoder.feed

    def counting(decoder, samples, wanted=None):
        fed.extend(samples)
        return feed(decoder, samples, wanted)

    monkeypatch.setattr(Decoder, "feed", counting)
    exact, video = every_view(path), read(path)
    assert (len(fed) < 0.6 * len(exact)) == lean
    assert video.unreadable == ()
    for look in video.frames:
        assert np.array_equal(look.views[320], exact[round(look.places[0].start * 30)])


@pytest.mark.parametrize("ground", ["gradient", "photograph"])
def test_window_that_comes_with_its_slide_is_found_whatever_it_lies_on(scan, tmp_path, ground):
    plain, busy = slide(0), cv2.resize(scene(), (1280, 720))
    if ground == "gradient":
        busy = cv2.resize(np.array([[[10, 30, 120]], [[150, 200, 250]]], np.uint8), (1280, 720))
    busy[300:460, 500:713] = photograph((213, 160))
    path = film(tmp_path / "v.mp4", lambda time: busy if 2.5 <= time < 4.5 else plain, 6, rate=10)
    assert spans(scan(path)) == near((2.5, 4.5))


def test_brief_overlay_on_a_steady_shot_is_no_flicker(scan, tmp_path):
    def picture(time):
        pixels = scene(time, speed=6)
        if 27 <= round(time * 30) < 33:
            pixels[10:100, 20:110] = portrait(90)
        return pixels

    assert scan(film(tmp_path / "v.mp4", picture, 3)).verdict == "flagged"


def test_fast_scrolling_is_not_taken_for_strobing(scan, tmp_path):
    blots = np.random.default_rng(1).integers(0, 256, (100, 8, 3), np.uint8)
    page = cv2.resize(blots, (320, 4000), interpolation=cv2.INTER_NEAREST)
    path = film(tmp_path / "v.mp4", lambda t: page[round(t * 450) :][:180], 8, options={"g": "250"})
    assert scan(path, load_policy("default")).verdict == "safe"
