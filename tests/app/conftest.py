import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.footage import film
from tests.quick import refuse_if_quick
from tests.serving import Server
from tests.site import Site

NO_FACES = {"name": "no-faces", "rules": [{"labels": ["face_female", "face_male"]}]}
ASK_FACES = {"name": "ask", "rules": [{"labels": ["face_female", "face_male"], "action": "review"}]}


@pytest.fixture(scope="session", params=["embedded", "celery"])
def server(tmp_path_factory, request):
    """Every test that uses this is part of the one contract that both modes keep."""
    settings = request.getfixturevalue("cluster")() if request.param == "celery" else {}
    settings |= {"max_upload_bytes": "30MB", "workers": 2, "allowed_hosts": "127.0.0.1"}
    settings |= {"webhook_retry_seconds": "0.2,0.2,0.2", "webhook_timeout_seconds": 4}
    with Server(tmp_path_factory.mktemp("server") / "data", **settings) as server:
        assert server.http.post("/v1/policies", json=NO_FACES).status_code == 201
        yield server


def repeated(path, times):
    path.write_bytes(film(path, seconds=5, rate=1).read_bytes() * times)
    return path


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Ten minutes, which keep a worker busy until it is interrupted. No test reads it all."""
    return repeated(tmp_path_factory.mktemp("footage") / "long.ts", 120)


@pytest.fixture(scope="session")
def minute_video(tmp_path_factory):
    """For a job that takes a few seconds, and is then allowed to finish."""
    return repeated(tmp_path_factory.mktemp("footage") / "minute.ts", 12)


@pytest.fixture
def site():
    with Site() as site:
        yield site


def with_policies(server):
    """A new tenant, with one policy that flags faces and one that sends them to review."""
    tenant = server.tenant()
    for policy in (NO_FACES, ASK_FACES):
        tenant.http.post("/v1/policies", json=policy).raise_for_status()
    return tenant


@pytest.fixture
def school(server):
    return with_policies(server)


@pytest.fixture(scope="session")
def one_machine(tmp_path_factory):
    """For what only talks to the API, and so can't tell the two modes apart."""
    settings = {
        "allowed_hosts": "127.0.0.1",
        "webhook_retry_seconds": "0.1",
        "max_upload_bytes": "30MB",
    }
    with Server(tmp_path_factory.mktemp("server") / "data", **settings) as server:
        yield server


@pytest.fixture
def college(one_machine):
    return with_policies(one_machine)


@pytest.fixture(scope="session")
def browser():
    refuse_if_quick("a browser")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def sign_in(browser):
    """Gives a page in a browser of its own. None may log an error, or reach another site."""
    contexts, problems = [], []

    def sign_in(tenant, **options):
        contexts.append(context := browser.new_context(base_url=tenant.url, **options))
        page, own = context.new_page(), (tenant.url, "blob:", "data:")
        page.on("pageerror", problems.append)
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.on(
            "console", lambda said: "Content Security" in said.text and problems.append(said.text)
        )
        page.goto(tenant.url)
        page.get_by_label("Key").fill(tenant.key)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Overview").wait_for()
        return page

    expect.set_options(timeout=30_000)
    yield sign_in
    for context in contexts:
        context.close()
    assert problems == []
