"""What `reelguard submit` has done so far: a journal to resume from, and the CSV made of it."""

import fcntl
import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from threading import Lock
from typing import Any, Self

from reelguard.errors import ConflictError
from reelguard.files.folders import writing
from reelguard.files.spreadsheets import BYTE_ORDER_MARK, csv_line
from reelguard.jobs.schemas import Job
from reelguard_app.cli.back_catalogue import Item


@dataclass(frozen=True)
class Outcome:
    outcome: str = "hold"
    status: str = "not_sent"
    verdict: str | None = None
    decision: str | None = None
    job_id: str | None = None
    error: str | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        error = f"{job.error.code}: {job.error.message}" if job.error else None
        decision = job.review.decision if job.review else None
        return cls(job.outcome, job.status, job.verdict, decision, job.id, error)


class Journal:
    """Progress is kept here and not in the CSV, because people open, sort and save the CSV."""

    def __init__(self, out: Path, server: str) -> None:
        self._out, self._lock = out, Lock()
        path = out.with_name(f"{out.name}.journal")
        if out.exists() and not path.exists():
            message = f"{out} exists, with no journal. Choose another --out."
            raise ConflictError("cannot_write", message)
        self._file = path.open("a+", encoding="utf-8")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConflictError("cannot_write", f"Another submit is writing {out}.") from None
        self._file.seek(0)
        self._latest: dict[str, Outcome] = {}
        self.salt = ""
        """Keeps this run's idempotency keys apart from another's for the same videos."""
        for line in self._file:
            # A kill may have cut the last line short.
            with suppress(ValueError):
                self._replay(json.loads(line), server)
        if not self.salt:
            self.salt = secrets.token_hex(8)
            self._append({"salt": self.salt})
        self._server = server

    def outcome(self, item: Item) -> Outcome:
        return self._latest.get(item.key, Outcome(status="skipped" if item.skipped else "not_sent"))

    def note(self, item: Item, outcome: Outcome) -> None:
        if outcome != self.outcome(item):
            self._append({"key": item.key, "server": self._server, "outcome": asdict(outcome)})
            self._latest[item.key] = outcome

    def write_csv(self, items: Sequence[Item]) -> None:
        headings = ["source", "external_id", "policy", *(field.name for field in fields(Outcome))]
        with (
            writing(self._out) as path,
            path.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            file.write(BYTE_ORDER_MARK + csv_line(headings))
            for item in items:
                outcome = astuple(self.outcome(item))
                file.write(csv_line([item.shown, item.external_id, item.policy, *outcome]))

    def _replay(self, entry: dict[str, Any], server: str) -> None:
        self.salt = entry.get("salt", self.salt)
        if entry.get("server", server) != server:
            message = f"{self._out} is of jobs at {entry['server']}. Choose another --out."
            raise ConflictError("cannot_write", message)
        if "key" in entry:
            self._latest[entry["key"]] = Outcome(**entry["outcome"])

    def _append(self, entry: dict[str, object]) -> None:
        with self._lock:
            self._file.write(f"\n{json.dumps(entry)}")
            self._file.flush()
