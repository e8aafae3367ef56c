"""Uploads in a folder: written once, and safely on disk before their job is accepted."""

import errno
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from reelguard.errors import DiskFullError
from reelguard.settings import Settings

UNFINISHED = ".unfinished"
USUAL_RESERVE = 256 * 2**20


@dataclass(frozen=True)
class Stored:
    tenant: str
    job_id: str
    finished: bool
    modified: float


@dataclass(frozen=True)
class Receipt:
    job_id: str
    sha256: str
    size: int


class Storage:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = settings.data_dir / "uploads"
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def require_room(self, size: int) -> None:
        """Uploads leave a reserve, so that jobs already accepted can still write their reports."""
        disk, chosen = shutil.disk_usage(self._root), self._settings.reserved_disk_bytes
        reserve = min(USUAL_RESERVE, disk.total // 10) if chosen is None else chosen
        if disk.free - size < reserve:
            raise DiskFullError

    @contextmanager
    def receive(self, tenant: str, job_id: str) -> Iterator["Upload"]:
        """Nothing is left behind unless the block ends without an error."""
        path = self._path(tenant, job_id)
        unfinished = path.with_suffix(UNFINISHED)
        try:
            path.parent.mkdir(exist_ok=True)
            with unfinished.open("xb") as file:
                yield Upload(file, path, self, self._settings)
        except BaseException as error:
            self.delete(tenant, job_id)
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFullError from error
            raise

    def open(self, tenant: str, job_id: str) -> BinaryIO:
        return self._path(tenant, job_id).open("rb")

    def delete(self, tenant: str, job_id: str) -> None:
        for suffix in ("", UNFINISHED):
            self._path(tenant, job_id).with_suffix(suffix).unlink(missing_ok=True)

    def contents(self) -> Iterator[Stored]:
        for path in self._root.glob("*/*"):
            if re.fullmatch("[0-9a-f]{32}", path.name.removesuffix(UNFINISHED)):
                with suppress(FileNotFoundError):
                    yield Stored(path.parent.name, path.stem, not path.suffix, path.stat().st_mtime)

    def _path(self, tenant: str, job_id: str) -> Path:
        return self._root / tenant / job_id


class Upload:
    def __init__(self, file: BinaryIO, path: Path, storage: Storage, settings: Settings) -> None:
        self._file, self._path, self._storage, self._settings = file, path, storage, settings
        self._digest = hashlib.sha256()
        self._size = 0

    def write(self, data: bytes) -> None:
        self._size += len(data)
        self._settings.require_size(self._size)
        self._storage.require_room(len(data))
        self._digest.update(data)
        self._file.write(data)

    def finish(self) -> Receipt:
        self._file.flush()
        os.fsync(self._file.fileno())
        self._path.with_suffix(UNFINISHED).rename(self._path)
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return Receipt(self._path.name, self._digest.hexdigest(), self._size)
