"""The registered models. The operator's serve every tenant that hasn't chosen a bundle itself."""

from collections.abc import Sequence

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from reelguard.db.database import Database, upsert
from reelguard.models.schemas import Bundle, Manifest, parse_manifest
from reelguard.models.tables import ChoiceRow, ModelRow


def active_models(session: Session, tenant: str | None) -> tuple[Manifest, ...]:
    latest = select(ChoiceRow.version).filter_by(tenant=tenant).order_by(ChoiceRow.id.desc())
    chosen = session.scalar(latest.limit(1)) if tenant else None
    return with_bundle(session, chosen)


def with_bundle(session: Session, version: str | None) -> tuple[Manifest, ...]:
    """The operator's models, with this bundle, or with none for "", in place of theirs."""
    wanted = or_(ModelRow.active, ModelRow.version == version)
    rows = session.execute(select(ModelRow.version, ModelRow.manifest).where(wanted)).all()
    manifests = ((own, parse_manifest(text)) for own, text in sorted(map(tuple, rows)))
    return tuple(m for own, m in manifests if version in (None, own) or not isinstance(m, Bundle))


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, tenant: str | None = None) -> list[tuple[Manifest, bool]]:
        """Each with whether it is active. A tenant sees the operator's and its own."""
        with self._database.reading() as session:
            active = active_models(session, tenant)
            rows = session.scalars(select(ModelRow).order_by(ModelRow.registered_at))
            seen = (r for r in rows if tenant is None or r.active or r.owner in (None, tenant))
            return [(m, m in active) for m in (parse_manifest(row.manifest) for row in seen)]

    def active(self, tenant: str | None = None) -> tuple[Manifest, ...]:
        with self._database.reading() as session:
            return active_models(session, tenant)

    def choosers(self) -> list[str]:
        """The tenants that use a bundle of their own choice."""
        with self._database.reading() as session:
            return sorted(session.scalars(select(ChoiceRow.tenant).distinct()))

    def register(self, manifest: Manifest, owner: str | None) -> None:
        row = {"version": manifest.model.version, "manifest": manifest.model_dump_json()}
        with self._database.writing() as session:
            insert = upsert(session, ModelRow).values(**row, owner=owner)
            session.execute(insert.on_conflict_do_nothing())

    def activate(self, manifests: Sequence[Manifest]) -> None:
        chosen = ModelRow.version.in_([manifest.model.version for manifest in manifests])
        with self._database.writing() as session:
            session.execute(update(ModelRow).values(active=chosen))
