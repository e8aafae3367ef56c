"""The records and storage that every process of one service shares."""

from dataclasses import dataclass
from typing import Self

from reelguard.db.database import Database
from reelguard.settings import Settings
from reelguard.storage.store import Store, open_store


@dataclass(frozen=True)
class Installation:
    settings: Settings
    database: Database
    store: Store

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(settings, Database(settings), open_store(settings))
