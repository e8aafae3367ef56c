"""`reelguard scan`: verdicts with no server."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.text import Text

from reelguard.errors import InvalidError, ReelguardError
from reelguard.judging import judge
from reelguard.policy import Policy
from reelguard.report import Report
from reelguard.settings import Settings
from reelguard.values import clock_time
from reelguard_app.cli.files import find_files, is_bystander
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
    counts: Counter[str] = Counter()
    with closing(examined):
        for (path, named), found in zip(files, examined, strict=True):
            result = found if isinstance(found, ReelguardError) else judge(found, policy)
            if not named and isinstance(result, ReelguardError) and is_bystander(path, result):
                counts["skipped"] += 1
                err.say(f"{'skipped':<11}{path}  {result.message}")
                continue
            counts[_word(result)] += 1
            if as_json:
                print(json.dumps({"file": str(path)} | _document(result)), flush=True)
            else:
                out.print(_summary(path, result))

    if counts.total() == counts["skipped"]:
        raise InvalidError("no_videos", f"No videos were found in {', '.join(map(str, paths))}.")
    if len(files) > 1 and not as_json:
        summary = ", ".join(
            f"{counts[word]} {word}" for word in (*_COLOURS, "skipped") if counts[word]
        )
        out.print(Text(f"\n{len(files)} files, policy {policy.name}: {summary}", "bold"))
    return 3 if counts["unreadable"] else int(counts["review"] + counts["flagged"] > 0)


def _word(result: Result) -> str:
    return result.verdict if isinstance(result, Report) else "unreadable"


def _document(result: Result) -> dict[str, object]:
    if isinstance(result, Report):
        return result.model_dump(mode="json")
    return {"error": {"code": result.code, "message": result.message}}


def _summary(path: Path, result: Result) -> Text:
    word = _word(result)
    text = Text.assemble((f"{word:<11}", f"bold {_COLOURS[word]}"), printable(str(path)))
    if isinstance(result, Report):
        media, examined = result.media, clock_time(round(result.coverage.examined))
        length = f"{examined} of {clock_time(round(media.duration))} examined"
        facts = f"{media.width}x{media.height}, {length if media.duration else 'still'}"
        scores = (f"{name} {x:.2f}" for name, x in result.scores.items() if x is not None)
        text.append(f"  {facts}; {printable(', '.join(scores))}", "dim")
        lines = [reason.message for reason in result.reasons]
    else:
        lines = [result.message]
    if len(lines) > MAX_REASONS:
        lines[MAX_REASONS:] = ["and more: --json lists them all"]
    return text.append("".join(f"\n{'':<11}{printable(line)}" for line in lines))
