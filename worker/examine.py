"""Video in, evidence out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reelguard.evidence import PIPELINE_VERSION, Evidence, Scrutiny
from worker.detectors.detector import Detector
from worker.media.stretch import Needs
from worker.media.video import Video
from worker.runtimes.network import NonFiniteError


def examine(video: Video, detectors: Sequence[Detector], scrutiny: Scrutiny) -> Evidence:
    """Read the video once, and let every detector look at each stretch of it."""
    watchers = [detector.begin(scrutiny) for detector in detectors]
    for stretch in video.stretches(Needs.of_all([watcher.needs for watcher in watchers])):
        for detector, watcher in zip(detectors, watchers, strict=True):
            with _naming(detector):
                watcher.watch(stretch)
    findings = []
    for detector, watcher in zip(detectors, watchers, strict=True):
        with _naming(detector):
            findings.append(watcher.finish())
    return Evidence(
        pipeline=PIPELINE_VERSION,
        media=video.media,
        coverage=video.coverage(sum(part.frames_scored for part in findings)),
        scrutiny=scrutiny,
        findings=tuple(findings),
    )


@contextmanager
def _naming(detector: Detector) -> Iterator[None]:
    try:
        yield
    except NonFiniteError:
        raise NonFiniteError(f"The model {detector.model.name}") from None
