"""The policy editor, and its preview."""

from collections import Counter
from contextlib import suppress
from typing import Any

from fastapi import Response
from pydantic import ValidationError

from reelguard.errors import ConflictError, InvalidError, describe
from reelguard.jobs.previews import Preview, Previews
from reelguard.policies.loading import BUILT_IN
from reelguard.policy import Policy
from reelguard_app.api.access import ANY_ROLE
from reelguard_app.dashboard.visiting import Form, Visit, VisitDep, signed_in_router

router = signed_in_router()
Draft = dict[str, Any]


@router.get("/policies", openapi_extra=ANY_ROLE)
def policies_page(visit: VisitDep) -> Response:
    return visit.page("policies.html", policies=visit.caller.policies.all(), built_in=BUILT_IN)


@router.get("/policies/edit")
def editor(visit: VisitDep, name: str = "default") -> Response:
    policy = visit.caller.policies.get(name)
    draft = policy.model_dump(mode="json")
    if name in BUILT_IN:
        return _editor(visit, draft | {"name": f"my-{name}"}, "", "")
    return _editor(visit, draft, name, policy.version)


@router.post("/policies/edit")
def preview_or_save(visit: VisitDep) -> Response:
    draft, policies = _draft(visit.form), visit.caller.policies
    edited, version = visit.form.get("edited", ""), visit.form.get("version", "")
    try:
        policy = Policy.model_validate(draft)
        policies.catalogue.require_labels(policy)
        if "save" not in visit.form:
            return _editor(
                visit,
                draft,
                edited,
                version,
                visit.caller.ledger(Previews).of(policy, visit.form.get("source", "")),
            )
        policies.save(policy, replace=policy.name == edited, edited_version=version or None)
    except ValidationError as error:
        return _editor(visit, draft, edited, version, refusal=describe(error.errors()))
    except (InvalidError, ConflictError) as error:
        return _editor(visit, draft, edited, version, refusal=error.message)
    return visit.go("/policies", said="saved")


@router.post("/policies/delete")
def delete(visit: VisitDep) -> Response:
    visit.caller.policies.delete(visit.form.get("edited", ""))
    return visit.go("/policies", said="deleted")


def _editor(
    visit: Visit,
    draft: Draft,
    edited: str,
    version: str,
    preview: Preview | None = None,
    refusal: str | None = None,
) -> Response:
    catalogue = visit.caller.policies.catalogue
    # A classifier may know a thousand labels, so only those that are in use are offered.
    usual = (x for s in catalogue.specs for x in (s.labels if len(s.labels) < 100 else s.harmful))
    labels = sorted({*usual, *(label for rule in draft["rules"] for label in rule["labels"])})
    return visit.page(
        "policy.html",
        422 if refusal else 200,
        draft=draft,
        edited=edited,
        version=version,
        labels=labels,
        preview=preview,
        moves=Counter(
            (change.before, change.after) for change in (preview.changes if preview else ())
        ),
        refusal=refusal,
    )


def _draft(form: Form) -> Draft:
    """A rule with no labels is left out, which is how one is removed."""
    labels: dict[str, list[str]] = {}
    for field, label in form.multi_items():
        if field.startswith("labels."):
            labels.setdefault(field.removeprefix("labels."), []).append(label)
    rules = [
        {"labels": chosen, "action": form.get(f"action.{n}", "flag")}
        | {key: _number(form.get(f"{key}.{n}", "")) for key in ("review_at", "flag_at")}
        for n, chosen in labels.items()
    ]
    return {
        "name": form.get("name", "").strip(),
        "description": form.get("description", "").strip(),
        "every_frame": "every_frame" in form,
        "clear_below": _number(form.get("clear_below", "")),
        "rules": rules,
    }


def _number(text: str) -> float | str | None:
    """What is not one stays text, for the policy to refuse by name."""
    with suppress(ValueError):
        return float(text)
    return text.strip() or None
