"""What every step of training works with."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from reelguard.settings import Settings
from worker.training.cache import Cache

Item = TypeVar("Item")


class Reporter(Protocol):
    def track(self, items: Iterable[Item], doing: str, total: int) -> Iterable[Item]: ...

    def say(self, message: str) -> None: ...


@dataclass(frozen=True)
class Workshop:
    settings: Settings
    cache: Cache
    device: str
    reporter: Reporter
