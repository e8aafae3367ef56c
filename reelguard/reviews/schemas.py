"""Exhibits and comparisons of bundles, as callers see them."""

from typing import Literal

from reelguard.report import Segment, Verdict
from reelguard.values import Rounded, Value

Form = Literal["blurred", "frame", "clip"]


class Exhibit(Value):
    number: int
    at: Rounded
    """When its frame is shown. Its clip runs from `start` to `end`."""
    start: Rounded
    end: Rounded
    width: int
    height: int
    segments: tuple[Segment, ...]
    """What was found here. Empty if the exhibit is only an overview of the video."""
    view: str = "usual"
    """`usual`, `close-up`, another picture in the same frames, such as `second field`, or
    `sound only`, whose picture is plain."""


class ExhibitList(Value):
    items: tuple[Exhibit, ...]


class TrialResult(Value):
    verdict: Verdict
    score: float | None
    """The bundle's fused score."""


class BundleResults(Value):
    version: str | None
    """The bundle's version, or null for the models with no bundle."""
    approved: dict[Verdict, int]
    """Its verdicts on the videos that people approved."""
    rejected: dict[Verdict, int]
    agreed: int | None
    """Videos that it scored 0.5 or more and people rejected, or under 0.5 and people approved."""


class Comparison(Value):
    compared: int
    pending: int
    failed: int
    live: BundleResults
    candidate: BundleResults
