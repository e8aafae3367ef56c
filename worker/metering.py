"""Tells the process that holds a file's `Meter` how far the file has been read."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from threading import Event, Thread
from typing import BinaryIO

from reelguard.budget import Progress
from reelguard.settings import Settings
from worker.media.video import Video
from worker.media.window import size_of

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

    def pulse(share: float) -> None:
        nonlocal steps, done
        steps, done = steps + 1, share
        on_progress(share)

    def report() -> None:
        with suppress(ConnectionError):
            # The other end is silent meanwhile, so anything to read is its closing.
            while not connection.poll():
                if over.wait(REPORT_SECONDS):
                    return
                seconds, share = video.read_so_far if video else (0, 0)
                connection.send(Progress(steps, done, seconds, share * size))
        os._exit(1)

    thread = Thread(target=report, name="metering", daemon=True)
    thread.start()
    try:
        with Video(file, settings, pulse) as video:
            yield video
    finally:
        over.set()
        thread.join()
