"""The interface through which long work shows its progress."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Reporter(Protocol):
    def track(self, items: Iterable[Item], doing: str, total: int) -> Iterable[Item]: ...

    def following(self, doing: str) -> AbstractContextManager[Callable[[float], None]]: ...

    def say(self, message: str) -> None: ...
