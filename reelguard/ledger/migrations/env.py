"""Alembic runs this with the connection that `Database.migrate` gives it."""

from alembic import context

from reelguard.ledger.tables import Row

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Row.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
