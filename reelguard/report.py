"""The answer about one video."""

from collections.abc import Iterable
from typing import Literal

from pydantic import ConfigDict, Field

from reelguard.evidence import Coverage, Media, Model, MotionSource, Source
from reelguard.values import Box, Rounded, Value

Verdict = Literal["safe", "review", "flagged"]
Action = Literal["review", "flag"]
SourceState = Literal["examined", "absent", "not_checked", "unreadable"]


class Reason(Value):
    code: Literal[
        "rule_matched",
        "truncated",
        "damaged",
        "missing",
        "undecodable",
        "needs_rescan",
        "look_budget",
    ]
    message: str


class Segment(Value):
    start: Rounded
    end: Rounded
    peak_at: Rounded
    label: str
    score: Rounded
    action: Action
    detector: str
    box: Box | None
    """At the peak: left, top, width and height, as fractions of the displayed picture."""
    track: int
    """Which video, sound or caption track, counted from 0 among its kind."""
    hidden: bool
    """In the file, but not in its playback. Times then count from the start of the stored track."""
    source: Source = "picture"
    text: str | None = None
    """The words that were found."""
    matches: str | None = None
    """The earlier job of whose video this part is a copy."""


def worst_first(segments: Iterable[Segment]) -> list[Segment]:
    return sorted(segments, key=lambda segment: (segment.action != "flag", -segment.score))


class ReportCoverage(Coverage):
    longest_gaps: dict[str, Rounded] = Field(default_factory=dict)
    """For each picture detector. A costly one may be given fewer frames than the others."""
    sources: dict[Source, SourceState] = Field(default_factory=dict)
    """What became of each part of the upload. `unreadable` means that some of it was."""
    languages: tuple[str, ...] = ()
    """Those that were heard, the most spoken first."""
    unsupported_languages: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each label, the languages that were heard and that it can't speak for."""

    @property
    def notes(self) -> list[str]:
        """The sources and languages in words, to show beside the verdict."""
        names = {"examined": "checked", "not_checked": "not checked", "unreadable": "unreadable"}
        notes = [
            f"{name}: {', '.join(sources).replace('_', ' ')}"
            for state, name in names.items()
            if (sources := [source for source, own in self.sources.items() if own == state])
        ]
        notes += [f"heard: {', '.join(self.languages)}"] * bool(self.languages)
        limits = self.unsupported_languages.items()
        return notes + [f"{label} is not checked in {', '.join(each)}" for label, each in limits]


class PolicyVersion(Value):
    name: str
    version: str


class Report(Value):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "verdict": "flagged",
                    "score": 0.83,
                    "reasons": [
                        {"code": "rule_matched", "message": "face_female from 0:12 to 0:15"}
                    ],
                    "checked": ["face_female", "face_male"],
                    "scores": {"nudity": 0.83},
                    "segments": [
                        {
                            "start": 12.0,
                            "end": 14.2,
                            "peak_at": 13.0,
                            "label": "face_female",
                            "score": 0.83,
                            "action": "flag",
                            "detector": "nudity",
                            "box": [0.4, 0.2, 0.2, 0.3],
                            "track": 0,
                            "hidden": False,
                        }
                    ],
                    "coverage": {
                        "examined": 600.0,
                        "longest_gap": 0.967,
                        "frames_scored": 412,
                        "unreadable": [],
                        "extra_looks": 9,
                        "over_budget": [],
                    },
                    "media": {
                        "duration": 600.0,
                        "width": 1920,
                        "height": 1080,
                        "container": "mp4",
                        "video_codec": "h264",
                        "has_audio": True,
                        "video_tracks": 1,
                    },
                    "models": [{"name": "nudenet-320n", "version": "c15d8273adad"}],
                    "policy": {"name": "no-faces", "version": "5e1c0a7d93b2"},
                }
            ]
        }
    )

    verdict: Verdict
    score: Rounded
    """The highest score of any checked label."""
    reasons: tuple[Reason, ...]
    checked: tuple[str, ...]
    """The labels that the verdict speaks for."""
    scores: dict[str, Rounded | None]
    """By detector, and for a bundle by stream and `fused`. A stream with no input is null."""
    motion_source: MotionSource | None = None
    """Whether a bundle's motion came from the codec's vectors or from optical flow."""
    segments: tuple[Segment, ...]
    cleared: tuple[Segment, ...] = ()
    """Would have gone to review, but the policy let a bundle clear them."""
    coverage: ReportCoverage
    media: Media
    models: tuple[Model, ...]
    policy: PolicyVersion
