"""What examining a video found. It is stored, so a change here needs a new `format`."""

import gzip
from itertools import groupby
from typing import Literal, Self

from reelguard.values import WHOLE_PICTURE, Box, Rounded, Value

# Raise this when the same bytes and models would give other evidence than before.
PIPELINE_VERSION = 1
# The name, among a bundle's streams, of all of them together.
FUSED = "fused"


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


class Coverage(Value):
    examined: Rounded
    """Seconds of the main track's playback that were examined."""
    longest_gap: Rounded
    """The most picture, in seconds, between two examined frames of any track."""
    frames_scored: int
    """Pictures that a network scored. One that hadn't changed is not scored again."""
    unreadable: tuple[Unreadable, ...] = ()


class Model(Value):
    name: str
    version: str
    """The start of the SHA-256 of its weights."""


class Detection(Value):
    label: str
    score: Rounded
    box: Box | None = None


class Observation(Value):
    """What a detector saw in one picture, which was on screen from `start` to `end`."""

    start: Rounded
    end: Rounded
    detections: tuple[Detection, ...] = ()
    track: int = 0
    hidden: bool = False
    region: Box = WHOLE_PICTURE
    second_look: bool = False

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

    def sequences(self) -> list[list[Observation]]:
        """The observations in time order, apart for each track and for its hidden part."""
        ordered = sorted(self.observations, key=lambda seen: (seen.track, seen.hidden, seen.start))
        return [list(run) for _, run in groupby(ordered, lambda seen: (seen.track, seen.hidden))]


class Scrutiny(Value):
    """How closely to look: all that examining knows of a policy."""

    second_look_from: dict[str, float]
    """The labels that earn a second look, and from what score."""
    second_look_every: float = 0.2
    """Seconds between second looks."""
    floor: float = 0.2
    """Weaker detections are not recorded."""

    def suspects(self, detections: tuple[Detection, ...]) -> set[str]:
        levels = self.second_look_from
        return {d.label for d in detections if d.label in levels and d.score >= levels[d.label]}

    def wants_more(self, before: tuple[Detection, ...], after: tuple[Detection, ...]) -> bool:
        """Whether a finding starts or ends between two neighbouring looks."""
        return self.suspects(before) != self.suspects(after)


class Evidence(Value):
    format: Literal[1] = 1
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
