"""What examining a video found. It is stored, so a change here needs a new `format`."""

import gzip
import math
from itertools import groupby
from typing import Literal, Self

from pydantic.dataclasses import dataclass

from reelguard.values import Box, Rounded, Value

# Raise this when the same bytes and models would give other evidence than before.
PIPELINE_VERSION = 3
# The name, among a bundle's streams, of all of them together.
FUSED = "fused"
# A score this far under a threshold gets a second look too, since a closer one may raise it.
DOUBT = 0.15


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


class Unreadable(Value):
    start: Rounded
    end: Rounded
    """Equal to `start` when the file doesn't say how much is missing."""
    reason: Literal["truncated", "damaged", "missing", "undecodable"]
    detail: str
    track: int = 0
    hidden: bool = False


class Span(Value):
    start: Rounded
    end: Rounded
    track: int = 0
    hidden: bool = False


class Coverage(Value):
    examined: Rounded
    """Seconds of the main track's playback that were examined."""
    longest_gap: Rounded
    """The most picture, in seconds, between two examined frames of any track."""
    frames_scored: int
    """Pictures that a network scored. One that hadn't changed is not scored again."""
    unreadable: tuple[Unreadable, ...] = ()
    extra_looks: int = 0
    """Frames examined, beyond the promise, because they were unlike those around them."""
    over_budget: tuple[Span, ...] = ()
    """Where the picture changed too often for each change to get a look."""


class Model(Value):
    name: str
    version: str
    """The start of the SHA-256 of its weights."""


# An hour has thousands of these two, and slots take a fifth of a model's memory.
@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    label: str
    score: Rounded
    box: Box | None = None
    first_score: Rounded | None = None
    """Before the second look, if it had one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What a detector saw in one picture, which was on screen from `start` to `end`."""

    start: Rounded
    end: Rounded
    detections: tuple[Detection, ...] = ()
    track: int = 0
    hidden: bool = False
    second_look: bool = False
    """Taken between two looks, where a finding starts or ends."""
    same_shot: bool = False
    """Its picture carries on from the look before it, also where either has a finding."""

    def best(self, label: str) -> Detection | None:
        found = (detection for detection in self.detections if detection.label == label)
        return max(found, key=lambda detection: detection.score, default=None)


class StreamScore(Value):
    """What one of a bundle's streams, or their fusion, made of one class."""

    stream: str
    label: str
    score: Rounded | None
    """Of the whole video. None if the stream had no input."""
    seconds: tuple[Rounded | None, ...] = ()
    """Of each second of playback, if the bundle scores seconds."""


MotionSource = Literal["vectors", "flow", "both"]


class Findings(Value):
    """One detector's part of the evidence."""

    detector: str
    model: Model
    labels: tuple[str, ...]
    observations: tuple[Observation, ...]
    frames_scored: int
    streams: tuple[StreamScore, ...] = ()
    """Only a bundle has these. It sees every second alike, and takes no second looks."""
    motion_source: MotionSource | None = None
    reviewed_labels: tuple[str, ...] = ()
    """From a bundle's manifest."""

    def sequences(self) -> list[list[Observation]]:
        """The observations in time order, apart for each track and for its hidden part."""
        ordered = sorted(self.observations, key=lambda seen: (seen.track, seen.hidden, seen.start))
        return [list(run) for _, run in groupby(ordered, lambda seen: (seen.track, seen.hidden))]


class Scrutiny(Value):
    """How closely to look: all that examining knows of a policy."""

    second_look_from: dict[str, float]
    """The labels that earn a second look, and the score from which each is a finding."""
    second_look_every: float = 0.2
    """Seconds between the looks at the edges of a finding."""
    floor: float = 0.2
    """Weaker detections are not recorded."""
    every_frame: bool = False
    throughout: bool = False
    """Look that densely all through a finding, so that any higher threshold finds its edges."""

    def doubts(self, label: str, first_score: float) -> bool:
        return first_score >= self.second_look_from.get(label, math.inf) - DOUBT - 1e-9

    def suspects(self, detections: tuple[Detection, ...]) -> set[str]:
        levels = self.second_look_from
        return {d.label for d in detections if d.label in levels and d.score >= levels[d.label]}

    def wants_more(self, before: tuple[Detection, ...], after: tuple[Detection, ...]) -> bool:
        """Whether a finding starts or ends between two neighbouring looks."""
        first, second = self.suspects(before), self.suspects(after)
        return first != second or (self.throughout and bool(first))


class Evidence(Value):
    format: Literal[1, 2, 3] = 3
    """Each adds fields. In the second, observations lost a region that was always whole."""
    pipeline: int
    media: Media
    coverage: Coverage
    scrutiny: Scrutiny
    findings: tuple[Findings, ...]

    def pack(self) -> bytes:
        return gzip.compress(self.model_dump_json().encode(), compresslevel=3)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls.model_validate_json(gzip.decompress(packed))
