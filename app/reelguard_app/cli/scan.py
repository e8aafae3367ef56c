"""`reelguard scan`: verdicts with no server."""

import json
import mimetypes
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from rich.console import Console
from rich.text import Text

from reelguard.errors import InvalidError, ReelguardError
from reelguard.files.folders import walk
from reelguard.judging import judge
from reelguard.models.schemas import catalogue_of_folders
from reelguard.policy import Policy
from reelguard.report import Report, worst_first
from reelguard.settings import Settings
from reelguard.values import clock_time
from reelguard_app.cli.terminal import Terminal, printable
from reelguard_worker.runner.scanning import examine_files

_COLOURS = {"safe": "green", "review": "yellow", "flagged": "red", "unreadable": "magenta"}
MAX_REASONS = 5

Result = Report | ReelguardError


def scan(paths: Sequence[Path], policy: Policy, settings: Settings, as_json: bool) -> int:
    """Returns the exit status."""
    files = list(find_files(paths))
    out, err = Console(soft_wrap=True), Terminal()
    examined = examine_files([path for path, _ in files], policy, settings, err)
    sources = {spec.source for spec in catalogue_of_folders(settings).for_policy(policy)}
    counts: Counter[str] = Counter()
    with closing(examined):
        for (path, named), found in zip(files, examined, strict=True):
            result = found if isinstance(found, ReelguardError) else judge(found, policy)
            if (
                not named
                and isinstance(result, ReelguardError)
                and is_unrelated_file(path, result, sources)
            ):
                counts["skipped"] += 1
                err.say(f"{'skipped':<11}{path}  {result.message}")
                continue
            counts[_status(result)] += 1
            if as_json:
                print(json.dumps({"file": str(path)} | _document(result)), flush=True)
            else:
                out.print(_summary(path, result))

    if counts.total() == counts["skipped"]:
        raise InvalidError("no_videos", f"No videos were found in {', '.join(map(str, paths))}.")
    if len(files) > 1 and not as_json:
        summary = ", ".join(f"{counts[x]} {x}" for x in (*_COLOURS, "skipped") if counts[x])
        out.print(Text(f"\n{len(files)} files, policy {policy.name}: {summary}", "bold"))
    return 3 if counts["unreadable"] else int(counts["review"] + counts["flagged"] > 0)


def _status(result: Result) -> str:
    return result.verdict if isinstance(result, Report) else "unreadable"


def _document(result: Result) -> dict[str, object]:
    if isinstance(result, Report):
        return result.model_dump(mode="json")
    return {"error": {"code": result.code, "message": result.message}}


def _reasons(report: Report) -> list[str]:
    """With their quotes, which the report keeps out of its reasons."""
    quotes = (f": “{x.text[:200]}”" if x.text else "" for x in worst_first(report.segments))
    matched = sum(reason.code == "rule_matched" for reason in report.reasons)
    endings = [*islice(quotes, matched), *[""] * len(report.reasons)]
    return [
        reason.message + ending for reason, ending in zip(report.reasons, endings, strict=False)
    ]


def _summary(path: Path, result: Result) -> Text:
    status = _status(result)
    text = Text.assemble((f"{status:<11}", f"bold {_COLOURS[status]}"), printable(str(path)))
    if isinstance(result, Report):
        media, examined = result.media, clock_time(round(result.coverage.examined))
        length = f"{examined} of {clock_time(round(media.duration))} examined"
        size = f"{media.width}x{media.height}, " * bool(media.width)
        scores = (f"{name} {x:.2f}" for name, x in result.scores.items() if x is not None)
        facts = [size + (length if media.duration else "still"), ", ".join(scores)]
        text.append(
            f"  {printable('; '.join([*filter(None, facts), *result.coverage.notes]))}", "dim"
        )
        lines = _reasons(result)
    else:
        lines = [result.message]
    if len(lines) > MAX_REASONS:
        lines[MAX_REASONS:] = ["and more: --json lists them all"]
    return text.append("".join(f"\n{'':<11}{printable(line)}" for line in lines))


# The errors that mean a file is not a video at all.
_NOT_VIDEOS = ("not_a_video", "playlist", "no_video", "empty_file")


def find_files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was named itself rather than found in a folder."""
    for path in paths:
        if path.is_dir():
            yield from ((found, False) for found in walk(path))
        else:
            yield path, True


def is_unrelated_file(path: Path, error: ReelguardError, sources: Collection[str | None]) -> bool:
    """Whether a file found in a folder neither is nor claims to be one that the policy checks."""
    claim = mimetypes.guess_type(path.name)[0] or ""
    claimed = claim.startswith(("video/", "image/")) and not claim.endswith("+xml")
    claimed |= "speech" in sources and claim.startswith("audio/") and error.code != "playlist"
    claimed |= "captions" in sources and path.suffix.lower() in (".srt", ".vtt", ".ass", ".ssa")
    # macOS leaves a ._ file of attributes beside each file on a foreign disk.
    return error.code in _NOT_VIDEOS and (not claimed or path.name.startswith("._"))
