"""What `reelguard submit` is to send: a folder's files, or the rows of a CSV."""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from reelguard.client.jobs import is_url
from reelguard.errors import InvalidError
from reelguard.folders import walk
from reelguard.spreadsheets import Row, find_columns, read_rows
from reelguard.urls import shown

# The first of these that a header has, for each column.
_HEADINGS = {
    "url": (r"urls?", r".*[ _-](url|link)s?|links?", r"(.*[ _-])?(path|file)s?"),
    "external_id": (r"external[ _-]?id", r"id", r"(video|media|asset)[ _-]?id"),
    "policy": (r"policy", r"(.*[ _-])?policy([ _-]?name)?"),
    "collection": (r"collection([ _-]?(id|name))?",),
}
# What changes when the same link is signed again, by S3, Google, Azure, CloudFront and the like.
_SIGNATURE = re.compile(
    r"(?i)x-(amz|goog)-.*|sig(nature)?|token|hmac|exp(ires)?|policy|key-pair-id|awsaccesskeyid|"
    r"s[epstv]|sk[eostv]|sk[ot]id"
)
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


def list_items(
    source: Path, policy: str, collection: str | None, out: Path, say: Callable[[str], None]
) -> list[Item]:
    blank = Item("", None, policy, collection)
    if source.resolve() == out.resolve():
        raise InvalidError("cannot_write", f"{out} is the list itself. Choose another --out.")
    found = _from_folder(source, blank, out) if source.is_dir() else _from_csv(source, blank, say)
    items = list({x.key: x for x in (replace(x, key=_key_of(x)) for x in found)}.values())
    if all(item.skipped for item in items):
        raise InvalidError("no_videos", f"No videos were found in {source}.")
    return items


def _from_folder(folder: Path, blank: Item, out: Path) -> Iterator[Item]:
    for path in walk(folder):
        if not str(path.resolve()).startswith(str(out.resolve())):
            name = str(path.relative_to(folder)).encode(errors="replace").decode()
            skipped = bool(_BYSTANDERS.search(path.name))
            yield replace(blank, source=str(path), external_id=name[-512:], skipped=skipped)


def _from_csv(source: Path, blank: Item, say: Callable[[str], None]) -> Iterator[Item]:
    piped = str(source) == "-"
    name = "The input" if piped else str(source)
    rows = read_rows(sys.stdin.buffer.read() if piped else source.read_bytes(), name, _columns)
    at = next((n for n, (_, row) in enumerate(rows[:20]) if _columns(row)), -1)
    header = rows[at][1] if at >= 0 else list(_HEADINGS)
    columns = _columns(header)
    if unused := [cell for n, cell in enumerate(header) if cell and n not in columns.values()]:
        say(f"These columns are not used: {', '.join(unused)}.")
    for number, (line, row) in enumerate(rows):
        linked = any(map(is_url, row))
        if row == header or (not linked and (number < at or row[0].startswith("#"))):
            continue
        try:
            # With no header, a link that has a comma in it looks like a link and an id.
            if any(row[len(header) :]) or (
                at < 0 and linked and re.search("[/=]", "".join(row[1:2]))
            ):
                raise ValueError("its cells are unclear. Add a header, and quote any with a comma")
            cells = {key: row[n] for key, n in columns.items() if n < len(row) and row[n]}
            yield Item(
                _located(cells.get("url", ""), source.parent),
                cells.get("external_id"),
                cells.get("policy", blank.policy),
                cells.get("collection", blank.collection),
            )
        except (ValueError, OSError) as error:
            raise InvalidError("invalid_data", f"{name}, line {line}: {error}.") from None


def _located(text: str, folder: Path) -> str:
    if is_url(text):
        urlsplit(text)
        return text
    path = folder / os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111
    if not text or not path.is_file():
        raise ValueError(f"{text.split('?')[0]!r} is not a URL or a file")
    return str(path)


def _columns(row: Row) -> dict[str, int]:
    """Where each column is, if this row is the header."""
    found: dict[str, int] = {}
    for key, patterns in _HEADINGS.items():
        for pattern in reversed(patterns):
            found |= find_columns(row, {key: pattern})
    return found if "url" in found and not any(map(is_url, row)) else {}


def _key_of(item: Item) -> str:
    identity: object = item.source
    if is_url(item.source):
        query = parse_qsl(urlsplit(item.source).query, keep_blank_values=True)
        # With no name of its own, a token may be all that tells one video from another.
        signed = item.external_id is not None and "." in urlsplit(item.source).path
        identity = item.shown, [x for x in query if not (signed and _SIGNATURE.fullmatch(x[0]))]
    elif Path(item.source).exists():
        stat = Path(item.source).stat()
        identity = Path(item.source).resolve(), stat.st_size, stat.st_mtime_ns
    text = ascii([identity, item.external_id, item.policy, item.collection])
    return hashlib.sha256(text.encode()).hexdigest()[:32]
