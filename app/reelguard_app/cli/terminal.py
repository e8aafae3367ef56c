"""Progress and messages, on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

Item = TypeVar("Item")
# Where there is no bar, a long step writes a line this often.
LINE_SECONDS = 20


def printable(text: str) -> str:
    """Escape control characters, so that a file's name can't move the cursor or fake a line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def show_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    table = Table(*map(printable, headings), title=title, title_justify="left", box=None)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False).print(table, "")


class Terminal:
    def __init__(self) -> None:
        self._console = Console(stderr=True, soft_wrap=True)

    def _bar(self) -> Progress:
        return Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=not sys.stderr.isatty(),
        )

    def track(self, items: Iterable[Item], doing: str, total: int) -> Iterator[Item]:
        with self._bar() as bar:
            task, written = bar.add_task(doing, total=total), bar.get_time()
            for done, item in enumerate(items, 1):
                yield item
                bar.advance(task)
                if bar.disable and bar.get_time() - written > LINE_SECONDS:
                    self.say(f"{doing}: {done} of {total}")
                    written = bar.get_time()

    @contextmanager
    def following(self, doing: str) -> Iterator[Callable[[float], None]]:
        """Show a progress bar. Yields a function that takes the fraction that is done."""
        if not sys.stderr.isatty():
            yield lambda done: None
            return
        with self._bar() as bar:
            task = bar.add_task(printable(doing), total=1)
            yield lambda done: bar.update(task, completed=done)

    def say(self, message: str) -> None:
        self._console.print(printable(message), style="dim", markup=False, highlight=False)
