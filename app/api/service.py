"""What the routes work with."""

from collections.abc import Callable
from dataclasses import dataclass

from reelguard.catalogue import Catalogue
from reelguard.ledger.database import Database
from reelguard.settings import Settings
from reelguard.storage import Storage


@dataclass(frozen=True)
class Service:
    settings: Settings
    catalogue: Catalogue
    database: Database
    storage: Storage
    wake_workers: Callable[[], None]
    workers_ready: Callable[[], bool]
    stopping: Callable[[], bool]
