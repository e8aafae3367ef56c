"""Reads the built-in policies, and policies in TOML files."""

from collections.abc import Collection
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from reelguard.catalogue import Catalogue
from reelguard.errors import InvalidError, describe
from reelguard.files.toml import parse_toml, read_named_file
from reelguard.policy import Policy
from reelguard.words.lists import entries_in

BUILT_IN = ("default", "strict", "anatomy", "school")


def parse_policy(toml: bytes, folder: Path = Path()) -> Policy:
    """A rule's `words_file` is looked for in `folder`."""
    document = parse_toml(toml, "policy")
    rules = document.get("rules")
    for rule in rules if isinstance(rules, list) else ():
        if isinstance(rule, dict) and "words_file" in rule:
            listed = _read_words(folder / str(rule.pop("words_file")))
            own = rule.get("words", [])
            rule["words"] = own + listed if isinstance(own, list) else own
    return as_policy(document)


def as_policy(document: dict[str, Any]) -> Policy:
    try:
        return Policy.model_validate(document)
    except ValidationError as error:
        raise InvalidError("invalid_policy", describe(error.errors())) from None


def parse_words(data: bytes, name: str) -> list[str]:
    try:
        entries = entries_in(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidError("invalid_policy", f"{name} must be saved as UTF-8.") from None
    if not entries:
        raise InvalidError("invalid_policy", f"{name} lists no words.")
    return entries


def as_toml(policy: Policy) -> str:
    return tomli_w.dumps(policy.model_dump(mode="json", exclude_defaults=True))


def load_policy(name_or_file: str, catalogue: Catalogue | None = None) -> Policy:
    """One that can be run with these detectors, or else with the installed ones."""
    catalogue = catalogue or Catalogue.of()
    if name_or_file in BUILT_IN:
        policy = require_built_in(name_or_file, catalogue)
    else:
        policy = parse_policy(
            read_named_file(name_or_file, "policy", BUILT_IN), Path(name_or_file).parent
        )
    catalogue.require_labels(policy)
    catalogue.require_installed(policy)
    return policy


def built_in_policy(name: str, catalogue: Catalogue, kept: Collection[str] = ()) -> Policy | None:
    """Its first rule takes on the active models' classes. None if it would check nothing.

    Labels that no detector has are dropped, except those in `kept`.
    """
    policy, rules, known = _read(name), [], {*catalogue.labels, *kept}
    for rule in policy.rules:
        added = catalogue.harmful if rule is policy.rules[0] else ()
        if labels := [label for label in (*rule.labels, *added) if label in known]:
            rules.append(rule.model_copy(update={"labels": tuple(dict.fromkeys(labels))}))
    return policy.model_copy(update={"rules": tuple(rules)}) if rules else None


def require_built_in(name: str, catalogue: Catalogue) -> Policy:
    if policy := built_in_policy(name, catalogue):
        return policy
    message = f"The policy {name!r} checks none of the loaded detectors' labels: write one."
    raise InvalidError("invalid_policy", message)


def with_active_classes(policy: Policy, catalogue: Catalogue) -> Policy:
    """A built-in policy acts on the models that are active when its job runs."""
    # A worker that lacks one of the API's detectors must not quietly drop its labels.
    now = policy.name in BUILT_IN and built_in_policy(policy.name, catalogue, kept=policy.labels)
    return now or policy


def _read_words(path: Path) -> list[str]:
    try:
        return parse_words(path.read_bytes(), str(path))
    except OSError as error:
        raise InvalidError("invalid_policy", f"{path} can't be read: {error.strerror}.") from None


@cache
def _read(name: str) -> Policy:
    return parse_policy(files("reelguard.policies").joinpath(f"{name}.toml").read_bytes())
