"""Examines files on disk, a few at once: a short clip alone can't fill the cores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from reelguard.errors import ReelguardError, UnreadableError
from reelguard.evidence import Evidence, Scrutiny
from reelguard.settings import Settings
from worker.detectors.detector import Detector
from worker.examine import examine
from worker.media.video import Video
from worker.reporter import Reporter

# For each thread. Results wait for their turn, behind a file that takes longer.
AHEAD = 8


def examine_files(
    paths: Sequence[Path],
    detectors: Sequence[Detector],
    scrutiny: Scrutiny,
    settings: Settings,
    reporter: Reporter,
) -> Iterator[Evidence | ReelguardError]:
    """In the order given."""
    shown: dict[int, Callable[[float], None]] = {}
    stopped = False

    def run(number: int) -> Evidence | ReelguardError:
        def pulse(done: float) -> None:
            if stopped:
                raise CancelledError
            if show := shown.get(number):
                show(done)

        return _examine_file(paths[number], detectors, scrutiny, settings, pulse)

    pool = ThreadPoolExecutor(settings.workers + 1, "file")
    started = (pool.submit(run, number) for number in range(len(paths)))
    ahead = deque(islice(started, AHEAD * settings.workers))
    try:
        for number, path in enumerate(paths):
            with reporter.following(f"{number + 1}/{len(paths)} {path.name[:40]}") as shown[number]:
                result = ahead.popleft().result()
            del shown[number]
            ahead.extend(islice(started, 1))
            yield result
    finally:
        stopped = True
        pool.shutdown(cancel_futures=True)


def _examine_file(
    path: Path,
    detectors: Sequence[Detector],
    scrutiny: Scrutiny,
    settings: Settings,
    on_progress: Callable[[float], None],
) -> Evidence | ReelguardError:
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            return UnreadableError("not_a_video", "It is a pipe or a device, not a file.")
        with path.open("rb") as file, Video(file, settings, on_progress) as video:
            return examine(video, detectors, scrutiny)
    except ReelguardError as error:
        return error
    except OSError as error:
        return UnreadableError("cannot_open", f"The file can't be read: {error.strerror}.")
    except Exception as error:
        # Left alone, it would stop the other files and exit with 1, which means a verdict.
        return UnreadableError("internal_error", f"Reelguard met an error of its own: {error!r}")
