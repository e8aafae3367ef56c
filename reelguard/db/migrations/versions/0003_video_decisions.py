"""Decisions belong to the video, links wait in a queue of their own, and events carry no notes."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import sqlalchemy as sa
from alembic import context, op

revision = "0003"
down_revision = "0002"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)
EARLIER_EVENTS = {"job.done", "job.failed", "job.reviewed", "job.outcome_changed"}

Record = Any


def upgrade() -> None:
    _change_jobs()
    _move_decisions()
    _change_webhooks()


def _change_jobs() -> None:
    op.add_column(
        "jobs", sa.Column("to_fetch", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("jobs", sa.Column("queued_at", sa.DateTime()))
    op.add_column("jobs", sa.Column("held_by", sa.String()))
    op.execute("UPDATE jobs SET to_fetch = true WHERE secret_url IS NOT NULL")
    op.execute("UPDATE jobs SET queued_at = due_at WHERE status = 'queued' AND attempts = 0")
    op.execute("UPDATE jobs SET held_by = id WHERE legal_hold")
    op.drop_index("ix_jobs_status_tenant_rank_id")
    op.drop_index("ix_jobs_tenant_legal_hold_sha256")
    _index("jobs", "status", "to_fetch", "tenant", "rank", "id")
    _index("jobs", "tenant", "sha256", "legal_hold")


def _move_decisions() -> None:
    jobs, earlier = _table("jobs"), _rows(sa.select(_table("decisions")).order_by("id"))
    op.drop_table("decisions")
    decisions = op.create_table(
        "decisions",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("video", sa.String(), nullable=False),
        sa.Column("job_id", sa.String()),
        sa.Column("review", JSON, nullable=False),
        sa.Column("scope", sa.String(), nullable=False),
        sa.Column("collection", sa.String()),
        sa.Column("shown", JSON),
        sa.Column("finished_at", sa.DateTime()),
        sa.Column("lifts", JSON, nullable=False),
    )
    _index("decisions", "job_id")
    _index("decisions", "video")

    reports, videos = _table("reports"), defaultdict(list)
    stale = [(job.tenant, job.id) for job in _rows(sa.select(jobs).where(jobs.c.legal_hold))]
    for old in earlier:
        (job,) = _rows(sa.select(jobs).filter_by(id=old.job_id))
        # A decision on a link passes to the bytes that its job has fetched since.
        for sha256 in {old.sha256, job.sha256} - {None} or {None}:
            videos[job.tenant, sha256, None if sha256 else job.id].append((old, job))
    for (tenant, sha256, job_id), history in videos.items():
        same = {"sha256": sha256} if sha256 else {"id": job_id}
        copies = _rows(sa.select(jobs).filter_by(tenant=tenant, **same))
        _Video(decisions, reports, tenant, sha256, copies).convert(history)
        stale += [(tenant, job.id) for job in copies[:1]]
    context.config.attributes.setdefault("stale_jobs", []).extend(stale)


class _Video:
    """Writes one video's decisions so that each job that is blocked stays blocked."""

    def __init__(
        self,
        decisions: sa.Table,
        reports: sa.Table,
        tenant: str,
        sha256: str | None,
        jobs: Sequence[Record],
    ) -> None:
        self._decisions, self._reports, self._jobs = decisions, reports, jobs
        digest = hashlib.sha256(f"{tenant}/{sha256}".encode()).hexdigest()
        self._sha256 = sha256
        self._about = {"tenant": tenant, "video": digest if sha256 else jobs[0].id}
        # An approval must not spread to a copy that is flagged or waiting without it.
        self._spreads = all(job.review or job.verdict in (None, "safe") for job in jobs)

    def convert(self, history: list[tuple[Record, Record]]) -> None:
        rejections: dict[str, list[int]] = defaultdict(list)
        approvals: dict[tuple[str, str], dict[str, Any]] = {}
        showed_rejection: dict[str, bool] = {}
        for old, job in history:
            review, appealed = old.body, showed_rejection.get(job.id)
            showed_rejection[job.id] = review["decision"] == "reject"
            if not old.inherited and review["decision"] == "reject":
                rejections[job.id].append(self._add(job.id, review, scope="video"))
            elif not old.inherited:
                terms = self._terms(job, review, old.sha256) | {"lifts": rejections.pop(job.id, [])}
                approvals[job.id, review["at"]] = terms
                scope = self._scope(job, review)
                if appealed and rejections:
                    # It lifted another job's rejection here, and that job is still blocked.
                    lifts = [*terms["lifts"], *chain(*rejections.values())]
                    terms, scope = terms | {"lifts": lifts}, {"scope": "job"}
                self._add(job.id, review, **terms, **scope)
            elif review == job.review and review["decision"] == "approve":
                terms_there = approvals.get((review["inherited_from"], review["at"]))
                if terms_there is None or not self._spreads:
                    # The job that it came from has been erased, or no longer reaches this one.
                    terms = terms_there or {"shown": self._shown(job, datetime.max)}  # noqa: DTZ901
                    self._add(job.id, review, **terms, scope="job")
        for job in self._jobs:
            # Its rejection came from a job that has been erased, or approved since.
            if job.review and job.review["decision"] == "reject" and not rejections:
                origin = job.review.get("inherited_from") or job.id
                review = job.review | {"inherited_from": None}
                rejections[origin].append(self._add(origin, review, scope="video"))

    def _scope(self, job: Record, review: dict[str, Any]) -> dict[str, Any]:
        if not self._spreads or (review.get("context") and job.collection is None):
            return {"scope": "job"}
        if review.get("context"):
            return {"scope": "collection", "collection": job.collection}
        return {"scope": "video"}

    def _terms(self, job: Record, review: dict[str, Any], sha256: str | None) -> dict[str, Any]:
        if not job.review or sha256 != self._sha256:
            return {}
        at = datetime.fromisoformat(review["at"]).replace(tzinfo=None)
        same_run = job.finished_at and job.finished_at <= at
        return {"shown": self._shown(job, at), "finished_at": job.finished_at if same_run else None}

    def _shown(self, job: Record, at: datetime) -> dict[str, Any] | None:
        reports = self._reports
        query = sa.select(reports.c.body).filter_by(job_id=job.id).where(reports.c.created_at <= at)
        body = op.get_bind().scalar(query.order_by(reports.c.id.desc()).limit(1))
        return {part: body[part] for part in ("segments", "reasons")} if body else None

    def _add(self, job_id: str, review: dict[str, Any], **terms: Any) -> int:
        values = {"job_id": job_id, "review": review, "lifts": []} | self._about | terms
        insert = self._decisions.insert().values(values).returning(self._decisions.c.id)
        return int(op.get_bind().scalar(insert))


def _change_webhooks() -> None:
    endpoints, deliveries = _table("endpoints"), _table("deliveries")
    for endpoint in _rows(sa.select(endpoints)):
        if set(endpoint.events) >= EARLIER_EVENTS:
            events = [*endpoint.events, "job.hold_changed"]
            op.execute(endpoints.update().filter_by(id=endpoint.id).values(events=events))
    noted = sa.select(deliveries.c.id, deliveries.c.body).where(deliveries.c.body.like('%"note"%'))
    for delivery in _rows(noted):
        event = json.loads(delivery.body)
        for part in _parts_with_notes(event["data"]):
            part["note"] = ""
        op.execute(deliveries.update().filter_by(id=delivery.id).values(body=json.dumps(event)))


def _parts_with_notes(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    review = job.get("review") or {}
    return filter(None, (review, review.get("reopened"), job.get("reopened")))


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _rows(query: sa.Select[*tuple[Any, ...]]) -> Sequence[Record]:
    return op.get_bind().execute(query).all()


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns))
