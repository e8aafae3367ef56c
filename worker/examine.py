"""Video in, evidence out."""

from collections.abc import Sequence

from reelguard.evidence import PIPELINE_VERSION, Evidence, Scrutiny
from worker.detectors.detector import Detector
from worker.media.stretch import Needs
from worker.media.video import Video


def examine(video: Video, detectors: Sequence[Detector], scrutiny: Scrutiny) -> Evidence:
    """Read the video once, and let every detector look at each stretch of it."""
    watchers = [detector.begin(scrutiny) for detector in detectors]
    for stretch in video.stretches(Needs.of_all([watcher.needs for watcher in watchers])):
        for watcher in watchers:
            watcher.watch(stretch)
    findings = tuple(watcher.finish() for watcher in watchers)
    return Evidence(
        pipeline=PIPELINE_VERSION,
        media=video.media,
        coverage=video.coverage(sum(part.frames_scored for part in findings)),
        scrutiny=scrutiny,
        findings=findings,
    )
