"""A folder as a store. It doesn't use obstore, which would not sync a file before the 202."""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from reelguard.errors import DiskFullError, UnavailableError
from reelguard.settings import Settings

UNFINISHED = ".reelguard-unfinished"
DEFAULT_RESERVE = 256 * 2**20


@contextmanager
def translate_disk_full() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError from error
        raise


class Folder:
    def __init__(self, settings: Settings) -> None:
        url, self._reserve = settings.storage_url, settings.reserved_disk_bytes
        self._root = Path(unquote(url.removeprefix("file://"))) if url else settings.data_dir
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._root / "uploads").mkdir(mode=0o700, exist_ok=True)

    def require_room(self, size: int) -> None:
        """Uploads leave a reserve, so that jobs already accepted can still write their reports."""
        disk = shutil.disk_usage(self._root)
        reserve = min(DEFAULT_RESERVE, disk.total // 10) if self._reserve is None else self._reserve
        if disk.free - size < reserve:
            raise DiskFullError

    def create(self, key: str) -> "_NewFile":
        return _NewFile(self._root / key)

    def open(self, key: str, keep_alive: Callable[[], None]) -> BinaryIO:
        return (self._root / key).open("rb")

    def delete(self, key: str) -> None:
        path = self._root / key
        folder, stem = _unfinished_place(path)
        # Unfinished files go first, or a writer could finish one in between.
        for file in (*folder.glob(f"{stem}.*"), path):
            file.unlink(missing_ok=True)

    def keys(self, prefix: str, before: float) -> Iterator[str]:
        for path in (self._root / prefix).glob("*/*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime <= before:
                    yield str(path.relative_to(self._root))

    def discard_unfinished(self, before: float) -> None:
        for prefix in ("uploads", "exhibits", "models"):
            for key in [key for key in self.keys(prefix, before) if key.endswith(UNFINISHED)]:
                self.delete(key)

    def ping(self) -> None:
        if not os.access(self._root / "uploads", os.W_OK):
            raise UnavailableError("storage")


def _unfinished_place(path: Path) -> tuple[Path, str]:
    """Where a file is written until it is whole: a small folder, quick to list, and a stem."""
    stem = hashlib.sha256(f"{path.parent.name}/{path.name}".encode()).hexdigest()[:32]
    return path.parent.with_name(".unfinished"), stem


class _NewFile:
    def __init__(self, path: Path) -> None:
        folder, stem = _unfinished_place(path)
        # A worker that has lost its lease may still be fetching the same job.
        self._path, self._unfinished = path, folder / f"{stem}.{secrets.token_hex(8)}{UNFINISHED}"
        with translate_disk_full():
            path.parent.parent.mkdir(mode=0o700, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            folder.mkdir(exist_ok=True)
            self._file = self._unfinished.open("xb")

    def write(self, data: bytes) -> None:
        with translate_disk_full():
            self._file.write(data)

    def commit(self) -> None:
        with translate_disk_full():
            self._file.flush()
            os.fsync(self._file.fileno())
        try:
            self._unfinished.rename(self._path)
        except FileNotFoundError:
            raise UnavailableError("storage", "A file was deleted as it was written.") from None
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
        self._unfinished.unlink(missing_ok=True)
