"""Schemathesis against the OpenAPI document."""

import subprocess
from pathlib import Path

import pytest

from tests.quick import python_path
from tests.serving import REELGUARD

# No URL that it invents may be fetched or called, so each leads to the test's own server.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and case.media_type != "application/json":
        case.body.pop("webhook_url", None)
    for part in (case.body, case.query):
        for name in ("url", "webhook_url") if isinstance(part, dict) else ():
            if "http" in str(part.get(name)).lower() or part.get(name) == "":
                part[name] = "{url}"
"""


@pytest.mark.timeout(900)
def test_no_request_gets_a_5xx_or_an_answer_outside_the_schema(server, site, faceless, tmp_path):
    tenant = server.tenant()
    tenant.moderate(faceless)
    (tmp_path / "hooks.py").write_text(HOOKS.format(url=site.url))
    kinds = ("status_code", "content_type", "response_schema")
    checks = ",".join(["not_a_server_error", *(f"{kind}_conformance" for kind in kinds)])
    run = subprocess.run(
        [
            *(Path(REELGUARD).with_name("schemathesis"), "run", f"{server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {tenant.key}", "--checks", checks),
            *(
                "--phases",
                "examples,coverage,fuzzing,stateful",
                "--max-examples",
                "50",
                "--seed",
                "1",
            ),
            *("--suppress-health-check", "all", "--no-color"),
            # It would revoke its own key, and see nothing but 401 from there on.
            *("--exclude-operation-id", "revoke_key"),
        ],
        env=server.environment
        | {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": python_path(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
