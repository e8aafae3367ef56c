"""The policy editor, and its preview."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from fastapi import Response
from pydantic import ValidationError

from reelguard.errors import ConflictError, InvalidError, describe
from reelguard.evidence import TEXT_SOURCES, Label
from reelguard.jobs.previews import Preview, Previews
from reelguard.policy import Policy, Rule, Thresholds
from reelguard.words.lists import BUILT_IN_LISTS
from reelguard_app.api.access import ANY_ROLE
from reelguard_app.dashboard.views import Form, View, ViewDep, signed_in_router

router = signed_in_router()
Draft = dict[str, Any]


@router.get("/policies", openapi_extra=ANY_ROLE)
def policies_page(view: ViewDep) -> Response:
    policies = view.caller.policies
    labels = {name: x for spec in policies.catalogue.specs for name, x in spec.labels.items()}

    def by_thresholds(rule: Rule) -> dict[Thresholds, list[str]]:
        """Where a rule sets no thresholds, each of its labels may have its own."""
        groups = defaultdict(list)
        for name in rule.labels:
            groups[rule.thresholds(labels.get(name, Label()))].append(name)
        return groups

    values = {
        "policies": policies.all(),
        "built_in": policies.built_in,
        "by_thresholds": by_thresholds,
    }
    return view.render("policies.html", 200, **values)


@router.get("/policies/edit")
def editor(view: ViewDep, name: str = "default") -> Response:
    policy = view.caller.policies.get(name)
    draft = policy.model_dump(mode="json")
    if name in view.caller.policies.built_in:
        return _editor(view, draft | {"name": f"my-{name}"}, "", "")
    return _editor(view, draft, name, policy.version)


@router.post("/policies/edit")
def preview_or_save(view: ViewDep) -> Response:
    draft, policies = _draft(view.form), view.caller.policies
    edited, version = view.form.get("edited", ""), view.form.get("version", "")
    try:
        policy = Policy.model_validate(draft)
        policies.catalogue.require_labels(policy)
        if "save" not in view.form:
            preview = view.caller.scoped(Previews).of(policy, view.form.get("source", ""))
            return _editor(view, draft, edited, version, preview)
        policies.save(policy, replace=policy.name == edited, edited_version=version or None)
    except ValidationError as error:
        return _editor(view, draft, edited, version, refusal=describe(error.errors()))
    except (InvalidError, ConflictError) as error:
        return _editor(view, draft, edited, version, refusal=error.message)
    return view.redirect("/policies", said="saved")


@router.post("/policies/delete")
def delete(view: ViewDep) -> Response:
    view.caller.policies.delete(view.form.get("edited", ""))
    return view.redirect("/policies", said="deleted")


def _editor(
    view: View,
    draft: Draft,
    edited: str,
    version: str,
    preview: Preview | None = None,
    refusal: str | None = None,
) -> Response:
    catalogue = view.caller.policies.catalogue
    # A classifier may know a thousand labels, so only those that are in use are offered.
    usual = (x for s in catalogue.specs for x in (s.labels if len(s.labels) < 100 else s.harmful))
    labels = sorted(
        {*usual, *BUILT_IN_LISTS, *(label for rule in draft["rules"] for label in rule["labels"])}
    )
    return view.render(
        "policy.html",
        422 if refusal else 200,
        draft=draft,
        edited=edited,
        version=version,
        labels=labels,
        sources=TEXT_SOURCES,
        preview=preview,
        moves=Counter((x.before, x.after) for x in (preview.changes if preview else ())),
        refusal=refusal,
    )


def _draft(form: Form) -> Draft:
    """A rule with no labels and no words is left out, which is how one is removed."""
    fields: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for field, value in form.multi_items():
        name, _, number = field.partition(".")
        fields[number][name].append(value)
    rules = [
        {
            "labels": rule["labels"],
            "action": form.get(f"action.{n}", "flag"),
            "sources": rule["sources"],
        }
        | {"label": form.get(f"label.{n}", "").strip() or None}
        | {key: _lines(form.get(f"{key}.{n}", "")) for key in ("words", "exceptions")}
        | {key: _number(form.get(f"{key}.{n}", "")) for key in ("review_at", "flag_at")}
        for n, rule in fields.items()
        if rule["labels"] or form.get(f"words.{n}", "").strip()
    ]
    return {
        "name": form.get("name", "").strip(),
        "description": form.get("description", "").strip(),
        "every_frame": "every_frame" in form,
        "clear_below": _number(form.get("clear_below", "")),
        "rules": rules,
    }


def _number(text: str) -> float | str | None:
    """Text that is not a number is kept, so that validation names the field."""
    with suppress(ValueError):
        return float(text)
    return text.strip() or None


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]
