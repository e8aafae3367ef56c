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
    """What was found here. With none, it only shows what the video is."""
    view: str = "usual"
    """Or `close-up`, or another picture in the same frames, such as `second field`."""


class ExhibitList(Value):
    items: tuple[Exhibit, ...]


class TrialResult(Value):
    verdict: Verdict
    score: float | None
    """The bundle's own."""


class BundleResults(Value):
    version: str | None
    """Of the bundle. Null for none."""
    approved: dict[Verdict, int]
    """What it made of the videos that people approved."""
    rejected: dict[Verdict, int]
    agreed: int | None
    """Videos on which the bundle's own score is on the same side of a half as the decision."""


class Comparison(Value):
    compared: int
    pending: int
    failed: int
    live: BundleResults
    candidate: BundleResults
