"""An S3-compatible bucket as a store. obstore takes its address and keys from AWS_* variables."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from queue import Full, Queue
from tempfile import TemporaryFile
from typing import BinaryIO

import obstore
import structlog
from obstore.exceptions import BaseError
from obstore.store import S3Store

from reelguard.errors import UnavailableError
from reelguard.storage.folder import translate_disk_full

# S3 allows 10,000 parts.
PART_BYTES = 8 * 2**20
RANGE_BYTES = 16 * 2**20
MARKER = "reelguard-ready"


@contextmanager
def _translate_errors(*expected: type[Exception]) -> Iterator[None]:
    try:
        yield
    except expected:
        raise
    except (BaseError, OSError) as error:
        structlog.get_logger().error("storage failed", cause=str(error).splitlines()[0])
        raise UnavailableError("storage") from error


class Bucket:
    def __init__(self, url: str) -> None:
        # By default obstore retries for three minutes, while a caller waits.
        limit = timedelta(seconds=15)
        self._store = S3Store.from_url(
            url,
            retry_config={"max_retries": 3, "retry_timeout": limit},
            # Not every store has bulk deletion, and objects are deleted one at a time anyway.
            disable_bulk_delete=True,
        )

    def require_room(self, size: int) -> None:
        """A bucket doesn't fill."""

    def create(self, key: str) -> "_NewObject":
        return _NewObject(self._store, key)

    @contextmanager
    def open(self, key: str, keep_alive: Callable[[], None]) -> Iterator[BinaryIO]:
        """Gives a local copy, since a demuxer seeks too much to read over a network."""
        with self._translate_missing():
            size = obstore.head(self._store, key)["size"]
        with TemporaryFile(buffering=0) as file:
            for start in range(0, size, RANGE_BYTES):
                with self._translate_missing():
                    part = obstore.get_range(self._store, key, start=start, length=RANGE_BYTES)
                with translate_disk_full():
                    rest = memoryview(part)
                    while rest:
                        rest = rest[file.write(rest) :]
                keep_alive()
            file.seek(0)
            yield file

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._translate_missing():
            obstore.delete(self._store, key)

    def keys(self, prefix: str, before: float) -> Iterator[str]:
        with _translate_errors():
            for page in obstore.list(self._store, prefix, chunk_size=1000):
                yield from (x["path"] for x in page if x["last_modified"].timestamp() <= before)

    def discard_unfinished(self, before: float) -> None:
        """Only the bucket's lifecycle rule can see the parts that a killed process left."""

    def ping(self) -> None:
        """A missing object and a missing bucket are both a 404, so look for a marker object."""
        with _translate_errors():
            try:
                obstore.head(self._store, MARKER)
            except FileNotFoundError:
                obstore.put(self._store, MARKER, b"")

    @contextmanager
    def _translate_missing(self) -> Iterator[None]:
        """Raises FileNotFoundError only if the bucket itself is there."""
        try:
            with _translate_errors(FileNotFoundError):
                yield
        except FileNotFoundError:
            self.ping()
            raise


class _NewObject:
    """obstore's writer can't abort. Its `put` does, when the iterator that it pulls from raises."""

    def __init__(self, store: S3Store, key: str) -> None:
        self._blocks: Queue[bytes | None] = Queue(maxsize=1)
        self._abandoned = False
        executor = ThreadPoolExecutor(1, "upload")
        self._sending = executor.submit(
            obstore.put, store, key, self._dequeue(), chunk_size=PART_BYTES, max_concurrency=1
        )
        executor.shutdown(wait=False)

    def write(self, data: bytes) -> None:
        if not self._enqueue(data):
            with _translate_errors():
                self._sending.result()

    def commit(self) -> None:
        self._enqueue(None)
        with _translate_errors():
            self._sending.result()

    def close(self) -> None:
        self._abandoned = True
        self._enqueue(None)

    def _enqueue(self, block: bytes | None) -> bool:
        while not self._sending.done():
            with suppress(Full):
                self._blocks.put(block, timeout=0.1)
                return True
        return False

    def _dequeue(self) -> Iterator[bytes]:
        yield from iter(self._blocks.get, None)
        if self._abandoned:
            # This makes `put` wait for the part in flight, which would else land after the abort.
            yield b""
            raise InterruptedError
