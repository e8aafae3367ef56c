"""A bundle trained from reviews, and its evidence, as they were written. Never edit those files."""

import gzip
import json
from pathlib import Path

from reelguard.evidence import Evidence
from reelguard.judging import judge
from reelguard.models.schemas import parse_manifest
from reelguard.policy import Policy, Rule
from tests.reelguard.db.test_stored import contains

STORED = Path(__file__).parents[2] / "stored"


def test_manifest_opens_whole_and_keeps_its_version():
    text = (STORED / "bundle-2.json").read_text()
    assert contains(parse_manifest(text).model_dump(mode="json"), json.loads(text))
    assert parse_manifest(text).model.version == "6f64df15c60d"


def test_evidence_opens_whole_and_still_clears_the_reviewed_label():
    text = (STORED / "bundle-2-evidence.json").read_bytes()
    evidence = Evidence.unpack([gzip.compress(text)])
    then, now = json.loads(text), evidence.model_dump(mode="json")
    assert contains(now["media"], then["media"])
    for old, new in zip(then["findings"], now["findings"], strict=True):
        new |= {"labels": list(new["labels"]), "frames_scored": new["coverage"]["frames_scored"]}
        new["observations"] = [x | {"second_look": x["at_edge"]} for x in new["items"]]
        assert contains({"streams": [], "motion_source": None, "reviewed_labels": []} | new, old)
        assert new["coverage"] | {"frames_scored": 0} == then["coverage"] | {"frames_scored": 0}
        assert new["options"]["thresholds"] == then["scrutiny"]["second_look_from"]
    rule = Rule(labels=["face_female"], action="review")
    report = judge(evidence, Policy(name="ask", rules=[rule], clear_below=0.3))
    assert [segment.label for segment in report.cleared] == ["face_female"]


def test_bundle_trained_on_nudity_still_clears_body_labels_in_earlier_evidence():
    text = (STORED / "bundle-2-evidence.json").read_text().replace("face_female", "feet_exposed")
    stored = json.loads(text)
    bundle = stored["findings"][1]
    stored = json.loads(text.replace(f'"{bundle["labels"][0]}"', '"nsfw"'))
    stored["findings"][1]["reviewed_labels"] = []
    evidence = Evidence.unpack([gzip.compress(json.dumps(stored).encode())])
    rule = Rule(labels=["feet_exposed"], action="review")
    assert judge(evidence, Policy(name="ask", rules=[rule], clear_below=0.3)).cleared
