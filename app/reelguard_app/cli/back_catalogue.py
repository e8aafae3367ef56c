"""Lists the videos that `reelguard submit` sends: a folder's files, or the rows of a CSV."""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from reelguard.client.jobs import is_url
from reelguard.errors import InvalidError
from reelguard.files.folders import walk
from reelguard.files.spreadsheets import Row, find_columns, heading, one_each, read_rows
from reelguard.outbound.urls import redact_url

_HEADINGS = {
    "video": (
        r".*(url|link|path|file_?name)s?|(.*_)?(uri|file|src)s?|(video|clip|media)(file)?s?",
    ),
    "external_id": (r"external_?id", r"id", r"(video|media|asset)_?id"),
    "policy": (r"policy", r"(.*_)?policy(_?name)?"),
    "collection": (r"collection", r"collection_?(id|name)"),
}
_NOT_A_VIDEO = re.compile(r"thumb|poster|cover|preview|image|picture|caption|subtitle|transcript")
# The header, and a sample of what each column holds, are looked for in this many rows.
MAX_SAMPLED_ROWS = 20
# What changes when the same link is signed again, by S3, Google, Azure, CloudFront and the like.
_SIGNATURE = re.compile(
    r"(?i)x-(amz|goog)-.*|sig(nature)?|token|hmac|exp(ires)?|policy|key-pair-id|awsaccesskeyid|"
    r"s[epstv]|sk[eostv]|sk[ot]id"
)
# Files often kept beside videos. Any other file is sent, since only its bytes say what it is.
_SIDECAR_FILES = re.compile(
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
    """Identifies the video from one run to the next."""
    policy_from: str = "--policy"

    @property
    def shown(self) -> str:
        return redact_url(self.source) if is_url(self.source) else self.source


def list_items(
    source: Path,
    policy: str,
    collection: str | None,
    out: Path,
    say: Callable[[str], None],
    video_column: str | None = None,
) -> list[Item]:
    defaults = Item("", None, policy, collection)
    if source.resolve() == out.resolve():
        raise InvalidError("cannot_write", f"{out} is the list itself. Choose another --out.")
    if source.is_dir():
        found = _from_folder(source, defaults, out)
    else:
        found = _from_csv(source, defaults, video_column, say)
    items = list({x.key: x for x in (replace(x, key=_key_of(x)) for x in found)}.values())
    if all(item.skipped for item in items):
        raise InvalidError("no_videos", f"No videos were found in {source}.")
    return items


def _from_folder(folder: Path, defaults: Item, out: Path) -> Iterator[Item]:
    for path in walk(folder):
        if not str(path.resolve()).startswith(str(out.resolve())):
            name = str(path.relative_to(folder)).encode(errors="replace").decode()
            skipped = bool(_SIDECAR_FILES.search(path.name))
            yield replace(defaults, source=str(path), external_id=name[-512:], skipped=skipped)


def _from_csv(
    source: Path, defaults: Item, video_column: str | None, say: Callable[[str], None]
) -> Iterator[Item]:
    piped, folder = str(source) == "-", source.parent
    name = "The input" if piped else str(source)
    columns_of = partial(_columns, video_column=video_column)
    rows = read_rows(sys.stdin.buffer.read() if piped else source.read_bytes(), name, columns_of)
    # A title may look like a header too, so it is the widest row above the videos.
    top = rows[:MAX_SAMPLED_ROWS]
    above = takewhile(lambda r: not any(_is_source(c, folder) for c in r[1]), top)
    headers = [(sum(map(bool, row)), n) for n, (_, row) in enumerate(above) if columns_of(row)]
    at = max(headers, default=(0, -1))[1]
    if at >= 0:
        header, where = rows[at][1], f"{name}, line {rows[at][0]}"
        found = columns_of(header)
        if not video_column:
            _require_clear_video(header, found, [row for _, row in rows[at + 1 :]], folder, where)
        columns = one_each(found, header, where)
    elif video_column:
        raise InvalidError("invalid_data", f"{name} has no header with {video_column!r} in it.")
    else:
        header, columns = list(_HEADINGS), {key: n for n, key in enumerate(_HEADINGS)}
    if unused := [cell for n, cell in enumerate(header) if cell and n not in columns.values()]:
        say(f"These columns are not used: {', '.join(unused)}.")
    for number, (line, row) in enumerate(rows):
        linked = any(map(is_url, row))
        if (at >= 0 and row == header) or (not linked and (number < at or row[0].startswith("#"))):
            continue
        try:
            # With no header, a link that has a comma in it looks like a link and an id.
            split_link = linked and re.search("[/=]", "".join(row[1:2]))
            sources = (_is_source(cell, folder) for cell in row[1:] if cell != row[0])
            if any(row[len(header) :]) or (at < 0 and (split_link or any(sources))):
                raise ValueError("its cells are unclear. Add a header, and quote any with a comma")
            cells = {key: row[n] for key, n in columns.items() if n < len(row) and row[n]}
            if not _is_source(video := cells.get("video", ""), folder):
                message = f"{video.split('?')[0]!r} is not a URL or a file"
                advice = ". If this is a header, give --video-column"
                raise ValueError(message + advice if at < 0 and not number else message)
            yield Item(
                _located(video, folder),
                cells.get("external_id"),
                cells.get("policy", defaults.policy),
                cells.get("collection", defaults.collection),
                policy_from=f"{name}, line {line}" if "policy" in cells else defaults.policy_from,
            )
        except ValueError as error:
            raise InvalidError("invalid_data", f"{name}, line {line}: {error}.") from None


def _located(text: str, folder: Path) -> str:
    if is_url(text):
        urlsplit(text)  # Raises ValueError if the URL is malformed.
        return text
    return str(folder / os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111


def _is_source(text: str, folder: Path) -> bool:
    # Unlike Path's, this isfile takes a long description for a name without raising.
    return is_url(text) or os.path.isfile(_located(text, folder))  # noqa: PTH113


def _columns(row: Row, video_column: str | None) -> dict[str, list[int]]:
    """Where each column may be, if this row is the header."""
    chosen = {"video": (re.escape(heading(video_column)),)} if video_column else {}
    found = find_columns(row, _HEADINGS | chosen)
    return found if "video" in found and not any(map(is_url, row)) else {}


def _require_clear_video(
    header: Row, found: dict[str, list[int]], rows: list[Row], folder: Path, where: str
) -> None:
    """A column could be the video by its heading, or by holding links or files."""
    known = {n for indexes in found.values() for n in indexes}
    with_sources = {
        n
        for number, row in enumerate(rows)
        for n, cell in enumerate(row[: len(header)])
        if n not in known
        and (_is_source(cell, folder) if number < MAX_SAMPLED_ROWS else is_url(cell))
    }
    names = [header[n] for n in sorted({*found["video"], *with_sources})]
    if len(names) > 1:
        problem = f"the video could be in {' or '.join(map(repr, names))}"
    elif _NOT_A_VIDEO.search(heading(names[0])):
        problem = f"{names[0]!r} doesn't seem to hold the videos"
    else:
        return
    raise InvalidError("invalid_data", f"{where}: {problem}. Name the column with --video-column.")


def _key_of(item: Item) -> str:
    identity: object = item.source
    if is_url(item.source):
        query = parse_qsl(urlsplit(item.source).query, keep_blank_values=True)
        # Without an id and a file name, a token may be all that tells one video from another.
        signed = item.external_id is not None and "." in urlsplit(item.source).path
        identity = item.shown, [x for x in query if not (signed and _SIGNATURE.fullmatch(x[0]))]
    elif Path(item.source).exists():
        stat = Path(item.source).stat()
        identity = Path(item.source).resolve(), stat.st_size, stat.st_mtime_ns
    text = ascii([identity, item.external_id, item.policy, item.collection])
    return hashlib.sha256(text.encode()).hexdigest()[:32]
