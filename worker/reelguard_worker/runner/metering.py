"""Tells the process that holds a file's `BudgetMeter` how far the file has been read."""

import ctypes
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from threading import Event, Thread
from typing import BinaryIO

import psutil

from reelguard.process.budget import Progress
from reelguard.settings import Settings
from reelguard_worker.media.sources.ranges import size_of
from reelguard_worker.media.video import Video, open_video

REPORT_SECONDS = 0.1


@contextmanager
def metered_video(
    file: BinaryIO,
    settings: Settings,
    connection: Connection,
    on_progress: Callable[[float], None] = lambda done: None,
) -> Iterator[Video]:
    """If the other process ends meanwhile, so does this one."""
    size, over = size_of(file), Event()
    video: Video | None = None
    steps, done = 0, 0.0

    def keep_alive(share: float) -> None:
        nonlocal steps, done
        steps, done = steps + 1, share
        on_progress(share)

    def report() -> None:
        with suppress(ConnectionError):
            # The other end is silent meanwhile, so anything to read is its closing.
            while not connection.poll():
                if over.wait(REPORT_SECONDS):
                    return
                source = video.source if video else None
                seconds, share = (source.seconds_read, source.main.progress) if source else (0, 0)
                connection.send(Progress(steps, done, seconds, share * size))
        os._exit(1)

    thread = Thread(target=report, name="metering", daemon=True)
    thread.start()
    try:
        with open_video(file, settings, keep_alive) as video:
            yield video
    finally:
        over.set()
        thread.join()


# Below this it isn't worth the time, and the next file reuses the memory.
MAX_LEFT_BYTES = 512 * 2**20


class Heap:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._trimmed_size = self._process.memory_info().rss

    def trim(self) -> None:
        if self._process.memory_info().rss - self._trimmed_size > MAX_LEFT_BYTES:
            gc.collect()
            # glibc keeps what decoder threads have freed. Other C libraries have no such call.
            if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
                malloc_trim(0)
            self._trimmed_size = self._process.memory_info().rss
