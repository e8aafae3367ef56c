"""Policies: which labels matter, and from what score."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple, Self, cast

from pydantic import ConfigDict, Field, model_validator

from reelguard.evidence import TEXT_SOURCES, Label, ScanOptions, TextSource, Threshold
from reelguard.report import Action
from reelguard.values import Value
from reelguard.words.lists import BUILT_IN_LISTS, BY_DIGEST, WordList, Words, built_in_list

PolicyName = Annotated[str, Field(pattern=r"^\w[\w. -]{0,63}$")]


class Thresholds(NamedTuple):
    review_at: float
    flag_at: float
    """Infinite if no rule flags the label."""


class Rule(Value):
    labels: tuple[str, ...] = ()
    """Labels that detectors find."""
    label: Annotated[str, Field(pattern=r"^\w[\w -]{0,63}$")] | None = None
    """A name for the findings of `words`."""
    words: Words = Field(default_factory=WordList)
    """Whole words and phrases. A trailing * stands for any ending."""
    exceptions: Words = Field(default_factory=WordList)
    """Words and phrases within which the rule's own words don't count."""
    sources: tuple[TextSource, ...] = Field(TEXT_SOURCES, min_length=1)
    """The text that it is applied to."""
    review_at: Threshold | None = None
    """From this score a person should look. If left out, the label's own: usually 0.4."""
    flag_at: Threshold | None = None
    """From this score the video is flagged. If left out, the label's own: usually 0.7."""
    action: Action = "flag"
    """The most that this rule may do: with `review`, it never flags."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if bool(self.labels) == bool(self.words):
            raise ValueError(
                "a rule needs either labels or words" + ", not both" * bool(self.words)
            )
        if bool(self.label) != bool(self.words):
            missing = 'a rule with words needs a label, as in label = "bullying"'
            raise ValueError(missing if self.words else "label names a rule's words: use labels")
        if self.exceptions and not self.word_lists:
            raise ValueError("only a rule with words, or with a built-in list, takes exceptions")
        if self.flag_at and self.action == "review":
            raise ValueError('a rule with action "review" never flags, so it takes no flag_at')
        if self.flag_at and self.review_at and self.review_at > self.flag_at:
            raise ValueError(f"review_at ({self.review_at}) is above flag_at ({self.flag_at})")
        return self

    @property
    def word_lists(self) -> dict[str, WordList]:
        """By label."""
        built_in = {name: built_in_list(name) for name in self.labels if name in BUILT_IN_LISTS}
        return {self.label: cast(WordList, self.words)} if self.label else built_in

    def thresholds(self, defaults: Label) -> Thresholds:
        review_at = self.review_at or min(defaults.review_at, self.flag_at or 1)
        flag_at = max(self.flag_at or defaults.flag_at or math.inf, review_at)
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
        rules = self.model_dump_json(
            exclude={"name", "description"}, exclude_defaults=True, context=BY_DIGEST
        )
        return hashlib.sha256(rules.encode()).hexdigest()[:12]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({x for rule in self.rules for x in (*rule.labels, *rule.word_lists)}))

    @property
    def detected_labels(self) -> tuple[str, ...]:
        """Those that take a detector, and not a word list."""
        return tuple(
            sorted({x for rule in self.rules for x in rule.labels} - BUILT_IN_LISTS.keys())
        )

    def text_sources(self, text_labels: Iterable[str]) -> set[TextSource]:
        """All that have to be read. `text_labels` are those of the detectors that need text."""
        labels = set(text_labels)
        rules = (rule for rule in self.rules if rule.word_lists or labels.intersection(rule.labels))
        return {source for rule in rules for source in rule.sources}

    def thresholds(
        self, labels: Mapping[str, Label], source: TextSource | None = None
    ) -> dict[str, Thresholds]:
        """The lowest that any rule has, for those of a detector's labels that are checked."""
        found, rules = {}, [rule for rule in self.rules if not source or source in rule.sources]
        for name in (name for name in self.detected_labels if name in labels):
            if each := [rule.thresholds(labels[name]) for rule in rules if name in rule.labels]:
                found[name] = Thresholds(*map(min, zip(*each, strict=True)))
        return found

    def scan_options(self, labels: Mapping[str, Label]) -> ScanOptions:
        lowest = {name: each.review_at for name, each in self.thresholds(labels).items()}
        sources = tuple(source for source in TEXT_SOURCES if self.thresholds(labels, source))
        usual = ScanOptions(thresholds=lowest, every_frame=self.every_frame, sources=sources)
        return usual.model_copy(update={"floor": min([usual.floor, *lowest.values()])})
