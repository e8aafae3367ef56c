"""What the detectors found in a video. It is stored, so a change here needs a new `format`."""

import gzip
import json
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field
from pydantic.dataclasses import dataclass

from reelguard.values import Box, Rounded, Value

# Raise this when the same bytes and models would give other evidence than before.
PIPELINE_VERSION = 3
# The name, among a bundle's streams, of all of them together.
FUSED = "fused"
# The most seconds of picture between two regular frames.
MAX_GAP = 1.05
# A score this far under a threshold is rechecked too, since a closer view may raise it.
RECHECK_MARGIN = 0.15
DEFAULT_FLAG_AT = 0.7

Threshold = Annotated[float, Field(gt=0, le=1, strict=True)]
TextSource = Literal["speech", "captions", "screen_text", "title"]
TEXT_SOURCES: tuple[TextSource, ...] = get_args(TextSource)
Source = Literal["picture"] | TextSource
MotionSource = Literal["vectors", "flow", "both"]


class Media(Value):
    duration: Rounded
    """Seconds of playback, measured from the packets. 0 for a still."""
    width: int
    """As displayed: after pixel aspect and rotation."""
    height: int
    container: str
    video_codec: str
    has_audio: bool
    video_tracks: int = 1
    has_captions: bool | None = None
    """Null in reports from before captions were read."""


class Span(Value):
    start: Rounded
    end: Rounded
    track: int = 0
    hidden: bool = False


class Unreadable(Span):
    """`end` equals `start` when the file doesn't say how much is missing."""

    reason: Literal["truncated", "damaged", "missing", "undecodable"]
    detail: str
    source: Source = "picture"
    """Whose kind of track it is in. `speech` stands for all sound."""


class Coverage(Value):
    examined: Rounded
    """Seconds of the main track's playback that were examined."""
    longest_gap: Rounded
    """The most picture, in seconds, between two examined frames of any track."""
    frames_scored: int
    """Pictures that a network scored. One that hadn't changed is not scored again."""
    unreadable: tuple[Unreadable, ...] = ()
    extra_looks: int = 0
    """Frames examined between the regular ones, because they were unlike those around them."""
    over_budget: tuple[Span, ...] = ()
    """Where the picture changed too often for each change to be examined."""


class Model(Value):
    name: str
    version: str
    """For a network, the start of the SHA-256 of its weights."""


class Label(Value):
    """A label's thresholds, for rules that set none."""

    review_at: Threshold = 0.4
    flag_at: Threshold | None = DEFAULT_FLAG_AT
    """With None, only a rule that sets its own `flag_at` flags it."""
    part_of: tuple[str, ...] = ()
    """Broader classes. A bundle that was trained on one of them may clear this label."""
    languages: tuple[str, ...] = ()
    """The only ones that it speaks for, as two-letter codes."""


class Sampling(Value):
    """Which frames a detector is given, and how."""

    size: int = Field(320, ge=32, le=4096)
    """Pixels on the picture's longer side."""
    interval: float = Field(MAX_GAP, ge=0.1)
    """The most seconds between two frames. Each new shot is given too."""
    exact: bool = False
    """Decode at full fidelity. Otherwise the loop filter is skipped where that changes little."""
    batch: int = Field(1, ge=1, le=64)
    crops: bool = False
    """Also give it close-ups of insets and slides, and pictures with a disguise undone."""
    rechecks: bool = False
    """Score each detection again up close, and add frames where a finding starts or ends."""
    boxes: bool = True
    """Whether its detections have boxes, for crops and rechecks to go by."""
    centre_crop: bool = False
    """For ticks: `size` is then the shorter side, so that a square can be cut out."""


# An hour of video has thousands of these, and slots take a fifth of a pydantic model's memory.
@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    label: str
    score: Rounded
    box: Box | None = None
    first_score: Rounded | None = None
    """Before the recheck, if it had one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Timed:
    start: Rounded
    end: Rounded
    detections: tuple[Detection, ...] = ()
    track: int = 0
    """Counted among the tracks of its own kind: video, sound or captions."""
    hidden: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation(Timed):
    """What was detected in one picture, or in one second."""

    at_edge: bool = False
    """Its frame was added between two others, where a finding starts or ends."""
    same_shot: bool = False
    """Its picture continues the one before it, also where either has a detection."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Passage(Timed):
    """Words that were spoken or shown."""

    text: str
    source: TextSource
    box: Box | None = None
    words: tuple[tuple[int, Rounded, Rounded], ...] = ()
    """If they are timed: where each begins in `text`, and when it starts and ends."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Match(Timed):
    """A part that is a copy of another job's video."""

    job_id: str


class StreamScore(Value):
    """One label's scores from one of a model's streams, or from their fusion."""

    stream: str
    label: str
    score: Rounded | None
    """Of the whole video. None if the stream had no input."""
    seconds: tuple[Rounded | None, ...] = ()
    """Of each second of playback, if the model scores seconds."""


