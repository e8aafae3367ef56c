"""What `reelguard submit` is to send: a folder's files, or the rows of a CSV."""

import hashlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reelguard.client.jobs import is_url
from reelguard.errors import InvalidError
from reelguard.folders import walk
from reelguard.spreadsheets import Row, find_columns, read_rows
from reelguard.urls import shown

_HEADINGS = {
    "url": r"((video|source|media)[ _-]?)?(url|link|path|file)s?",
    "external_id": r"(external[ _-]?)?id",
    "policy": r"policy([ _-]?name)?",
    "collection": r"collection",
}
# These lie beside videos. Any other file is sent, since only its bytes can say what it is.
_BYSTANDERS = re.compile(
    r"(?i)^\.|^(thumbs\.db|desktop\.ini)$|"
    r"\.(txt|md|srt|vtt|ass|csv|json|xml|html?|pdf|docx?|pptx?|xlsx?|od[tps]|nfo|log)$"
)


@dataclass(frozen=True)
class Item:
    source: str
    external_id: str | None
    policy: str
    collection: str | None
    skipped: bool = False
    key: str = ""
    """The same from run to run, while it is the same video."""

    @property
    def shown(self) -> str:
        return shown(self.source) if is_url(self.source) else self.source


def list_items(source: Path, policy: str, collection: str | None, out: Path) -> list[Item]:
    blank = Item("", None, policy, collection)
    if source.resolve() == out.resolve():
        raise InvalidError("cannot_write", f"{out} is the list itself. Choose another --out.")
    found = _from_folder(source, blank, out) if source.is_dir() else _from_csv(source, blank)
    items = list(_with_keys(list(dict.fromkeys(found))))
    if all(item.skipped for item in items):
        raise InvalidError("no_videos", f"No videos were found in {source}.")
    return items


def _from_folder(folder: Path, blank: Item, out: Path) -> Iterator[Item]:
    for path in walk(folder):
        if not str(path.resolve()).startswith(str(out.resolve())):
            name = str(path.relative_to(folder)).encode(errors="replace").decode()
            skipped = bool(_BYSTANDERS.search(path.name))
            yield replace(blank, source=str(path), external_id=name[-512:], skipped=skipped)


def _from_csv(source: Path, blank: Item) -> Iterator[Item]:
    piped = str(source) == "-"
    name = "The input" if piped else str(source)
    rows = read_rows(sys.stdin.buffer.read() if piped else source.read_bytes(), name, _columns)
    at = next((n for n, (_, row) in enumerate(rows) if _columns(row)), None)
    columns = {key: n for n, key in enumerate(_HEADINGS)} if at is None else _columns(rows[at][1])
    width = len(_HEADINGS) if at is None else len(rows[at][1])
    for line, row in rows[0 if at is None else at + 1 :]:
        cells = {key: row[n] for key, n in columns.items() if n < len(row) and row[n]}
        if _columns(row) or row[0].startswith("#"):
            continue
        if any(row[width:]):
            raise InvalidError(
                "invalid_data", f"{name}, line {line}: too many cells. Quote any with a comma."
            )
        url = cells.pop("url", "")
        if not is_url(url):
            path = source.parent / Path(url.replace("\\", "/")).expanduser()
            if not url or not path.is_file():
                raise InvalidError(
                    "invalid_data",
                    f"{name}, line {line}: {url.split('?')[0]!r} is not a URL or a file.",
                )
            url = str(path)
        yield Item(
            url,
            cells.get("external_id"),
            cells.get("policy", blank.policy),
            cells.get("collection", blank.collection),
        )


def _columns(row: Row) -> dict[str, int]:
    found = find_columns(row, _HEADINGS)
    return found if "url" in found else {}


def _with_keys(items: list[Item]) -> Iterator[Item]:
    alike = defaultdict(list)
    for item in items:
        alike[item.external_id, item.shown, item.policy].append(item)
    for item in items:
        identity: object = item.source
        if not is_url(item.source) and Path(item.source).exists():
            stat = Path(item.source).stat()
            identity = Path(item.source).resolve(), stat.st_size, stat.st_mtime_ns
        elif item.external_id and len(alike[item.external_id, item.shown, item.policy]) == 1:
            # A list that is made again has new signatures on the same links.
            identity = item.shown
        text = ascii([identity, item.external_id, item.policy, item.collection])
        yield replace(item, key=hashlib.sha256(text.encode()).hexdigest()[:32])
