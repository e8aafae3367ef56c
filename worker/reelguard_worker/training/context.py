"""What every step of training works with."""

from dataclasses import dataclass

from reelguard.settings import Settings
from reelguard_worker.reporter import Reporter
from reelguard_worker.training.cache import Cache


@dataclass(frozen=True)
class TrainingContext:
    settings: Settings
    cache: Cache
    device: str
    reporter: Reporter