class ScanOptions(Value):
    """How closely to look. It is all that a detector is told of the policy."""

    thresholds: dict[str, float]
    """The detector's labels that the policy checks, and the score from which each is a finding."""
    edge_interval: float = 0.2
    """Seconds between the frames that are added at the edges of a finding."""
    floor: float = 0.2
    """Weaker detections are not recorded."""
    every_frame: bool = False
    throughout: bool = False
    """Add frames all through a finding, so that any higher threshold finds its edges too."""
    sources: tuple[TextSource, ...] = ()
    """Where the policy checks the labels of a detector that needs text."""

    def needs_recheck(self, label: str, first_score: float) -> bool:
        return first_score >= self.thresholds.get(label, math.inf) - RECHECK_MARGIN - 1e-9

    def found(self, detections: tuple[Detection, ...]) -> set[str]:
        """The labels that reach their thresholds."""
        return {d.label for d in detections if d.score >= self.thresholds.get(d.label, math.inf)}

    def has_edge(self, before: tuple[Detection, ...], after: tuple[Detection, ...]) -> bool:
        """Whether a finding starts or ends between two neighbouring frames."""
        first, second = self.found(before), self.found(after)
        return first != second or (self.throughout and bool(first))


class _Findings(Value):
    """One detector's part of the evidence."""

    detector: str
    model: Model
    labels: dict[str, Label]
    """Those that it checked."""
    sampling: Sampling
    options: ScanOptions
    coverage: Coverage


class PictureFindings(_Findings):
    kind: Literal["pictures"] = "pictures"
    items: tuple[Observation, ...]


class ScoreFindings(_Findings):
    kind: Literal["scores"] = "scores"
    items: tuple[Observation, ...]
    """The seconds in which a label reached the floor, in every track."""
    streams: tuple[StreamScore, ...]
    motion_source: MotionSource | None = None
    reviewed_labels: tuple[str, ...] = ()
    """From a bundle's manifest."""


class TextFindings(_Findings):
    kind: Literal["text"] = "text"
    items: tuple[Passage, ...]
    source: TextSource | None = None
    """The one that it has read all of, if it reads one."""
    needs_text: bool = False
    """It judged other detectors' text, and its items are quotes from that."""
    languages: tuple[str, ...] = ()
    """Those that it heard, the most spoken first."""


class MatchFindings(_Findings):
    kind: Literal["matches"] = "matches"
    items: tuple[Match, ...]


Kind = Literal["pictures", "scores", "text", "matches"]
Findings = Annotated[
    PictureFindings | ScoreFindings | TextFindings | MatchFindings, Field(discriminator="kind")
]


def is_bundle(findings: Findings) -> bool:
    return isinstance(findings, ScoreFindings) and any(x.stream == FUSED for x in findings.streams)


class Evidence(Value):
    format: Literal[4] = 4
    pipeline: int = PIPELINE_VERSION
    media: Media
    coverage: Coverage
    """Of the file itself, whichever detectors ran."""
    findings: tuple[Findings, ...] = ()

    def pack(self) -> list[bytes]:
        """The file's own facts, then each detector's findings, which are stored apart."""
        parts = [self.model_dump_json(exclude={"findings"})]
        parts += [findings.model_dump_json() for findings in self.findings]
        return [gzip.compress(part.encode(), compresslevel=3) for part in parts]

    @classmethod
    def unpack(cls, parts: Sequence[bytes]) -> Self:
        head, *rest = (json.loads(gzip.decompress(part)) for part in parts)
        earlier = head["format"] < 4
        findings = [_upgraded(head, each) for each in head["findings"]] if earlier else rest
        return cls(
            **{key: head[key] for key in ("pipeline", "media", "coverage")}, findings=findings
        )


def _upgraded(head: dict[str, Any], findings: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 to 3 had one coverage and one set of options, and only two kinds of detector."""
    options = dict(head["scrutiny"])
    options["thresholds"] = options.pop("second_look_from")
    options["edge_interval"] = options.pop("second_look_every")
    for item in (items := findings.pop("observations")):
        item["at_edge"] = item.pop("second_look", False)
    bundle = {key: findings.pop(key, ()) for key in ("streams", "motion_source", "reviewed_labels")}
    fused, is_nudenet = bool(bundle["streams"]), findings["detector"] == "nudity"
    body = Label(part_of=("nudity", "nsfw", "explicit", "porn", "pornography"))
    common = {
        "labels": {
            x: body if is_nudenet and x[:5] != "face_" else Label() for x in findings["labels"]
        },
        "sampling": Sampling(crops=not fused, rechecks=not fused),
        "options": options,
        "coverage": head["coverage"] | {"frames_scored": findings.pop("frames_scored")},
        "items": items,
    }
    return findings | common | ({"kind": "scores"} | bundle if fused else {"kind": "pictures"})
