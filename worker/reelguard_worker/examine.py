"""Decodes a video once, runs the detectors on it side by side, and gathers their findings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain

from reelguard.chunks import Chunk, TextChunk
from reelguard.coverage import read_text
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
    earlier: Evidence | None = None,
    title: str = "",
    on_result: Callable[[DetectorSpec, Result], None] = lambda spec, result: None,
) -> Evidence:
    """Adds to `earlier`. `on_result` is called from each detector's thread, as results come."""

    def run(chosen: Sequence[LoadedDetector], chunks: Iterable[Chunk]) -> list[DetectorRun]:
        with ExitStack() as stack:
            starts = (
                DetectorRun(x, options_of(x.spec.labels), video.keep_alive, on_result)
                for x in chosen
            )
            runs = [stack.enter_context(closing(each)) for each in starts]
            for chunk in chain(chunks, [None]):
                for each in runs:
                    each.send(chunk)
            for each in runs:
                each.wait()
        return runs

    evidence, findings = earlier, list(earlier.findings if earlier else ())
    readers = [detector for detector in detectors if "text" not in detector.spec.needs]
    if readers or evidence is None:
        needs = [
            Needs.of(x.spec.needs, x.spec.sampling, options_of(x.spec.labels)) for x in readers
        ]
        with closing(video.chunks(Needs.of_all(needs))) as chunks:
            findings += map(
                DetectorRun.findings, run(readers, chunks), map(video.seen.coverage, needs)
            )
        evidence = Evidence(media=video.seen.media, coverage=video.seen.coverage(Needs()))
    # Text is judged once it has all been read, whichever detectors read it, and whenever.
    for detector in (detector for detector in detectors if detector not in readers):
        sources = options_of(detector.spec.labels).sources
        passages = [passage for passage in read_text(findings, title) if passage.source in sources]
        findings.append(run([detector], [TextChunk(passages)])[0].findings(evidence.coverage))
    return evidence.model_copy(update={"findings": tuple(findings)})
