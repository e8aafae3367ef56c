"""How detectors are sampled for and run, with detectors that the tests write."""

import math
import os
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest

from reelguard.errors import ReelguardError
from reelguard.evidence import Evidence, StreamScore
from reelguard.judging import judge
from reelguard.plugins import Detection, Label, Match, Passage, Sampling, SoundChunk, Summary
from reelguard.policy import Policy, Rule
from reelguard.reviews.exhibits import Exhibits
from reelguard.settings import Settings
from reelguard.timeline import build_timeline
from reelguard_worker.detectors.loading import LoadedDetector
from reelguard_worker.detectors.nudity import SPEC as NUDITY
from reelguard_worker.examine import examine
from reelguard_worker.exhibits.archive import make_archive
from reelguard_worker.media.video import open_video
from tests.footage import film, scene, tone
from tests.serving import Server, problem, reelguard
from tests.worker.detectors.running import policy_for, run, spec_for

THING = Detection(label="thing", score=0.9)


class Recorder:
    def __init__(self, answer=lambda picture: []):
        self.batches, self._answer = [], answer

    def detect(self, pictures, floor):
        self.batches.append([picture.shape for picture in pictures])
        return [self._answer(picture) for picture in pictures]


def gaps(findings):
    return [b.start - a.end for a, b in pairwise(findings.items)]


@pytest.fixture(scope="module")
def pan(tmp_path_factory):
    """Twelve seconds of one slow shot, with sound, and a keyframe each second."""
    path = tmp_path_factory.mktemp("pan") / "v.mp4"
    return film(path, lambda time: scene(time, speed=6), 12, sound=tone, options={"g": "30"})


def test_each_detector_gets_its_own_size_interval_and_batches(pan):
    sparse, dense = Recorder(), Recorder()
    specs = (
        spec_for(sparse, "sparse", sampling=Sampling(size=96, interval=3, batch=3)),
        spec_for(dense, "dense", sampling=Sampling(size=200, interval=0.25)),
    )
    evidence = run(pan, *specs)
    few, many = evidence.findings
    assert 2 < max(gaps(few)) <= 3
    assert max(gaps(many)) <= 0.25
    assert {shape for batch in sparse.batches for shape in batch} == {(54, 96, 3)}
    assert [len(batch) for batch in sparse.batches] == [3, 2]
    assert {tuple(batch) for batch in dense.batches} == {((113, 200, 3),)}
    coverage = judge(evidence, policy_for(*specs)).coverage
    assert coverage.longest_gaps["sparse"] == pytest.approx(max(gaps(few)), abs=0.002)
    assert coverage.longest_gaps["dense"] == pytest.approx(max(gaps(many)), abs=0.002)


def test_sparse_detector_still_sees_every_shot_and_joins_what_it_finds(tmp_path):
    def picture(time):
        return np.full_like(scene(), 255) if 4.4 <= time < 4.6 else scene(time, speed=6)

    path = film(tmp_path / "v.mp4", picture, 12)
    white = Recorder(lambda pixels: [THING] * bool(pixels.min() > 200))
    spec = spec_for(white, sampling=Sampling(interval=5))
    (segment,) = judge(run(path, spec), policy_for(spec)).segments
    assert 4.4 <= segment.start < 4.6
    spec = spec_for(Recorder(lambda pixels: [THING]), sampling=Sampling(interval=5))
    (segment,) = judge(run(path, spec), policy_for(spec)).segments
    assert (segment.start, segment.end, segment.action) == (0, 12, "flag")


def test_another_detector_changes_nothing_in_the_first_ones_findings(with_face):
    other = spec_for(Recorder(), sampling=Sampling(size=640, interval=0.1, batch=8))
    assert run(with_face, NUDITY, other).findings[0] == run(with_face, NUDITY).findings[0]


def test_thresholds_that_a_rule_leaves_out_are_the_labels_own(pan):
    def verdict(label):
        faint = Recorder(lambda pixels: [Detection(label="thing", score=0.15)])
        spec = spec_for(faint, labels={"thing": label})
        return judge(Evidence.unpack(run(pan, spec).pack()), policy_for(spec)).verdict

    labels = Label(), Label(review_at=0.1), Label(review_at=0.1, flag_at=0.15)
    assert list(map(verdict, labels)) == ["safe", "review", "flagged"]


