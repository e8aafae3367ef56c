"""What every step of training works with."""

from dataclasses import dataclass

from reelguard.settings import Settings
from worker.reporter import Reporter
from worker.training.cache import Cache


@dataclass(frozen=True)
class Workshop:
    settings: Settings
    cache: Cache
    device: str
    reporter: Reporter
