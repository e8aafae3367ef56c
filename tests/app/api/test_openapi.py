import re

import pytest

from reelguard.jobs.schemas import Job
from reelguard.policy import Policy
from reelguard.report import Report
from reelguard.timeline import Timeline
from reelguard_app.api.problems import Problem
from tests.serving import problem


@pytest.mark.parametrize("model", [Job, Report, Timeline, Policy, Problem])
def test_examples_are_valid(model):
    (example,) = model.model_json_schema()["examples"]
    assert model.model_validate(example).model_dump(mode="json", exclude_unset=True) == example


def test_document_describes_all_three_forms_and_has_no_dangling_reference(server):
    answer = server.http.get("/openapi.json")
    document = answer.json()
    forms = document["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]
    assert set(forms) == {"application/octet-stream", "multipart/form-data", "application/json"}
    references = set(re.findall(r'"\$ref":"[^"]*/([^"]+)"', answer.text))
    assert {"Job", "Problem"} <= references <= set(document["components"]["schemas"])


def test_unknown_route_and_method_are_problems_too(server):
    assert problem(server.http.get("/v1/nothing")) == (404, "not_found")
    assert problem(server.http.put("/healthz")) == (405, "method_not_allowed")
