"""The interface that a folder and a bucket both implement."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import IO, BinaryIO, Protocol

from reelguard.settings import Settings


class Sink(Protocol):
    """A new object, which exists only once it is committed."""

    def write(self, data: bytes) -> None: ...

    def commit(self) -> None: ...

    def close(self) -> None:
        """Discards it, unless it was committed."""


class Store(Protocol):
    def require_room(self, size: int) -> None: ...

    def create(self, key: str) -> Sink: ...

    def open(self, key: str, keep_alive: Callable[[], None]) -> AbstractContextManager[BinaryIO]:
        """Raises FileNotFoundError. `keep_alive` is called during a long wait."""

    def delete(self, key: str) -> None:
        """Deletes the object, and whatever can be found of unfinished writes to it."""

    def keys(self, prefix: str, before: float) -> Iterator[str]:
        """The keys of the objects that were written before this time."""

    def discard_unfinished(self, before: float) -> None: ...

    def ping(self) -> None: ...


def copy_in(store: Store, key: str, source: IO[bytes]) -> None:
    with closing(store.create(key)) as sink:
        for block in iter(partial(source.read, 2**20), b""):
            sink.write(block)
        sink.commit()


def open_store(settings: Settings) -> Store:
    if str(settings.storage_url).startswith("s3://"):
        from reelguard.storage.bucket import Bucket

        return Bucket(str(settings.storage_url))
    from reelguard.storage.folder import Folder

    return Folder(settings)
