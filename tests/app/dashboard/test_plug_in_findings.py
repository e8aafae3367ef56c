"""What the dashboard shows of plug-in detectors' findings."""

import os
import re

import pytest

from tests.footage import film
from tests.serving import Server

PACKAGE = """
from reelguard.plugins import Detection, DetectorSpec, Label, Match, Passage

class Fixed:
    def __init__(self, result):
        self._result = result

    def examine(self, chunks, options):
        list(chunks)
        yield self._result

def spec(name, kind, labels, result):
    build = lambda *_: Fixed(result)
    return DetectorSpec(name=name, version="1", kind=kind, labels=labels, build=build)

def found(label):
    return [Detection(label=label, score=0.9)]

said = Passage(start=0, end=1, text="a <b>word", source="speech", detections=found("insult"))
words = spec("words", "text", {"insult": Label(review_at=0.25, flag_at=0.85)}, said)
copied = Match(start=1, end=2, job_id="0123abcd", detections=found("copy"))
copies = spec("copies", "matches", {"copy": Label()}, copied)
"""


@pytest.fixture(scope="module")
def signed_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plug-ins")
    (folder / "fixed.py").write_text(PACKAGE)
    (about := folder / "fixed-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: fixed\nVersion: 1\n")
    entries = "[reelguard.detectors]\nwords = fixed:words\ncopies = fixed:copies\n"
    (about / "entry_points.txt").write_text(entries)
    path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    with Server(folder / "data", workers=1, PYTHONPATH=path) as server:
        policy = {"name": "both", "rules": [{"labels": ["insult", "copy"]}]}
        server.http.post("/v1/policies", json=policy).raise_for_status()
        server.http.post("/sign-in", data={"key": server.key})
        yield server


def text_of(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def test_job_page_shows_a_segments_source_quote_and_matched_job(signed_in, tmp_path):
    job = signed_in.moderate(film(tmp_path / "v.mp4", seconds=2), policy="both")
    signed_in.exhibits(job)
    page = signed_in.http.get(f"/jobs/{job['id']}").raise_for_status().text
    exhibits, findings = page.split('id="timeline-title"')
    for part in (exhibits, findings):
        assert "insult in the speech a &lt;b&gt;word" in text_of(part)
        assert '<a href="/jobs/0123abcd">an earlier job</a>' in part
    assert "segments: speech" in findings and "segments: match" in findings
    assert "<b>" not in page and ", track" not in page
    assert "Scores copy 0.90, insult 0.90" in text_of(page)


def test_policies_page_shows_each_labels_own_thresholds(signed_in):
    page = text_of(signed_in.http.get("/policies").raise_for_status().text)
    assert "review from 0.25 flag from 0.85 insult review from 0.4 flag from 0.7 copy" in page
