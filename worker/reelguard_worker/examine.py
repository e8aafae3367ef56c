"""Decodes a video once, runs the detectors on it side by side, and gathers their findings."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain

from reelguard.evidence import Evidence, Label, ScanOptions
from reelguard.plugins import DetectorSpec, Result
from reelguard_worker.detectors.loading import LoadedDetector
from reelguard_worker.detectors.running import DetectorRun
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.video import Video


def examine(
    video: Video,
    detectors: Sequence[LoadedDetector],
    options_of: Callable[[Mapping[str, Label]], ScanOptions],
    on_result: Callable[[DetectorSpec, Result], None] = lambda spec, result: None,
) -> Evidence:
    """`on_result` is called from each detector's thread, while the video is still being read."""
    specs = [detector.spec for detector in detectors]
    options = [options_of(spec.labels) for spec in specs]
    needs = [Needs.of(s.needs, s.sampling, o) for s, o in zip(specs, options, strict=True)]
    with ExitStack() as stack:
        chunks = stack.enter_context(closing(video.chunks(Needs.of_all(needs))))
        runs = [
            stack.enter_context(closing(DetectorRun(*each, video.keep_alive, on_result)))
            for each in zip(detectors, options, strict=True)
        ]
        for chunk in chain(chunks, [None]):
            for run in runs:
                run.send(chunk)
        for run in runs:
            run.wait()
    coverages = (video.seen.coverage(with_sound=each.sound) for each in needs)
    findings = tuple(map(DetectorRun.findings, runs, coverages))
    return Evidence(media=video.seen.media, findings=findings)
