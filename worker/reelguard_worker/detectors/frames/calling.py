"""Calls a frame detector, in batches where it wants them, and checks what it answers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from reelguard.chunks import VideoChunk
from reelguard.errors import DetectorError
from reelguard.evidence import Detection
from reelguard.plugins import DetectorSpec, FrameDetector
from reelguard_worker.media.rendering.comparing import has_changed
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.runtimes.network import NonFiniteError


def require_valid(detections: Iterable[Detection], spec: DetectorSpec) -> None:
    """NaN, or a label that no policy can name, would pass for nothing found."""
    for found in detections:
        numbers = found.score, *(found.box or ())
        if not all(map(math.isfinite, numbers)):
            raise NonFiniteError
        if found.label not in spec.labels:
            raise DetectorError(spec.name, f"gave the label {found.label!r}, which its spec lacks")
        if not all(0 <= number <= 1 for number in numbers):
            raise DetectorError(spec.name, f"gave a score or a box outside 0 to 1: {found}")


class DetectorCaller:
    def __init__(
        self, detector: FrameDetector, spec: DetectorSpec, step: Callable[[], None]
    ) -> None:
        self._detector, self._spec, self._step = detector, spec, step
        self._ready: list[tuple[Pixels, list[Detection]]] = []

    def in_batches(self, chunks: Iterator[VideoChunk], floor: float) -> Iterator[VideoChunk]:
        """Holds chunks back until their frames fill a batch, and scores those ahead of `detect`."""
        size, batch = self._spec.sampling.size, self._spec.sampling.batch
        waiting: list[VideoChunk] = []
        scored: dict[int, Pixels] = {}
        for chunk in chain(chunks, [None]):
            waiting += [chunk] if chunk and chunk.frames else []
            views = [(each.track, frame.views[size]) for each in waiting for frame in each.frames]
            if chunk and len(views) < batch:
                continue
            changed, self._ready = [], []
            for track, view in views if batch > 1 else ():
                if track not in scored or has_changed(scored[track], view):
                    changed.append(view)
                    scored[track] = view
            for pictures in (changed[n : n + batch] for n in range(0, len(changed), batch)):
                self._ready += zip(pictures, self._call(pictures, floor), strict=True)
            yield from waiting
            waiting = []

    def detect(self, pixels: Pixels, floor: float) -> list[Detection]:
        ready = next((found for picture, found in self._ready if picture is pixels), None)
        return self._call([pixels], floor)[0] if ready is None else ready

    def _call(self, pictures: Sequence[Pixels], floor: float) -> list[list[Detection]]:
        answers = [list(found) for found in self._detector.detect(pictures, floor)]
        self._step()
        if len(answers) != len(pictures):
            counts = f"{len(answers)} lists of detections for {len(pictures)} pictures"
            raise DetectorError(self._spec.name, f"gave {counts}")
        require_valid((each for found in answers for each in found), self._spec)
        return [[each for each in found if each.score >= round(floor, 3)] for found in answers]
