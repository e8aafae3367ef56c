"""Findings by detector, tasks that are queued as jobs are, jobs' titles, and word lists."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"
ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    # Earlier evidence keeps its findings in its own row.
    op.create_table(
        "findings",
        sa.Column("id", ID, primary_key=True),
        sa.Column(
            "evidence_id",
            ID,
            sa.ForeignKey("evidence.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("detector", "version", "kind")),
        sa.Column("gzipped_json", sa.LargeBinary(), nullable=False),
    )
    op.add_column("tasks", sa.Column("status", sa.String()))
    op.execute(
        "UPDATE tasks SET owner = NULL, due_at = coalesce(due_at, CURRENT_TIMESTAMP), status = CASE"
        " WHEN due_at IS NOT NULL THEN 'queued' WHEN result IS NULL THEN 'failed' ELSE 'done' END"
    )
    op.drop_index("ix_tasks_due_at", "tasks")
    with op.batch_alter_table("tasks") as tasks:
        tasks.alter_column("owner", new_column_name="lease_owner")
        tasks.alter_column("status", nullable=False)
        tasks.alter_column("due_at", nullable=False)
        tasks.add_column(sa.Column("lease_ends_at", sa.DateTime()))
        tasks.add_column(sa.Column("queued_at", sa.DateTime()))
        tasks.create_index("ix_tasks_status_kind_due_at", ["status", "kind", "due_at"])
    for name in ("title", "description"):
        op.add_column("jobs", sa.Column(name, sa.String()))
    op.create_table(
        "word_lists",
        sa.Column("digest", sa.String(), primary_key=True),
        sa.Column("words", sa.JSON(), nullable=False),
    )
