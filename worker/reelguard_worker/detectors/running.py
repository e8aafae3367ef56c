"""One detector's pass over one video, on the detector's own thread."""

import math
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from pathlib import Path
from queue import Full, Queue
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from reelguard.chunks import Chunk, SoundChunk, TextChunk, VideoChunk
from reelguard.errors import DetectorError, ReelguardError, UnreadableError, describe
from reelguard.evidence import (
    FUSED,
    Coverage,
    Detection,
    Findings,
    Match,
    Observation,
    Passage,
    ScanOptions,
    StreamScore,
    Timed,
)
from reelguard.plugins import Detector, DetectorSpec, FrameDetector, Result, Summary
from reelguard_worker.detectors.frames.calling import DetectorCaller, require_valid
from reelguard_worker.detectors.frames.session import FrameSession
from reelguard_worker.detectors.loading import POLL_SECONDS, LoadedDetector
from reelguard_worker.media.audio import SharedSoundChunk
from reelguard_worker.runtimes.network import NonFiniteError

# Chunks that may wait for a detector. A second of sound takes a fiftieth of a frame's memory.
WAITING_FRAMES, WAITING_SOUND = 1, 600
# For each source. Twelve hours of fast speech have about a million.
MAX_CHARACTERS = 5_000_000
_FINDINGS: TypeAdapter[Findings] = TypeAdapter(Findings)
_ITEMS = {"pictures": Observation, "scores": Observation, "text": Passage, "matches": Match}


