"""The workers' side of tasks, across all tenants: leases, attempts and results."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from reelguard.catalogue import Catalogue
from reelguard.evidence import Evidence
from reelguard.ledger.database import Database
from reelguard.ledger.models import with_bundle
from reelguard.ledger.queue import LeaseLostError, makes_way
from reelguard.ledger.scheduling import TaskKind
from reelguard.ledger.tables import EvidenceRow, JobRow, PolicyRow, TaskRow, now
from reelguard.policy import Policy, with_active_classes
from reelguard.settings import Settings


@dataclass(frozen=True)
class Task:
    job_id: str
    kind: str
    bundle: str
    tenant: str
    owner: str


class Tasks:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._lease = timedelta(seconds=settings.lease_seconds)

    def longest_wait(self) -> float | None:
        """None if no task is due."""
        with self._database.reading() as session:
            since = session.scalar(select(func.min(TaskRow.due_at)))
        return (now() - since).total_seconds() if since and since <= now() else None

    def claim(self, owner: str, kind: TaskKind | None) -> Task | None:
        """It becomes due again if its worker goes silent. Exhibits go first."""
        due = (
            select(TaskRow)
            .where(TaskRow.due_at <= now())
            .filter_by(**{"kind": kind} if kind else {})
        )
        due = due.order_by(TaskRow.kind, TaskRow.due_at).limit(1).with_for_update(skip_locked=True)
        with self._database.writing() as session:
            while row := session.scalar(due):
                if row.attempts < self._settings.max_attempts:
                    row.owner, row.due_at, row.attempts = (
                        owner,
                        now() + self._lease,
                        row.attempts + 1,
                    )
                    return Task(row.job_id, row.kind, row.bundle, row.tenant, owner)
                row.owner = row.due_at = None
        return None

    def heartbeat(self, task: Task) -> None:
        """A trial is put back if a fresh job has no worker."""
        with self._held(task) as (session, row):
            if task.kind != "trial" or not makes_way(session):
                row.due_at = now() + self._lease
                return
        self.put_back(task, 0)
        raise LeaseLostError

    def put_back(self, task: Task, delay: float) -> None:
        """Through no fault of its own."""
        with self._held(task) as (_, row):
            row.owner, row.due_at = None, now() + timedelta(seconds=delay)
            row.attempts -= 1

    def trial_terms(self, task: Task) -> tuple[Catalogue, Policy]:
        """What the job would be judged by if it were sent now, and this bundle were active."""
        with self._held(task) as (session, _):
            catalogue = Catalogue(self._settings.nudity, with_bundle(session, task.bundle))
            sent_under = session.get_one(JobRow, task.job_id).policy
            current = session.get(PolicyRow, (task.tenant, sent_under["name"]))
            policy = Policy(**current.body if current else sent_under)
            return catalogue, with_active_classes(policy, catalogue)

    def end(
        self, task: Task, result: dict[str, Any] | None, evidence: Evidence | None = None
    ) -> None:
        """With no result, it has failed. Evidence is kept for the next examination of its bytes."""
        with self._held(task) as (session, row):
            row.owner, row.due_at, row.result = None, None, result
            if evidence:
                sha256 = session.get_one(JobRow, task.job_id).sha256
                about = {"job_id": task.job_id, "tenant": task.tenant, "sha256": sha256}
                session.add(EvidenceRow(gzipped_json=evidence.pack(), **about))

    @contextmanager
    def _held(self, task: Task) -> Iterator[tuple[Session, TaskRow]]:
        with self._database.writing() as session:
            # The job first, in the order in which an erasure locks the two.
            session.get(JobRow, task.job_id, with_for_update={"read": True, "key_share": True})
            row = session.get(TaskRow, (task.job_id, task.kind, task.bundle), with_for_update=True)
            if row is None or row.owner != task.owner:
                raise LeaseLostError
            yield session, row
