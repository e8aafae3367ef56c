"""The policy routes."""

from collections.abc import Collection
from typing import Self
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from reelguard.errors import InvalidError
from reelguard.jobs.previews import Preview, Previews
from reelguard.policies.loading import as_policy, parse_words
from reelguard.policy import Policy
from reelguard.values import Value
from reelguard_app.api.access import ANY_ROLE, Caller, CallerDep, guarded_router
from reelguard_app.api.body import bounded
from reelguard_app.api.problems import problems

router = guarded_router("policies")
_SAVE_PROBLEMS = problems(409, 413, 415)


class PolicyDocument(Policy):
    """A policy with its `version` and `built_in`, which are ignored in a request."""

    known_version: str = Field("", alias="version", json_schema_extra={"readOnly": True})
    built_in: bool = Field(False, json_schema_extra={"readOnly": True})

    @classmethod
    def of(cls, policy: Policy, built_in: Collection[str] = ()) -> Self:
        known = {"version": policy.version, "built_in": policy.name in built_in}
        return cls.model_validate(dict(policy) | known)

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in Policy.model_fields})


class PolicyList(Value):
    items: list[PolicyDocument]


@router.get("", openapi_extra=ANY_ROLE)
def list_policies(caller: CallerDep) -> PolicyList:
    policies = caller.policies
    return PolicyList(items=[PolicyDocument.of(x, policies.built_in) for x in policies.all()])


@router.post("", status_code=201, responses=_SAVE_PROBLEMS)
def create_policy(
    document: PolicyDocument, request: Request, response: Response, caller: CallerDep
) -> PolicyDocument:
    caller.policies.save(document.policy, replace=False)
    response.headers["Location"] = f"{request.url_for('list_policies').path}/{quote(document.name)}"
    return PolicyDocument.of(document.policy)


@router.post("/preview", responses=problems(413, 415))
def preview_policy(document: PolicyDocument, caller: CallerDep) -> Preview:
    """How this policy would have judged the recent jobs. Nothing is saved."""
    caller.policies.catalogue.require_labels(document)
    return caller.scoped(Previews).of(document.policy, document.name)


@router.get("/{name}", openapi_extra=ANY_ROLE)
def get_policy(name: str, caller: CallerDep) -> PolicyDocument:
    return PolicyDocument.of(caller.policies.get(name), caller.policies.built_in)


@router.put("/{name}", responses=_SAVE_PROBLEMS)
def put_policy(name: str, document: PolicyDocument, caller: CallerDep) -> PolicyDocument:
    """Create or replace a policy. Jobs already sent keep the version that they were sent under."""
    if document.name != name:
        message = f"The policy is named {document.name!r}, but the path says {name!r}."
        raise InvalidError("invalid_policy", message)
    caller.policies.save(document.policy, replace=True)
    return PolicyDocument.of(document.policy)


@router.put(
    "/{name}/words/{label}",
    status_code=204,
    responses=problems(409, 413),
    openapi_extra={
        "requestBody": {"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}}
    },
)
async def put_words(name: str, label: str, request: Request, caller: CallerDep) -> None:
    """Replace a rule's words with a text file's. A new label gets a rule that sends to review."""
    await run_in_threadpool(_replace_words, caller, name, label, await bounded(request).body())


def _replace_words(caller: Caller, name: str, label: str, file: bytes) -> None:
    policy, words = caller.policies.get(name), {"words": parse_words(file, "The list")}
    rules = [dict(rule) | words if rule.label == label else rule for rule in policy.rules]
    if all(rule.label != label for rule in policy.rules):
        rules.append({"label": label, "action": "review"} | words)
    changed = as_policy(dict(policy) | {"rules": rules})
    caller.policies.save(changed, replace=True, edited_version=policy.version)


@router.delete("/{name}", status_code=204, responses=problems(409))
def delete_policy(name: str, caller: CallerDep) -> None:
    caller.policies.delete(name)
