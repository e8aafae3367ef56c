"""Examines files on disk, a few at once: a short clip alone can't fill the cores."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from queue import SimpleQueue

from reelguard.errors import ReelguardError
from reelguard.evidence import Evidence
from reelguard.policy import Policy
from reelguard.settings import Settings
from reelguard_worker.reporter import Reporter
from reelguard_worker.runner.scan_process import ScanProcess

# For each process. Results wait for their turn, behind a file that takes longer.
AHEAD = 8


def examine_files(
    paths: Sequence[Path], policy: Policy, settings: Settings, reporter: Reporter
) -> Generator[Evidence | ReelguardError, None, None]:
    """In the order given. Raises InvalidError if the models can't be loaded."""
    shown: dict[int, Callable[[float], None]] = {}
    idle: SimpleQueue[ScanProcess] = SimpleQueue()
    stopped = False

    def run(number: int) -> Evidence | ReelguardError:
        def keep_alive(done: float) -> None:
            if stopped:
                raise CancelledError
            if show := shown.get(number):
                show(done)

        examiner = idle.get()
        try:
            return examiner.examine(paths[number], keep_alive)
        finally:
            idle.put(examiner)

    with ExitStack() as stack:
        for _ in paths[: settings.workers + 1]:
            idle.put(stack.enter_context(closing(ScanProcess(policy, settings))))
        pool = ThreadPoolExecutor(settings.workers + 1, "file")
        try:
            started = (pool.submit(run, number) for number in range(len(paths)))
            ahead = deque(islice(started, AHEAD * settings.workers))
            for number, path in enumerate(paths):
                doing = f"{number + 1}/{len(paths)} {path.name[:40]}"
                with reporter.following(doing) as shown[number]:
                    result = ahead.popleft().result()
                del shown[number]
                ahead.extend(islice(started, 1))
                yield result
        finally:
            stopped = True
            pool.shutdown(cancel_futures=True)
