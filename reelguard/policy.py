"""Policies: which labels matter, and from what score."""

import hashlib
import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self

from pydantic import ConfigDict, Field, model_validator

from reelguard.evidence import Label, ScanOptions, Threshold
from reelguard.report import Action
from reelguard.values import Value

PolicyName = Annotated[str, Field(pattern=r"^\w[\w. -]{0,63}$")]


class Thresholds(NamedTuple):
    review_at: float
    flag_at: float
    """Infinite if no rule flags the label."""


class Rule(Value):
    labels: tuple[str, ...] = Field(min_length=1)
    review_at: Threshold | None = None
    """From this score a person should look. If left out, the label's own: usually 0.4."""
    flag_at: Threshold | None = None
    """From this score the video is flagged. If left out, the label's own: usually 0.7."""
    action: Action = "flag"
    """The most that this rule may do: with `review`, it never flags."""

    @model_validator(mode="after")
    def _thresholds_agree(self) -> Self:
        if self.flag_at and self.action == "review":
            raise ValueError('a rule with action "review" never flags, so it takes no flag_at')
        if self.flag_at and self.review_at and self.review_at > self.flag_at:
            raise ValueError(f"review_at ({self.review_at}) is above flag_at ({self.flag_at})")
        return self

    def thresholds(self, defaults: Label) -> Thresholds:
        review_at = self.review_at or min(defaults.review_at, self.flag_at or 1)
        flag_at = max(self.flag_at or defaults.flag_at, review_at)
        return Thresholds(review_at, flag_at if self.action == "flag" else math.inf)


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

    def thresholds(self, labels: Mapping[str, Label]) -> dict[str, Thresholds]:
        """The lowest that any rule has, for those of a detector's labels that are checked."""
        found = {}
        for name in (name for name in self.labels if name in labels):
            each = [rule.thresholds(labels[name]) for rule in self.rules if name in rule.labels]
            found[name] = Thresholds(*map(min, zip(*each, strict=True)))
        return found

    def scan_options(self, labels: Mapping[str, Label]) -> ScanOptions:
        lowest = {name: each.review_at for name, each in self.thresholds(labels).items()}
        usual = ScanOptions(thresholds=lowest, every_frame=self.every_frame)
        return usual.model_copy(update={"floor": min([usual.floor, *lowest.values()])})
