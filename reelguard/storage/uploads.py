"""A video on its way into storage: written once, and measured and hashed as it goes."""

import hashlib
from dataclasses import dataclass

from reelguard.errors import InvalidError
from reelguard.settings import Settings
from reelguard.storage.store import Store


def upload_key(tenant: str, job_id: str) -> str:
    return f"uploads/{tenant}/{job_id}"


def exhibits_key(tenant: str, job_id: str) -> str:
    return f"exhibits/{tenant}/{job_id}"


@dataclass(frozen=True)
class StoredUpload:
    sha256: str
    size: int


class Upload:
    def __init__(self, store: Store, key: str | None, settings: Settings) -> None:
        """With no key, the video is measured and hashed but not stored."""
        self._store, self._settings = store, settings
        self._sink = store.create(key) if key else None
        self._digest = hashlib.sha256()
        self._size = 0

    def write(self, data: bytes) -> None:
        self._size += len(data)
        self._settings.require_size(self._size)
        self._digest.update(data)
        if self._sink:
            self._store.require_room(len(data))
            self._sink.write(data)

    def finish(self) -> StoredUpload:
        if not self._size:
            raise InvalidError("empty_file", "The file is empty.")
        if self._sink:
            self._sink.commit()
        return StoredUpload(self._digest.hexdigest(), self._size)

    def close(self) -> None:
        if self._sink:
            self._sink.close()
