"""`coverage.sources` tells a source that the upload lacks from one that could not be read."""

import pytest

from reelguard.evidence import Evidence, Unreadable
from reelguard.judging import judge
from reelguard.policy import Policy, Rule
from tests.reelguard.test_judging import evidence
from tests.reelguard.words.test_rules import part

LOST = Unreadable(start=0, end=2, reason="undecodable", detail="no frames")


@pytest.mark.parametrize(
    ("tracks", "lost", "state"), [(1, (LOST,), "unreadable"), (0, (), "absent")]
)
def test_picture_with_no_decoded_frame_is_absent_only_if_it_has_no_track(tracks, lost, state):
    seen = evidence([0, 0])
    media = seen.media.model_copy(update={"width": 0, "height": 0, "video_tracks": tracks})
    coverage = seen.coverage.model_copy(update={"frames_scored": 0, "unreadable": lost})
    parts = (*seen.findings, part(seen, "screen_text", [], source="screen_text"))
    findings = [each.model_copy(update={"coverage": coverage, "items": ()}) for each in parts]
    seen = Evidence(media=media, coverage=coverage, findings=findings)
    rules = [Rule(labels=list(seen.findings[0].labels)), Rule(label="listed", words=["plum"])]
    sources = judge(seen, Policy(name="x", rules=rules)).coverage.sources
    assert (sources["picture"], sources["screen_text"]) == (state, state)
