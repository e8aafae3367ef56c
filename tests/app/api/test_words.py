"""Words through the API: what is found, where the text goes, and when it is gone."""

import csv
import gzip
import io
import secrets

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from reelguard.jobs.tables import DecisionRow, FindingsRow, JobRow
from reelguard.policies.tables import PolicyRow
from tests.serving import Server, closing_database, eventually, problem
from tests.speaking import film_with_sound, say, sound_file, timeline

RULE = {"label": "ice", "words": ["glacier*"], "sources": ["captions", "title"], "action": "review"}
ICE = {"name": "ice", "rules": [RULE]}


def captions(*cues):
    lines = (f"00:{3 * n:02}.000 --> 00:{3 * n + 2:02}.000\n{text}" for n, text in enumerate(cues))
    return "\n\n".join(["WEBVTT", *lines, f"NOTE {secrets.token_hex(4)}"]).encode()


def with_ice(server):
    server.http.post("/v1/policies", json=ICE).raise_for_status()
    return server


def stored_text(server):
    with closing_database(server) as database, database.reading() as session:
        return b"".join(map(gzip.decompress, session.scalars(select(FindingsRow.gzipped_json))))


def transcript(server, job):
    return server.http.get(f"/v1/jobs/{job['id']}/transcript")


def test_text_is_found_and_is_in_no_log_or_webhook(server, site):
    tenant, secret = with_ice(server.tenant()), secrets.token_hex(6)
    options = {"title": f"Glaciers {secret}", "description": secret, "webhook_url": site.url}
    job = tenant.moderate(captions(secret, f"A gl4cier, {secret}"), policy="ice", **options)
    found = [(x["source"], x["text"], x["start"]) for x in tenant.report(job)["segments"]]
    assert found == [("title", "Glaciers", 0), ("captions", "gl4cier", 3)]
    assert (job["verdict"], job["title"]) == ("review", options["title"])
    answer = transcript(tenant, job)
    assert answer.headers["content-type"].startswith("text/vtt")
    assert f"00:00:03.000 --> 00:00:05.000\n<v captions>A gl4cier, {secret}" in answer.text
    (call,) = eventually(lambda: site.calls)
    assert all(word not in call.body.decode() + server.log.read_text() for word in (secret, "cier"))
    assert tenant.http.delete(f"/v1/jobs/{job['id']}").is_success
    assert secret.encode() not in stored_text(server)


def test_approval_covers_only_the_title_that_was_shown_and_keeps_no_quote(server):
    tenant, video = with_ice(server.tenant()), captions("A moraine")
    title = f"Glacier{(secret := secrets.token_hex(6))} history"
    first = tenant.moderate(video, policy="ice", title=title)
    tenant.act(first, "review", json={"decision": "approve"}).raise_for_status()
    later = [tenant.moderate(video, policy="ice", title=x) for x in (title, f"Sam is a {title}")]
    assert [job["outcome"] for job in later] == ["publish", "hold"]
    with closing_database(server) as database, database.reading() as session:
        assert secret not in str(session.scalars(select(DecisionRow.shown)).all())


def test_changed_list_judges_the_stored_text_again(server):
    tenant = with_ice(server.tenant())
    job = tenant.moderate(captions("A glacier", "A moraine"), policy="ice")
    assert tenant.http.put("/v1/policies/ice/words/ice", content=b"moraine\r\n").status_code == 204
    assert tenant.act(job, "rejudge", json={"policy": "ice"}).status_code == 200
    assert [segment["text"] for segment in tenant.report(job)["segments"]] == ["moraine"]


def test_safe_uploads_text_goes_at_once_and_is_never_taken_for_checked(server):
    tenant, secret = with_ice(server.tenant()), secrets.token_hex(6)
    job = tenant.moderate(captions(secret), policy="ice")
    assert (job["verdict"], problem(transcript(tenant, job))) == (
        "safe",
        (404, "transcript_not_found"),
    )
    assert secret.encode() not in stored_text(server)
    assert tenant.act(job, "rejudge", json={"policy": "ice"}).json()["verdict"] == "review"
    assert tenant.report(job)["reasons"][0]["code"] == "needs_rescan"


@pytest.mark.parametrize("keep", [False, True])
def test_transcript_goes_with_its_upload_unless_it_is_kept_and_the_quotes_stay(tmp_path, keep):
    with Server(tmp_path / "data", workers=1, retention_days=0, keep_transcripts=keep) as server:
        job = with_ice(server).moderate(captions("A glacier near Aletsch"), policy="ice")
        assert transcript(server, job).is_success
        server.act(job, "review", json={"decision": "reject"})
        eventually(lambda: not server.job(job)["upload_kept"])
        assert transcript(server, job).is_success == (b"Aletsch" in stored_text(server)) == keep
        assert server.report(job)["segments"][0]["text"] == "glacier"
        assert server.http.get(f"/v1/jobs/{job['id']}/timeline").json()["series"][0]["scores"][0]


