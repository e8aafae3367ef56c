"""The files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path


def walk(folder: Path, seen: set[Path] | None = None) -> Iterator[Path]:
    """In order, at any depth, and through links, each folder once."""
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