def test_detectors_run_at_the_same_time(pan):
    meeting = Barrier(2, timeout=30)
    waiting = (Recorder(lambda pixels: [THING][: meeting.wait() * 0]) for _ in range(2))
    evidence = run(pan, *map(spec_for, waiting, ("first", "second")))
    assert [findings.coverage.frames_scored for findings in evidence.findings] == [13, 13]


def test_findings_come_out_while_the_video_is_being_read(tmp_path):
    path = film(tmp_path / "v.mp4", scene, 60, rate=1, options={"g": "1", "bf": "0"})
    progress, when = [0], []
    spec = spec_for(Recorder(lambda pixels: [THING]))
    run(path, spec, on_progress=progress.append, on_result=lambda *_: when.append(progress[-1]))
    assert when[0] < 0.9 < when[-1]


def listener(chunks, options):
    """Stands in for speech: it hears a word in the fourth second."""
    for chunk in chunks:
        assert isinstance(chunk, SoundChunk)
        if any(sound.second == 3 and sound.samples.any() for sound in chunk.sounds):
            yield Passage(start=3, end=4, text="a <word>", source="speech", detections=[THING])


def test_text_keeps_its_words_and_source_and_its_reviewer_can_hear_it(pan):
    spec = spec_for(SimpleNamespace(examine=listener), kind="text", needs=("sound",))
    evidence = Evidence.unpack(run(pan, spec).pack())
    report = judge(evidence, policy_for(spec))
    (segment,) = report.segments
    assert (segment.text, segment.source, segment.track) == ("a <word>", "speech", 0)
    assert report.reasons[0].message == "thing in the speech from 0:03 to 0:04"
    assert build_timeline(evidence, report).series[0].scores[2:5] == (0, 0.9, 0)
    with pan.open("rb") as file, open_video(file, Settings()) as video:
        exhibits = Exhibits(ZipFile(BytesIO(make_archive(video, report))))
    (exhibit,) = exhibits.items
    assert (exhibit.segments, exhibit.start, exhibit.end) == ((segment,), 2, 5)
    assert b"mp4a" in exhibits.read(0, "clip")


def test_match_names_the_earlier_job(pan):
    def matcher(chunks, options):
        frames = [frame for chunk in chunks for frame in chunk.frames]
        yield Match(start=2, end=frames[5].end, job_id="abc", detections=[THING])

    spec = spec_for(SimpleNamespace(examine=matcher), kind="matches")
    (segment,) = judge(Evidence.unpack(run(pan, spec).pack()), policy_for(spec)).segments
    assert (segment.matches, segment.start, segment.source) == ("abc", 2, "picture")


def test_score_of_the_whole_video_is_acted_on(pan):
    def scorer(chunks, options):
        yield StreamScore(stream="whole", label="thing", score=0.9 * bool([*chunks]))

    spec = examining(scorer, "scores")
    (segment,) = judge(run(pan, spec), policy_for(spec)).segments
    assert (segment.start, round(segment.end), segment.action) == (0, 12, "flag")


def test_findings_speak_only_for_the_labels_that_the_detector_was_asked_about(pan):
    labels = {"thing": Label(), "other": Label()}
    spec = spec_for(SimpleNamespace(examine=listener), kind="text", needs=("sound",), labels=labels)
    asked, other = (Policy(name="x", rules=[Rule(labels=[label])]) for label in labels)
    with pan.open("rb") as file, open_video(file, Settings()) as video:
        detector = LoadedDetector(spec, Settings(), Path(), lambda: None)
        evidence = examine(video, [detector], asked.scan_options)
    assert [reason.code for reason in judge(evidence, other).reasons] == ["needs_rescan"]


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "picture"},
        {"needs": ("sound",)},
        {"kind": "text", "needs": ("audio",)},
        {"kind": "text", "needs": ()},
        {"kind": "text", "needs": ("text", "sound")},
        {"kind": "scores", "needs": ("motion",)},
        {"source": "speech"},
    ],
)
def test_spec_that_would_be_given_nothing_is_refused(fields):
    with pytest.raises(ValueError, match=r"must|no other need"):
        spec_for(Recorder(), **fields)


def answering(*found):
    return spec_for(Recorder(lambda pixels: [Detection(**{"label": "thing"} | x) for x in found]))