def test_long_list_is_stored_once_and_comes_back_whole(college):
    words = [f"word{number}x" for number in range(50_000)] + ["glacier"]
    college.http.post("/v1/policies", json=ICE | {"rules": [RULE | {"words": words}]})
    assert college.http.get("/v1/policies/ice").json()["rules"][0]["words"] == words
    job = college.moderate(captions("A glacier"), policy="ice")
    assert job["verdict"] == "review"
    with closing_database(college) as database, database.reading() as session:
        assert len(str(session.get_one(JobRow, job["id"]).policy)) < 500


def test_server_reads_no_file_that_a_policy_names(college):
    rule = {"label": "x", "words_file": __file__}
    answer = college.http.post("/v1/policies", json={"name": "x", "rules": [rule]})
    assert "words_file: unknown key" in answer.json()["detail"]


def test_every_policy_says_what_it_did_not_check(college, tmp_path):
    path = film_with_sound(tmp_path / "v.mp4", timeline(1))
    assert college.report(college.moderate(path, title="A title"))["coverage"]["sources"] == {
        "picture": "examined",
        "speech": "not_checked",
        "captions": "absent",
        "screen_text": "not_checked",
        "title": "not_checked",
    }
    refused = college.http.post("/v1/jobs?policy=school", content=path.read_bytes())
    assert problem(refused) == (422, "not_installed")
    assert refused.json()["detail"].endswith("reelguard models add speech threats")


def test_reviewer_sees_each_quote_in_its_context_as_text(college, sign_in):
    text = "&lt;img src=x&gt; near the glacier &amp; after"
    job = with_ice(college).moderate(captions(text), policy="ice", title="=1+1")
    page = sign_in(college)
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator("table q")).to_have_text("<img src=x> near the glacier & after")
    expect(page.locator("table mark")).to_have_text("glacier")
    expect(page.locator("#sources")).to_contain_text("Checked: captions, title.")
    rows = csv.DictReader(io.StringIO(page.request.get("/jobs.csv").text()))
    assert next(rows)["title"] == "'=1+1"

    before = college.http.get("/v1/policies/ice").json()
    page.goto("/policies/edit?name=ice")
    page.get_by_label("Words and phrases").first.fill("glacier*\nsea ice\n#ice")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("3 listed").wait_for()
    (rule,) = college.http.get("/v1/policies/ice").json()["rules"]
    assert rule == before["rules"][0] | {"words": ["glacier*", "sea ice", "#ice"]}


def test_school_holds_a_spoken_threat_once_its_models_are_added(added_models, tmp_path, cluster):
    threat = timeline(9, (3, say("I am going to kill you and your whole family.")))
    lesson = timeline(6, (1, say("Rivers carry sediment from the mountains to the sea.")))
    settings = cluster() | {"cache_dir": tmp_path / "cache"}
    with Server(tmp_path / "data", workers=1, **settings) as server:
        assert server.http.post("/v1/jobs?policy=school", content=b"x").status_code == 422
        for name in ("speech", "threats"):
            server.command(
                "models", "add", name, "--from", added_models["cache_dir"] / "models" / name
            )
        job = server.moderate(film_with_sound(tmp_path / "v.mp4", threat), policy="school")
        (found,) = server.report(job)["segments"]
        assert (job["verdict"], found["label"], found["source"]) == ("review", "threat", "speech")
        assert "kill you" in found["text"]
        assert found["start"] == pytest.approx(3, abs=1)
        assert len(server.exhibits(job)) == 1
        podcast = server.moderate(sound_file(tmp_path / "v.mp3", lesson), policy="school")
        coverage = server.report(podcast)["coverage"]
        assert (podcast["verdict"], coverage["languages"]) == ("safe", ["en"])
        assert (coverage["sources"]["picture"], coverage["sources"]["speech"]) == (
            "absent",
            "examined",
        )


def test_own_policy_from_before_school_was_built_in_stays_in_force(college, with_face):
    own = {"name": "school", "rules": [{"labels": ["face_female"]}]}
    assert problem(college.http.post("/v1/policies", json=own)) == (409, "built_in_policy")
    tenant = college.http.get("/v1/keys").json()["items"][0]["tenant"]
    with closing_database(college) as database, database.writing() as session:
        session.add(PolicyRow(tenant=tenant, name="school", body=own))
    assert college.moderate(with_face, policy="school")["verdict"] == "flagged"
    assert college.http.put("/v1/policies/school", json=own).json()["built_in"] is False
    assert college.http.delete("/v1/policies/school").status_code == 204
    assert college.http.get("/v1/policies/school").json()["built_in"] is True
