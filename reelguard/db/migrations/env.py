"""Alembic runs this with the connection that `Database.migrate` gives it."""

from alembic import context
from sqlalchemy.orm import Session

from reelguard.db.base import Row
from reelguard.jobs.transitions import refresh_video
from reelguard.jobs.videos import lock_with_copies

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Row.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()

# A migration lists the videos whose outcomes it may have changed. The current code recomputes
# them, so that has to wait until the schema is current too.
with Session(context.config.attributes["connection"]) as session:
    for tenant, job_id in context.config.attributes.get("stale_jobs", ()):
        refresh_video(session, lock_with_copies(session, tenant, job_id)[1])
    session.flush()
