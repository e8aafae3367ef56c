"""The dashboard, in Chromium."""

import base64
import csv
import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.footage import face_during, film
from tests.serving import Server, eventually

HOSTILE = "=1+1<img src=x onerror=alert(1)>\"'&;@SUM(1)"


def press(page, key):
    """A key that leads to another page, whose script has then run."""
    with page.expect_navigation():
        page.keyboard.press(key)


def test_dropped_video_is_watched_to_its_verdict_and_its_clip_plays(college, sign_in, tmp_path):
    video = film(tmp_path / "v.mkv", face_during((2, 4)), codec="libx265")
    page = sign_in(college)
    page.get_by_label("Policy").select_option("no-faces")
    drop = """data => {
        const transfer = new DataTransfer();
        const bytes = Uint8Array.from(atob(data), c => c.charCodeAt(0));
        transfer.items.add(new File([bytes], "week 3.mkv"));
        dispatchEvent(new DragEvent("drop", {dataTransfer: transfer}));
    }"""
    page.evaluate(drop, base64.b64encode(video.read_bytes()).decode())
    expect(page.get_by_role("heading", name="week 3.mkv")).to_be_visible()
    expect(page.get_by_role("row", name=re.compile("face female.*flag"))).to_be_visible()

    expect(page.get_by_alt_text("Blurred: face female at 0:0")).to_be_visible()
    assert page.locator(".sharp").count() == 0
    assert not any("unblurred" in action for action, _ in college.audited())
    page.keyboard.press("u")
    expect(page.locator("img.sharp")).to_have_js_property("naturalWidth", 1280)
    page.keyboard.press("p")
    eventually(lambda: page.locator("video").evaluate("video => video.currentTime > 0.2"))
    page.keyboard.press("u")
    expect(page.locator(".sharp")).to_have_count(0)
    assert [action for action, _ in college.audited()[:2]] == [
        "job.unblurred.clip",
        "job.unblurred.frame",
    ]


def test_one_key_decides_and_moves_on_and_two_reviewers_do_not_collide(college, sign_in, with_face):
    old = college.moderate(with_face, policy="ask", filename="old", priority="low")
    first, second = (college.moderate(with_face, policy="ask", filename=n) for n in ("one", "two"))
    ours, theirs = (sign_in(college.as_role("review", name)) for name in ("Ours", "Theirs"))
    for page, name in ((ours, "one"), (theirs, "two")):
        page.goto("/review")
        press(page, "n")
        expect(page.get_by_role("heading", level=1)).to_have_text(name)

    theirs.goto(f"/jobs/{first['id']}")
    expect(theirs.get_by_text("has this open")).to_contain_text("Ours")
    # Neither these letters nor Enter decide anything while a note is typed.
    ours.get_by_label("Note").press_sequentially("a portrait\n")
    ours.keyboard.press("Escape")
    press(ours, "a")
    expect(ours.get_by_role("heading", level=1)).to_have_text("old")
    press(theirs, "r")
    expect(theirs.get_by_role("alert")).to_contain_text("Ours has approved this")
    press(ours, "r")
    assert college.job(first)["review"].items() >= {"by": "Ours", "note": "a portrait"}.items()
    assert [college.job(job)["outcome"] for job in (first, second, old)] == [
        "publish",
        "hold",
        "block",
    ]


def test_skipped_job_comes_back_last_and_a_refusal_keeps_the_note(college, sign_in, with_face):
    for name in "abc":
        college.moderate(with_face, policy="ask", filename=name)
    page, shown = sign_in(college), ""
    page.goto("/review")
    for key in "nnaa":
        press(page, key)
        shown += page.get_by_role("heading", level=1).inner_text()
    assert shown == "abca"
    page.get_by_label("Note").fill("a long note")
    page.get_by_label("Label").fill("one, two")
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_role("alert")).to_contain_text("a label is")
    expect(page.get_by_label("Note")).to_have_value("a long note")


