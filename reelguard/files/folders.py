"""Lists a folder's files, and writes a file atomically."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def walk(folder: Path, seen: set[Path] | None = None) -> Iterator[Path]:
    """Yields every file under a folder, sorted. Follows links, and enters each folder once."""
    seen = set() if seen is None else seen
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    if not os.access(folder, os.R_OK | os.X_OK):
        # Reading it as a file then says why it can't be read.
        yield folder
        return
    for path in sorted(folder.iterdir()):
        yield from walk(path, seen) if path.is_dir() else [path]


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which replaces `path` if the block succeeds."""
    unfinished = path.with_name(f"{path.name}.{secrets.token_hex(4)}.unfinished")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
