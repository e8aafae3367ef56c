"""The registered models. They are the operator's, and serve every tenant."""

from collections.abc import Sequence

from sqlalchemy import select, update

from reelguard.ledger.database import Database, upsert
from reelguard.ledger.tables import ModelRow
from reelguard.manifest import Manifest, parse_manifest


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[tuple[Manifest, bool]]:
        """Each with whether it is active."""
        with self._database.reading() as session:
            rows = session.scalars(select(ModelRow).order_by(ModelRow.registered_at))
            return [(parse_manifest(row.manifest), row.active) for row in rows]

    def active(self) -> tuple[Manifest, ...]:
        query = select(ModelRow.manifest).filter_by(active=True).order_by(ModelRow.version)
        with self._database.reading() as session:
            return tuple(map(parse_manifest, session.scalars(query)))

    def activate(self, manifests: Sequence[Manifest]) -> None:
        with self._database.writing() as session:
            for manifest in manifests:
                row = {"version": manifest.model.version, "manifest": manifest.model_dump_json()}
                session.execute(upsert(session, ModelRow).values(row).on_conflict_do_nothing())
            chosen = ModelRow.version.in_([manifest.model.version for manifest in manifests])
            session.execute(update(ModelRow).values(active=chosen))