def test_collection_is_approved_for_context_in_bulk(college, sign_in, with_face):
    jobs = [college.moderate(with_face, policy="ask", collection=c) for c in ("art", "art", "pe")]
    page = sign_in(college)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/review")
    page.get_by_label("Collection").select_option("art")
    page.get_by_role("button", name="Filter").click()
    page.get_by_role("button", name="Approve for context").click()
    expect(page.get_by_role("status")).to_have_text("Approved.")
    assert [(college.job(job)["review"] or {}).get("context") for job in jobs] == [True, True, None]


def test_list_is_live_searchable_and_exported_with_text_kept_as_text(college, sign_in, with_face):
    page = sign_in(college)
    page.get_by_role("link", name="Jobs", exact=True).click()
    texts = dict.fromkeys(("filename", "collection", "external_id"), HOSTILE)
    job = college.moderate(
        with_face, policy="ask", metadata=json.dumps({HOSTILE: HOSTILE}), **texts
    )
    college.moderate(b"not a video", filename="other")
    expect(page.get_by_role("row")).to_have_count(3)
    college.act(job, "review", json={"decision": "reject", "note": HOSTILE})
    college.act(job, "reopen", json={"note": HOSTILE})

    page.get_by_label("Search").fill("ONERROR")
    press(page, "Enter")
    expect(page.get_by_role("rowheader")).to_have_text([HOSTILE])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["filename"] == row["review_note"] == "'" + HOSTILE.replace(";@", ";'@")
    for path in ("/", f"/jobs/{job['id']}", "/review", "/audit"):
        page.goto(path)
        assert page.locator("img[src=x]").count() == 0
        assert (HOSTILE in page.inner_text("main")) == (path != "/audit")


def test_failed_job_and_delivery_are_retried(college, sign_in, site, faceless):
    site.routes |= {"/v.mp4": (403, {}, b""), "/hook": (500, {}, b"")}
    body = {"url": f"{site.url}/v.mp4", "webhook_url": f"{site.url}/hook"}
    job, page = college.http.post("/v1/jobs", json=body).json(), sign_in(college)
    page.goto("/failures")
    expect(page.get_by_text("given up")).to_be_visible()
    site.routes = {"/v.mp4": (200, {}, faceless.read_bytes())}
    page.get_by_role("button", name="Send again").click()
    expect(page.get_by_text("No delivery has failed.")).to_be_visible()
    page.get_by_role("button", name="Retry").click()
    eventually(lambda: college.job(job)["verdict"] == "safe")
    assert [call.event["type"] for call in site.to("/hook") if call.status == 204][:1] == [
        "job.failed"
    ]


def test_policy_is_previewed_before_it_is_saved(college, sign_in, with_face, faceless):
    for video in (with_face, faceless):
        college.moderate(video, policy="ask")
    page, rival = sign_in(college), sign_in(college)
    for each in (page, rival):
        each.goto("/policies/edit?name=ask")
    rule = page.get_by_role("group", name="Rule 1")
    rule.get_by_label("Flag from").fill("0.5")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("never flags")
    rule.get_by_label("At most").select_option("flag")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("heading", level=2)).to_contain_text("1 of the latest 2 jobs")
    assert college.http.get("/v1/policies/ask").json()["rules"][0]["flag_at"] is None
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    rival.get_by_role("button", name="Save").click()
    expect(rival.get_by_role("alert")).to_contain_text("Someone else has changed")
    assert college.http.get("/v1/policies/ask").json()["rules"][0]["flag_at"] == 0.5


