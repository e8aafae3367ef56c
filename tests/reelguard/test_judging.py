"""Judging needs no model: these tests write the evidence themselves."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelguard.evidence import (
    Coverage,
    Detection,
    Evidence,
    Label,
    Media,
    Model,
    Observation,
    PictureFindings,
    Sampling,
    ScanOptions,
    ScoreFindings,
    StreamScore,
    Unreadable,
)
from reelguard.judging import judge
from reelguard.policies.loading import load_policy
from reelguard.policy import Policy, Rule
from reelguard.timeline import build_timeline
from reelguard_worker.detectors.nudity import SPEC

DEFAULT, STRICT, ANATOMY = map(load_policy, ("default", "strict", "anatomy"))
LABEL = "buttocks_exposed"
CUT = Unreadable(start=5, end=10, reason="truncated", detail="the file ends abruptly")
SCORES = st.lists(st.floats(0, 1).map(lambda score: round(score, 3)), min_size=1, max_size=30)


def evidence(scores, label=LABEL, examined_for=DEFAULT, unreadable=()):
    observations = [
        Observation(
            start=second,
            end=second + 0.04,
            detections=[Detection(label=label, score=score, box=(0, 0, 1, 1))] if score else [],
        )
        for second, score in enumerate(scores)
    ]
    media = {"width": 64, "height": 48, "container": "mp4", "video_codec": "h264"}
    findings = PictureFindings(
        detector="nudity",
        model=Model(name="written-by-the-test", version="1"),
        labels=SPEC.labels,
        sampling=SPEC.sampling,
        options=examined_for.scan_options(SPEC.labels),
        coverage=Coverage(examined=1, longest_gap=0.96, frames_scored=1, unreadable=unreadable),
        items=observations,
    )
    media = Media(duration=len(scores), has_audio=False, **media)
    return Evidence(media=media, coverage=findings.coverage, findings=[findings])


def codes(report):
    return [reason.code for reason in report.reasons]


@given(SCORES)
def test_verdict_follows_the_highest_score(scores):
    report = judge(evidence(scores), DEFAULT)
    top = max(scores)
    assert report.verdict == ("flagged" if top >= 0.7 else "review" if top >= 0.4 else "safe")
    assert report.score == report.scores["nudity"] == top


@given(SCORES)
def test_segments_hold_exactly_the_matching_looks(scores):
    segments = judge(evidence(scores), DEFAULT).segments
    for second, score in enumerate(scores):
        assert sum(s.start <= second < s.end for s in segments) == (score >= 0.4)


@given(SCORES)
def test_video_with_an_unreadable_part_is_never_safe(scores):
    report = judge(evidence(scores, unreadable=[CUT]), DEFAULT)
    assert report.verdict == ("flagged" if max(scores) >= 0.7 else "review")
    assert "truncated" in codes(report)


@given(SCORES)
def test_anatomy_never_flags(scores):
    assert judge(evidence(scores), ANATOMY).verdict == ("review" if max(scores) >= 0.4 else "safe")


@given(SCORES)
def test_stored_evidence_is_judged_as_fresh_evidence_is(scores):
    fresh = evidence(scores)
    assert judge(Evidence.unpack(fresh.pack()), STRICT) == judge(fresh, STRICT)


def test_segment_has_its_peak_and_a_readable_reason():
    report = judge(evidence([0] * 72 + [0.5, 0.9, 0.6, 0]), DEFAULT)
    (segment,) = report.segments
    assert (segment.start, segment.peak_at, segment.end, segment.score) == (72, 73, 74.04, 0.9)
    assert report.reasons[0].message == "buttocks_exposed from 1:12 to 1:15"


def test_label_that_the_policy_does_not_check_counts_for_nothing():
    report = judge(evidence([0.9], label="face_male"), DEFAULT)
    assert (report.verdict, report.score) == ("safe", 0)
    assert "face_male" not in report.checked


def test_evidence_serves_a_stricter_policy_that_would_have_looked_no_closer():
    assert judge(evidence([0, 0.25, 0]), STRICT).verdict == "safe"


def test_evidence_that_lacks_second_looks_needs_a_rescan():
    assert codes(judge(evidence([0, 0.35, 0]), STRICT)) == ["rule_matched", "needs_rescan"]
    assert codes(judge(evidence([0, 0.35, 0], examined_for=STRICT), STRICT)) == ["rule_matched"]


def test_threshold_under_what_was_recorded_needs_a_rescan():
    faint = Policy(name="faint", rules=[Rule(labels=[LABEL], review_at=0.05)])
    assert codes(judge(evidence([0]), faint)) == ["needs_rescan"]
    assert judge(evidence([0], examined_for=faint), faint).verdict == "safe"


def test_label_that_no_detector_knows_is_not_called_checked():
    report = judge(evidence([0]), Policy(name="other", rules=[Rule(labels=["violence"])]))
    assert (report.verdict, report.checked, codes(report)) == ("review", (), ["needs_rescan"])


def test_evidence_from_another_pipeline_needs_a_rescan():
    assert codes(judge(evidence([0]).model_copy(update={"pipeline": 0}), DEFAULT)) == [
        "needs_rescan"
    ]


def test_timeline_has_a_score_for_each_second_and_null_where_nothing_was_seen():
    seen = evidence([0, 0.8, 0.3])
    longer = seen.model_copy(update={"media": seen.media.model_copy(update={"duration": 4.5})})
    (series,) = build_timeline(
        longer, judge(longer, Policy(name="x", rules=[Rule(labels=[LABEL])]))
    ).series
    assert series.scores == (0, 0.8, 0.3, None, None)


def steady(scores, **options):
    """As `evidence`, in one shot that goes on throughout."""
    seen = evidence(scores, **options)
    (findings,) = seen.findings
    looks = [replace(look, same_shot=look.start > 0) for look in findings.items]
    return seen.model_copy(update={"findings": [findings.model_copy(update={"items": looks})]})


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ([0, 0.6, 0], "safe"),
        ([0, 0.6, 0.6, 0], "review"),
        ([0, 0.9, 0], "review"),
        ([0, 0.5, 0.9, 0.5, 0], "review"),
        ([0, 0.9, 0.9, 0], "flagged"),
        ([0.9, 0, 0], "flagged"),
        ([0, 0, 0.9], "flagged"),
    ],
)
def test_flicker_within_a_shot_counts_one_step_less(scores, verdict):
    assert judge(steady(scores), DEFAULT).verdict == verdict


def test_three_hours_are_not_held_for_their_flickers():
    assert judge(steady([0.5 * (n % 97 == 50) for n in range(10_800)]), DEFAULT).verdict == "safe"


def test_strong_flicker_still_goes_to_review_under_a_policy_that_never_flags():
    assert judge(steady([0, 0.9, 0]), ANATOMY).verdict == "review"


def test_raising_the_score_that_flags_never_makes_a_video_safe():
    lenient = Policy(name="lenient", rules=[Rule(labels=[LABEL], flag_at=0.95)])
    assert judge(steady([0, 0.8, 0], examined_for=lenient), lenient).verdict == "review"


def with_bundle(seen, scores, reviewed=(), seconds=()):
    bundle = ScoreFindings(
        detector="ours",
        model=Model(name="ours", version="1"),
        labels=dict.fromkeys(scores, Label()),
        sampling=Sampling(),
        options=ScanOptions(thresholds={}),
        coverage=seen.findings[0].coverage,
        items=(),
        streams=[
            StreamScore(stream="fused", label=label, score=score, seconds=seconds)
            for label, score in scores.items()
        ],
        reviewed_labels=reviewed,
    )
    return seen.model_copy(update={"findings": (*seen.findings, bundle)})


def test_policy_that_asks_for_every_frame_needs_evidence_of_every_frame():
    every = DEFAULT.model_copy(update={"every_frame": True})
    assert every.version != DEFAULT.version
    assert codes(judge(evidence([0]), every)) == ["needs_rescan"]
    assert judge(evidence([0], examined_for=every), DEFAULT).verdict == "safe"


@pytest.mark.parametrize(
    ("seen", "bundle", "verdict"),
    [
        (steady([0, 0.5, 0.5, 0]), 0.1, "safe"),
        (steady([0, 0.5, 0.5, 0]), 0.3, "review"),
        (steady([0, 0.5, 0.5, 0]), None, "review"),
        (steady([0, 0.9, 0.9, 0]), 0, "flagged"),
        (steady([0, 0.9, 0]), 0, "review"),
        (steady([0, 0.5, 0.5, 0], unreadable=[CUT]), 0, "review"),
    ],
)
def test_bundle_clears_only_weak_findings_and_only_where_the_policy_lets_it(seen, bundle, verdict):
    seen = with_bundle(seen, {"nudity": bundle})
    report = judge(seen, DEFAULT.model_copy(update={"clear_below": 0.3}))
    assert report.verdict == verdict
    assert len(report.cleared + report.segments) == 1
    assert judge(seen, DEFAULT).verdict != "safe"


@pytest.mark.parametrize(
    ("label", "scores", "reviewed", "verdict"),
    [
        ("weapon", {"nudity": 0.05}, (), "review"),
        ("weapon", {"weapon": 0.05}, (), "safe"),
        ("weapon", {"rejected": 0.05}, ("face_male",), "review"),
        ("face_male", {"rejected": 0.05}, ("face_male",), "safe"),
        ("face_male", {"porn": 0.05}, (), "review"),
        (LABEL, {"porn": 0.05, "violence": 0.05}, (), "safe"),
        (LABEL, {"porn": 0.05, "violence": 0.9}, (), "review"),
        (LABEL, {"violence": 0.05}, (), "review"),
        (LABEL, {"hentai": 0.05}, (), "review"),
    ],
)
def test_bundle_clears_only_the_kinds_that_it_was_trained_on(label, scores, reviewed, verdict):
    policy = Policy(name="x", rules=[Rule(labels=[label], action="review")], clear_below=0.2)
    seen = evidence([0.99, 0.99], label, policy)
    labels = {label: SPEC.labels.get(label, Label())}
    own = {"labels": labels, "options": policy.scan_options(labels)}
    found = seen.findings[0].model_copy(update=own)
    seen = with_bundle(seen.model_copy(update={"findings": (found,)}), scores, reviewed)
    report = judge(Evidence.unpack(seen.pack()), policy)
    assert (report.verdict, bool(report.cleared)) == (verdict, verdict == "safe")


@pytest.mark.parametrize(("score", "seconds"), [(float("nan"), ()), (0.1, (0.1, None))])
def test_stored_evidence_of_a_bundle_that_gave_nan_is_never_safe(score, seconds):
    stored = with_bundle(evidence([0, 0]), {"alarm": score}, seconds=seconds)
    stored = stored.model_copy(update={"pipeline": 2}).pack()
    assert codes(judge(Evidence.unpack(stored), DEFAULT)) == ["needs_rescan"]
