"""Policies: which labels matter, and from what score."""

import hashlib
from dataclasses import replace
from difflib import get_close_matches
from importlib.resources import files
from typing import Annotated, Self

import tomli_w
from pydantic import ConfigDict, Field, ValidationError, model_validator

from reelguard.catalogue import DEFAULT_CATALOGUE, Catalogue
from reelguard.errors import InvalidError, describe
from reelguard.evidence import Scrutiny
from reelguard.nudenet import NUDITY_LABELS
from reelguard.report import Action
from reelguard.toml import parse_toml, read_named_file
from reelguard.values import Value

BUILT_IN = ("default", "strict", "anatomy")
DEFAULT_REVIEW_AT = 0.4
DEFAULT_FLAG_AT = 0.7

Threshold = Annotated[float, Field(gt=0, le=1, strict=True)]
PolicyName = Annotated[str, Field(pattern=r"^\w[\w. -]{0,63}$")]


class Rule(Value):
    labels: tuple[str, ...] = Field(min_length=1)
    review_at: Threshold | None = None
    """From this score a person should look. 0.4 if left out."""
    flag_at: Threshold | None = None
    """From this score the video is flagged. 0.7 if left out."""
    action: Action = "flag"
    """The most that this rule may do: with `review`, it never flags."""

    @model_validator(mode="after")
    def _thresholds_agree(self) -> Self:
        if self.flag_at and self.action == "review":
            raise ValueError('a rule with action "review" never flags, so it takes no flag_at')
        if self.flag_at and self.review_at and self.review_at > self.flag_at:
            raise ValueError(f"review_at ({self.review_at}) is above flag_at ({self.flag_at})")
        return self

    @property
    def lowest(self) -> float:
        """The lowest score that this rule acts on."""
        return self.review_at or min(DEFAULT_REVIEW_AT, self.flag_at or 1)

    @property
    def strong(self) -> float:
        """The lowest score that flags, if this rule flags."""
        return max(self.flag_at or DEFAULT_FLAG_AT, self.lowest)


class Policy(Value):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "no-faces",
                    "rules": [
                        {"labels": ["face_female", "face_male"], "review_at": 0.4, "flag_at": 0.7}
                    ],
                }
            ]
        }
    )

    name: PolicyName
    description: str = Field("", max_length=1000)
    rules: tuple[Rule, ...] = Field(min_length=1, max_length=200)
    every_frame: bool = Field(False, strict=True)
    """Examine every frame that differs from the one before it. Many times slower."""
    clear_below: Threshold | None = None
    """A bundle's score under this clears review findings of the kinds that it was trained on."""

    @property
    def version(self) -> str:
        """A digest of the rules, so the same rules have the same version everywhere."""
        rules = self.model_dump_json(exclude={"name", "description"}, exclude_defaults=True)
        return hashlib.sha256(rules.encode()).hexdigest()[:12]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({label for rule in self.rules for label in rule.labels}))

    def lowest(self, label: str) -> float:
        return min(rule.lowest for rule in self.rules if label in rule.labels)

    def flags(self, label: str, score: float) -> bool:
        return any(
            label in r.labels and r.action == "flag" and score >= r.strong for r in self.rules
        )

    @property
    def scrutiny(self) -> Scrutiny:
        levels = {label: self.lowest(label) for label in self.labels}
        usual = Scrutiny(second_look_from=levels, every_frame=self.every_frame)
        return usual.model_copy(update={"floor": min(usual.floor, *levels.values())})

    def require_known_labels(self, catalogue: Catalogue) -> None:
        known = catalogue.labels
        for label in self.labels:
            if label not in known:
                close = get_close_matches(label.lower(), known, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(known[:40])}."
                raise InvalidError("invalid_policy", f"Unknown label {label!r}. {hint}")


def parse_policy(toml: bytes) -> Policy:
    try:
        return Policy.model_validate(parse_toml(toml, "policy"))
    except ValidationError as error:
        raise InvalidError("invalid_policy", describe(error.errors())) from None


def as_toml(policy: Policy) -> str:
    return tomli_w.dumps(policy.model_dump(mode="json", exclude_defaults=True))


def built_in_policy(name: str, catalogue: Catalogue) -> Policy:
    """With the labels of the detectors that are loaded: its first rule takes a bundle's classes."""
    policy = parse_policy(files("reelguard").joinpath("policies", f"{name}.toml").read_bytes())
    rules = []
    for rule in policy.rules:
        added = catalogue.harmful if rule is policy.rules[0] else ()
        labels = [label for label in (*rule.labels, *added) if label in catalogue.labels]
        if labels:
            rules.append(rule.model_copy(update={"labels": tuple(dict.fromkeys(labels))}))
    if not rules:
        message = f"The policy {name!r} checks none of the loaded detectors' labels: write one."
        raise InvalidError("invalid_policy", message)
    return policy.model_copy(update={"rules": tuple(rules)})


def with_active_classes(policy: Policy, catalogue: Catalogue) -> Policy:
    """A built-in policy acts on the bundle that is active when its job runs."""
    # A worker that lacks NudeNet must not quietly drop its labels.
    nudity = catalogue.nudity or not set(policy.labels).isdisjoint(NUDITY_LABELS)
    now = replace(catalogue, nudity=nudity)
    return (
        built_in_policy(policy.name, now)
        if policy.name in BUILT_IN and now.serves_built_ins
        else policy
    )


def load_policy(name_or_file: str, catalogue: Catalogue = DEFAULT_CATALOGUE) -> Policy:
    if name_or_file in BUILT_IN:
        return built_in_policy(name_or_file, catalogue)
    policy = parse_policy(read_named_file(name_or_file, "policy", BUILT_IN))
    policy.require_known_labels(catalogue)
    return policy