def test_admin_holds_a_job_and_nobody_can_then_see_it(college, sign_in, with_face):
    job, page = college.moderate(with_face, policy="no-faces"), sign_in(college)
    college.exhibits(job)
    page.goto(f"/jobs/{job['id']}")
    page.get_by_text("Reopen, on a complaint").click()
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_text("Reopened by")).to_be_visible()
    page.get_by_role("button", name="Place a legal hold").click()
    expect(page.get_by_text("can't be viewed")).to_be_visible()
    assert page.locator("main img").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_fits_a_phone_and_names_its_controls(college, sign_in, with_face, scheme):
    job = college.moderate(with_face, policy="ask", filename="x" * 200, collection="y" * 200)
    college.moderate(b"not a video")
    college.exhibits(job)
    page = sign_in(college, viewport={"width": 340, "height": 700}, color_scheme=scheme)
    pages = ("", "jobs", f"jobs/{job['id']}", f"review?collection={'y' * 200}", "failures")
    for path in (*pages, "policies", "policies/edit", "models", "audit"):
        assert page.goto(f"/{path}").status == 200
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path
        tree = page.locator("body").aria_snapshot()
        assert (
            re.findall(
                r"(?m)- (button|link|textbox|combobox|checkbox|spinbutton|img)\b(?! \").*", tree
            )
            == []
        ), path
        assert tree.count("[level=1]") == 1
    red = int(
        re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]
    )
    assert (red > 128) == (scheme == "light")


def session_of(tenant):
    web = httpx.Client(base_url=tenant.url, trust_env=False)
    answer = web.post("/sign-in", data={"key": tenant.key, "next": "//elsewhere.example"})
    assert answer.headers["location"] == "/"
    assert re.search("(?i)httponly.*samesite", answer.headers["set-cookie"])
    assert tenant.key not in answer.headers["set-cookie"]
    return web, {"csrf": re.search(r'name="csrf" value="(\w+)"', web.get("/").text)[1]}


def test_session_needs_its_token_its_role_its_tenant_and_a_key_that_still_works(
    college, one_machine, with_face
):
    job, reviewer = college.moderate(with_face, policy="ask"), college.as_role("review")
    college.exhibits(job)
    (web, token), here = session_of(reviewer), f"/jobs/{job['id']}"
    answer = web.get(here)
    assert answer.headers["cache-control"] == "no-store"
    assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert web.post(f"{here}/review", data={"decision": "approve"}).status_code == 403
    foreign = {"Sec-Fetch-Site": "same-site"}
    assert (
        web.post(
            f"{here}/review", data={"decision": "approve"} | token, headers=foreign
        ).status_code
        == 403
    )
    assert web.post(f"{here}/erase", data=token).status_code == 403
    assert web.get(f"/v1/jobs/{job['id']}").status_code == 401
    assert web.post(f"{here}/exhibits/0/frame", data=token).status_code == 200

    for other, status in ((one_machine.tenant(), 404), (college.as_role("submit"), 403)):
        theirs, their_token = session_of(other)
        assert theirs.post(f"{here}/exhibits/0/frame", data=their_token).status_code == status
        assert "data:image" not in theirs.get(here).text
    cookies = dict(theirs.cookies)
    theirs.post("/sign-out", data=their_token)
    assert httpx.get(college.url + here, cookies=cookies, trust_env=False).status_code == 303
    keys = college.http.get("/v1/keys").json()["items"]
    college.http.delete(f"/v1/keys/{next(key['id'] for key in keys if key['role'] == 'review')}")
    assert web.post(f"{here}/exhibits/0/frame", data=token).status_code == 303
    assert college.job(job)["review"] is None


def test_links_keep_the_prefix_that_a_proxy_serves_it_under(tmp_path):
    with Server(tmp_path / "data", root_path="/moderation", workers=1) as server:
        answer = server.http.get("/jobs?verdict=safe")
        assert answer.headers["location"] == "/moderation/sign-in?next=%2Fjobs%3Fverdict%3Dsafe"
        cookie = server.http.post("/sign-in", data={"key": server.key}).headers["set-cookie"]
        assert "Path=/moderation" in cookie
        page = server.http.get("/", headers={"Cookie": cookie.split(";")[0]}).text
    links = re.findall(r'(?:href|src|action)="(/[^"]*)"', page)
    assert len(links) > 10
    assert all(link.startswith("/moderation/") for link in links)