def examining(function, kind="text"):
    return spec_for(SimpleNamespace(examine=function), kind=kind)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (spec_for(Recorder(lambda pixels: 1 / 0)), r"raised ZeroDivisionError.*test_running.py"),
        (spec_for(Recorder(lambda pixels: exit())), "raised SystemExit"),
        (spec_for(Recorder(lambda pixels: pixels.fill(0))), "read-only"),
        (spec_for(SimpleNamespace(detect=lambda *_: [])), "0 lists of detections for 1 pictures"),
        (answering({"score": math.nan}), "The model thing computed NaN"),
        (answering({"score": 90}), "outside 0 to 1"),
        (answering({"score": 0.9, "box": (10, 10, 50, 50)}), "outside 0 to 1"),
        (answering({"score": 0.9, "label": "other"}), "the label 'other'"),
        (
            examining(lambda chunks, _: [x.frames[0].views[320].fill(0) for x in chunks]),
            "ValueError",
        ),
        (examining(lambda chunks, _: [Summary(details={"x": [*chunks]})]), "x: unknown key"),
        (examining(lambda chunks, options: iter(())), "stopped before the end"),
        (examining(lambda chunks, options: [int("secret")]), r"raised ValueError \("),
        (examining(lambda *_: [Match(start=0, end=1, job_id="")]), "gave a Match, not text"),
        (examining(lambda *_: [Match(start=2, end=1, job_id="")], "matches"), "gave the times"),
    ],
)
def test_detector_that_cannot_answer_fails_the_video_and_says_why(faceless, spec, said):
    with pytest.raises(ReelguardError, match=said):
        run(faceless, spec_for(Recorder(), "sound one"), spec)


PACKAGE = """
import time
from reelguard.plugins import DetectorSpec, Label, Sampling

class Slow:
    def __init__(self, settings, folder):
        time.sleep(1.5)

    def detect(self, pictures, floor):
        time.sleep(1.5)
        return [[] for _ in pictures]

class Stuck:
    def detect(self, pictures, floor):
        time.sleep(3600)

def spec(name, build, **more):
    return DetectorSpec(name=name, version="1", labels={name: Label()}, build=build, **more)

slow = spec("slow", Slow, sampling=Sampling(interval=60, batch=8))
stuck = spec("stuck", lambda *_: Stuck(), step_seconds=0.1)
unloadable = spec("unloadable", lambda *_: open("weights.bin"))
lacking = spec("lacking", Slow, requires=("no_such.module",), install="pip install it")
"""


def installed(folder, *names):
    (folder / "trial.py").write_text(PACKAGE)
    (about := folder / "trial-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: trial\nVersion: 1\n")
    lines = ["[reelguard.detectors]", *(f"{name} = trial:{name}" for name in names)]
    (about / "entry_points.txt").write_text("\n".join(lines))
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


def test_slow_detector_is_waited_for_and_a_broken_one_holds_the_video(tmp_path, faceless):
    names = "slow", "stuck", "unloadable", "lacking"
    settings = {"workers": 1, "stall_seconds": 1, "max_attempts": 1} | installed(tmp_path, *names)
    with Server(tmp_path / "data", **settings) as server:
        for name in names:
            server.http.post("/v1/policies", json={"name": name, "rules": [{"labels": [name]}]})
        slow, unloadable, stuck = (
            server.moderate(faceless, policy=name) for name in ("slow", "unloadable", "stuck")
        )
        assert (slow["verdict"], slow["attempts"]) == ("safe", 1)
        assert (stuck["outcome"], stuck["error"]["code"]) == ("hold", "worker_hung")
        assert (unloadable["outcome"], unloadable["error"]["code"]) == ("hold", "detector_failed")
        assert "'unloadable' can't be loaded: FileNotFoundError" in unloadable["error"]["message"]
        refused = server.http.post("/v1/jobs?policy=lacking", content=b"video")
        assert problem(refused) == (422, "not_installed")
        assert refused.json()["detail"].endswith("Install it with: pip install it")


def test_entry_point_that_cannot_be_loaded_is_named(tmp_path, faceless):
    said = reelguard("scan", faceless, env=os.environ | installed(tmp_path, "mistyped")).stderr
    assert "The detector 'mistyped', from trial, can't be loaded" in said
