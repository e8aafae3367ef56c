"""Labelled videos, from a folder for each class or from a CSV."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reelguard.errors import InvalidError
from reelguard.files.folders import walk
from reelguard.files.spreadsheets import find_columns, one_each, read_rows
from reelguard.models.schemas import SAFE

_HEADINGS = {
    "path": (r"((video|clip|file)_?)?(path|file|file_?name)s?|(video|clip)s?",),
    "label": (r"label", r"(labels?|class|category)(_?name)?"),
    "group": (r"group", r"groups?(_?(id|name))?"),
    "fold": (r"fold", r"fold_?(id|number)"),
}
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str
    group: str = ""
    fold: str = ""
    found: frozenset[str] = frozenset()
    """The labels of the findings that a reviewer decided on."""


def list_videos(data: Path) -> list[Entry]:
    entries = list(dict.fromkeys(_from_folders(data) if data.is_dir() else _from_csv(data)))
    if not entries:
        raise _invalid(f"{data} lists no videos. Give a folder for each class, or a CSV.")
    return entries


def classes_of(labels: set[str]) -> tuple[str, ...]:
    if SAFE not in labels or len(labels) < 2:
        found = ", ".join(sorted(labels)) or "none"
        raise _invalid(f"The readable videos need the class {SAFE!r} and another. Found: {found}.")
    return (SAFE, *sorted(labels - {SAFE}))


def _label(text: str) -> str:
    return "_".join(text.lower().split())


def _from_folders(data: Path) -> Iterator[Entry]:
    for folder in sorted(path for path in data.iterdir() if path.is_dir()):
        for path in walk(folder):
            hidden = any(part.startswith((".", "__")) for part in path.relative_to(data).parts)
            if not hidden and path.name.lower() not in _SYSTEM_FILES:
                yield Entry(path, _label(folder.name))


def _from_csv(data: Path) -> Iterator[Entry]:
    rows = read_rows(data.read_bytes(), str(data), _columns)
    at = next((n for n, (_, row) in enumerate(rows) if _columns(row)), None)
    # A first row that names no file is a header too, of words that aren't known.
    unclear = any(any(row[3:]) for _, row in rows) or any("." not in r[0] for _, r in rows[:1])
    if at is None and unclear:
        raise _invalid(f"{data} needs a header that names its path and label columns.")
    line, header = (0, ["path", "label", "group"]) if at is None else rows[at]
    columns = one_each(_columns(header), header, f"{data}, line {line}")
    for line, row in rows[0 if at is None else at + 1 :]:
        cells = {name: row[n] if n < len(row) else "" for name, n in columns.items()}
        if _columns(row) or (row[0].startswith("#") and not cells["label"]):
            continue
        if not cells["path"] or not cells["label"]:
            raise _invalid(f"{data}, line {line}: a row needs a path and a label, not {row}.")
        path = data.parent / os.path.expanduser(cells["path"].replace("\\", "/"))  # noqa: PTH111
        label, group, fold = (_label(cells.get(name, "")) for name in ("label", "group", "fold"))
        yield Entry(path, label, group, fold)


def _columns(row: list[str]) -> dict[str, list[int]]:
    """Where each column is, if this row is the header."""
    found = find_columns(row, _HEADINGS)
    return found if {"path", "label"} <= found.keys() else {}


def _invalid(message: str) -> InvalidError:
    return InvalidError("invalid_data", message)
