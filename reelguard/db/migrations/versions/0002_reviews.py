"""The queue for people, holds, tasks, sessions, and a tenant's own bundles."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_columns()
    _add_tables()
    # Jobs that were already waiting for a person join the queue, and get their pictures.
    waiting = "verdict = 'review' AND review IS NULL"
    op.execute(
        f"UPDATE jobs SET review_rank = rank / 2, review_since = finished_at WHERE {waiting}"
    )
    op.execute(
        "INSERT INTO tasks (job_id, kind, bundle, tenant, due_at, attempts) "
        "SELECT id, 'exhibits', '', tenant, finished_at, 0 "
        f"FROM jobs WHERE upload_kept AND {waiting}"
    )


def _add_columns() -> None:
    op.add_column(
        "tenants", sa.Column("keep_safe", sa.Double(), server_default="0", nullable=False)
    )
    op.add_column("models", sa.Column("owner", sa.String()))
    op.add_column("jobs", sa.Column("reopened", sa.JSON()))
    for name in ("legal_hold", "sampled"):
        op.add_column(
            "jobs", sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
        )
    op.add_column("jobs", sa.Column("review_rank", INTEGER))
    op.add_column("jobs", sa.Column("review_since", sa.DateTime()))
    op.add_column("jobs", sa.Column("viewer", sa.String()))
    op.add_column("jobs", sa.Column("viewed_at", sa.DateTime()))
    _index("jobs", "tenant", "review_rank", "id")
    _index("jobs", "tenant", "legal_hold", "sha256")


def _add_tables() -> None:
    op.create_table(
        "bundle_choices",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("tenant", sa.String(), sa.ForeignKey("tenants.name"), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
    )
    _index("bundle_choices", "tenant")
    op.create_table(
        "tasks",
        sa.Column(
            "job_id", sa.String(), sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("kind", sa.String(), primary_key=True),
        sa.Column("bundle", sa.String(), primary_key=True),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("due_at", sa.DateTime()),
        sa.Column("owner", sa.String()),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("result", sa.JSON()),
    )
    _index("tasks", "due_at")
    _index("tasks", "tenant", "kind", "bundle")
    op.create_table(
        "hours",
        sa.Column("tenant", sa.String(), sa.ForeignKey("tenants.name"), primary_key=True),
        sa.Column("hour", sa.DateTime(), primary_key=True),
        sa.Column("result", sa.String(), primary_key=True),
        sa.Column("jobs", INTEGER, nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.String(), primary_key=True),
        sa.Column("key_id", sa.String(), sa.ForeignKey("keys.id"), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
    _index("sessions", "expires_at")


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns))