class DetectorRun:
    def __init__(
        self,
        loaded: LoadedDetector,
        options: ScanOptions,
        keep_alive: Callable[[], None],
        on_result: Callable[[DetectorSpec, Result], None],
    ) -> None:
        self._loaded, self._spec, self._options = loaded, loaded.spec, options
        self._keep_alive, self._on_result = keep_alive, on_result
        needs = set(self._spec.needs)
        self._takes_video = not needs.isdisjoint(("frames", "ticks"))
        self._inbox: Queue[Chunk | None] = Queue(
            WAITING_FRAMES if self._takes_video else WAITING_SOUND
        )
        self._stepped, self._stopped, self._read_all = time.monotonic(), False, False
        self._running = loaded.thread.submit(self._run)

    def send(self, chunk: Chunk | None) -> None:
        """None ends the video. Raises whatever the detector has raised."""
        if chunk and not self._takes(chunk):
            return
        if isinstance(chunk, SharedSoundChunk) and "all_sound" in self._spec.needs:
            chunk = chunk.all_channels
        while not self._running.done():
            with suppress(Full):
                self._inbox.put(chunk, timeout=POLL_SECONDS)
                return
            self._keep_alive_if_in_time()
        self._running.result()

    def wait(self) -> None:
        while wait([self._running], POLL_SECONDS).not_done:
            self._keep_alive_if_in_time()

    def close(self) -> None:
        """Stops the detector, which must not go on reading from a closed file."""
        self._stopped = True
        with suppress(Full):
            self._inbox.put_nowait(None)
        while not self._running.done():
            with suppress(Exception):
                self.wait()

    def findings(self, coverage: Coverage) -> Findings:
        spec, results = self._spec, self._running.result()
        summary = next((x for x in reversed(results) if isinstance(x, Summary)), Summary())
        gap = coverage.longest_gap if summary.longest_gap is None else summary.longest_gap
        own = {"frames_scored": summary.frames_scored, "longest_gap": round(gap, 3)}
        fields: dict[str, Any] = {
            "kind": spec.kind,
            "detector": spec.name,
            "model": spec.model,
            "labels": spec.labels if summary.checked else {},
            "sampling": spec.sampling,
            "options": self._options,
            "coverage": coverage.model_copy(update=own),
            "items": [x for x in results if isinstance(x, Timed)],
        }
        if spec.kind == "scores":
            fields["streams"] = streams = [x for x in results if isinstance(x, StreamScore)]
            fields["items"] += _unplaced(streams, fields["items"], self._options, coverage)
        if spec.kind == "text":
            fields |= {"source": spec.source, "needs_text": "text" in spec.needs}
        try:
            return _FINDINGS.validate_python({**summary.details, **fields})
        except ValidationError as error:
            raise DetectorError(
                spec.name, f"gave a bad summary: {describe(error.errors())}"
            ) from None

    def _takes(self, chunk: Chunk) -> bool:
        needs = self._spec.needs
        if isinstance(chunk, SoundChunk):
            return "all_sound" in needs or (chunk.main and "sound" in needs)
        is_text = isinstance(chunk, TextChunk)
        return "captions" in needs or "text" in needs if is_text else self._takes_video

    def _run(self) -> list[Result]:
        spec, results, characters = self._spec, [], 0
        try:
            for result in self._results():
                self._require_valid(result)
                results.append(result)
                characters += len(result.text) if isinstance(result, Passage) else 0
                if characters > MAX_CHARACTERS:
                    message = (
                        f"The file has more text than the limit of {MAX_CHARACTERS:,} characters."
                    )
                    raise UnreadableError("too_much_text", message)
                self._on_result(spec, result)
                self._step()
        except NonFiniteError:
            raise NonFiniteError(f"The model {spec.model.name}") from None
        except (ReelguardError, CancelledError):
            raise
        except (Exception, SystemExit) as error:
            # The message of a detector that handles text may quote it, and text is personal data.
            what = type(error).__name__ if spec.kind == "text" else repr(error)[:300]
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            raise DetectorError(spec.name, f"raised {what} ({where})") from error
        if not self._read_all:
            raise DetectorError(spec.name, "stopped before the end of the video")
        return results

    def _results(self) -> Iterator[Result]:
        detector, chunks = self._loaded.detector, self._chunks()
        if self._spec.kind != "pictures":
            return cast(Detector, detector).examine(chunks, self._options)
        caller = DetectorCaller(cast(FrameDetector, detector), self._spec, self._step)
        session = FrameSession(caller, self._spec.sampling, self._options)
        return session.examine(cast(Iterator[VideoChunk], chunks))

    def _chunks(self) -> Iterator[Chunk]:
        while chunk := self._inbox.get():
            self._step()
            yield chunk
        self._step()
        self._read_all = True

    def _require_valid(self, result: Result) -> None:
        spec = self._spec
        if isinstance(result, StreamScore) and spec.kind == "scores":
            scores = (x for x in (result.score, *result.seconds) if x is not None)
            require_valid((Detection(label=result.label, score=x) for x in scores), spec)
        elif isinstance(result, Timed) and type(result) is _ITEMS[spec.kind]:
            if not 0 <= result.start <= result.end < math.inf:
                raise DetectorError(spec.name, f"gave the times {result.start} to {result.end}")
            # A picture's detections were checked before they were cropped and rechecked.
            require_valid(result.detections if spec.kind != "pictures" else (), spec)
        elif not isinstance(result, Summary):
            raise DetectorError(spec.name, f"gave a {type(result).__name__}, not {spec.kind}")

    def _step(self) -> None:
        if self._stopped:
            raise CancelledError
        self._stepped = time.monotonic()
        self._keep_alive()

    def _keep_alive_if_in_time(self) -> None:
        """A detector that is within the time that it may take for a step has not hung."""
        if time.monotonic() - self._stepped < self._spec.step_seconds:
            self._keep_alive()


def _unplaced(
    streams: list[StreamScore], items: list[Timed], options: ScanOptions, coverage: Coverage
) -> list[Observation]:
    """A score of the whole video that no observation has. Otherwise no rule would act on it."""
    placed = [found for item in items for found in item.detections]
    return [
        Observation(
            start=0, end=coverage.examined, detections=(Detection(label=x.label, score=top),)
        )
        for x in [x for x in streams if x.stream == FUSED] or streams
        if (top := max(filter(None, (x.score, *x.seconds)), default=0)) >= options.floor
        and not any(found.label == x.label and found.score > top - 0.002 for found in placed)
    ]
