"""Decisions train a bundle, and videos of a kind that is always approved then skip review."""

import re

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.app.conftest import ASK_FACES
from tests.conftest import SMALL_RECIPE
from tests.footage import film, portrait
from tests.serving import WAIT, eventually


def lecture(path, seed, rejected):
    """A face sends both kinds to review. Reviewers mind only those with a red banner."""
    chance = np.random.default_rng(seed)
    pixels = cv2.resize(chance.integers(40, 200, (3, 4, 3), np.uint8), (256, 160))
    pixels[chance.integers(50) :, chance.integers(50) :][:110, :110] = portrait(110)
    pixels[chance.integers(5, 30) :][:120, 170:250] = (230, 20, 20) if rejected else (20, 90, 220)
    return film(path / f"{seed}.mp4", lambda time: pixels, 2, rate=5)


def test_kind_that_is_wrongly_sent_to_review_stops_being_sent_there(
    school, server, sign_in, tmp_path
):
    school.http.put("/v1/policies/ask", json=ASK_FACES | {"clear_below": 0.3})
    jobs = [school.submit(lecture(tmp_path, n, n % 2), policy="ask") for n in range(42)]
    for n, job in enumerate(jobs):
        assert school.job(job, WAIT)["verdict"] == "review"
        ruling = {"decision": "reject", "label": "Banner"} if n % 2 else {"decision": "approve"}
        # Neither an approval for context nor a video under a hold is trained on.
        school.act(
            job, "review", json={"decision": "approve", "context": True} if n == 1 else ruling
        )
    school.http.put(f"/v1/jobs/{jobs[0]['id']}/hold")

    tenant = school.http.get("/v1/keys").json()["items"][0]["tenant"]
    picture_only = ("--set", "streams.motion=false", "--set", "streams.audio=false")
    options = ("--tenant", tenant, "--out", tmp_path / "bundle", "--recipe", SMALL_RECIPE)
    said = server.command("train", "--from-reviews", *options, *picture_only)
    learnt = set((tmp_path / "bundle/videos.txt").read_text().split())
    assert learnt == {school.job(job)["sha256"] for job in jobs[2:34]}
    assert "clear findings of: face_female." in said
    version = re.search(r"registered as (\w+)", said)[1]
    assert version not in server.tenant().http.get("/v1/models").text

    page = sign_in(school)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_role("heading", level=2)).to_have_text(
        "On 8 decisions that it wasn't trained on"
    )
    for row, live, new in [
        ("Approved, but sent to review", 4, 0),
        ("Rejected, and sent to review", 4, 4),
        ("Rejected, but published", 0, 0),
    ]:
        expect(page.get_by_role("row", name=row).get_by_role("cell")).to_have_text(
            [str(live), str(new)]
        )

    def verdicts(first):
        sent = [school.submit(lecture(tmp_path, first + n, n % 2), policy="ask") for n in range(4)]
        return lambda: [school.job(job, WAIT)["verdict"] for job in sent]

    workers, in_flight = server.workers(), verdicts(100)
    page.get_by_role("button", name="Activate").click()
    expect(page.get_by_role("status")).to_contain_text("live")
    assert in_flight()[1::2] == ["review", "review"]
    assert verdicts(200)() == ["safe", "review"] * 2
    flagging = {
        "name": "firm",
        "clear_below": 1.0,
        "rules": [{"labels": ["face_female"], "flag_at": 0.5}],
    }
    school.http.post("/v1/policies", json=flagging)
    assert school.moderate(lecture(tmp_path, 200, False), policy="firm")["verdict"] == "flagged"
    assert len(server.tenant().moderate(lecture(tmp_path, 200, False))["models"]) == 1

    school.http.post("/v1/policies", json={"name": "needs-it", "rules": [{"labels": ["banner"]}]})
    assert school.http.post("/v1/models/rollback").json()["code"] == "label_in_use"
    school.http.delete("/v1/policies/needs-it")
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text("Rolled back")
    assert verdicts(300)() == ["review"] * 4
    assert eventually(server.workers) == workers
