"""The registered models, whose files are in storage, and each tenant's choice of a bundle."""

import shutil
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from reelguard.catalogue import Catalogue
from reelguard.db.database import Database, upsert
from reelguard.errors import ConflictError, InvalidError, NotFoundError
from reelguard.installation import Installation
from reelguard.models.schemas import (
    TRAINED_ON,
    Bundle,
    Downloaded,
    Manifest,
    downloaded_folders,
    parse_manifest,
    read_manifest,
    require_whole,
)
from reelguard.models.tables import ChoiceRow, ModelRow
from reelguard.plugins import DetectorSpec
from reelguard.policies.loading import built_in_policy
from reelguard.policies.storing import read_policy
from reelguard.policies.tables import PolicyRow
from reelguard.storage.store import copy_in
from reelguard.tenants.service import TenantService
from reelguard.tenants.tables import TenantRow


def active_models(session: Session, tenant: str | None) -> tuple[Manifest, ...]:
    latest = select(ChoiceRow.version).filter_by(tenant=tenant).order_by(ChoiceRow.id.desc())
    return with_bundle(session, session.scalar(latest.limit(1)) if tenant else None)


def with_bundle(session: Session, version: str | None) -> tuple[Manifest, ...]:
    """The operator's models, with their bundle replaced by `version`, or dropped if that is ""."""
    wanted = or_(ModelRow.active, ModelRow.version == version)
    rows = session.execute(select(ModelRow.version, ModelRow.manifest).where(wanted)).all()
    manifests = ((own, parse_manifest(text)) for own, text in sorted(map(tuple, rows)))
    return tuple(m for own, m in manifests if version in (None, own) or not isinstance(m, Bundle))


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, tenant: str | None = None) -> list[tuple[Manifest, bool]]:
        """Each model, and whether it is active. A tenant sees the operator's and its own."""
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


class Bundles(TenantService):
    """One tenant's choice among the registered bundles."""

    def get(self, version: str) -> Bundle:
        for manifest, _ in Models(self._database).all(self.tenant):
            if isinstance(manifest, Bundle) and manifest.model.version == version:
                return manifest
        raise NotFoundError("model_not_found", "There is no such bundle.")

    def live(self) -> Bundle | None:
        active = Models(self._database).active(self.tenant)
        return next((manifest for manifest in active if isinstance(manifest, Bundle)), None)

    def can_roll_back(self) -> bool:
        return self.tenant in Models(self._database).choosers()

    def activate(self, version: str, disabled: Collection[str]) -> None:
        """Jobs that are running finish with the models that they began with."""
        bundle = self.get(version)
        with self._audited("model.activated", version) as session:
            before = self._catalogue(session, disabled)
            if bundle.model not in (spec.model for spec in before.specs):
                session.add(ChoiceRow(tenant=self.tenant, version=version))
                self._require_usable(session, before, self._catalogue(session, disabled))

    def roll_back(self, disabled: Collection[str]) -> None:
        """Undoes the latest activation. With none left, the operator's models apply."""
        latest = select(ChoiceRow).filter_by(tenant=self.tenant).order_by(ChoiceRow.id.desc())
        with self._audited("model.rolled_back", self.tenant) as session:
            before = self._catalogue(session, disabled)
            if (row := session.scalar(latest.limit(1))) is None:
                raise ConflictError("nothing_to_undo", "No bundle has been activated here.")
            session.delete(row)
            self._require_usable(session, before, self._catalogue(session, disabled))

    def _catalogue(self, session: Session, disabled: Collection[str]) -> Catalogue:
        session.get_one(TenantRow, self.tenant, with_for_update={"key_share": True})
        return Catalogue.of(disabled, active_models(session, self.tenant))

    def _require_usable(self, session: Session, before: Catalogue, after: Catalogue) -> None:
        """Refuses a change that leaves no detector, or takes a label that a saved policy needs."""
        try:
            after.require_usable()
        except InvalidError as error:
            raise ConflictError(error.code, error.message) from None
        if built_in_policy("default", before) and not built_in_policy("default", after):
            raise ConflictError(
                "no_detector", "No detector would be left for the built-in policies."
            )
        lost = set(before.labels) - set(after.labels)
        for body in session.scalars(select(PolicyRow.body).filter_by(tenant=self.tenant)).all():
            if needed := ", ".join(
                sorted(lost.intersection(read_policy(session, body).detected_labels))
            ):
                message = f"The policy {body['name']!r} checks {needed}. Change it first."
                raise ConflictError("label_in_use", message)


def activate(installation: Installation, folders: Sequence[str]) -> None:
    """Registers these, in place of the active models of their role. [] stops the trained ones."""
    manifests = tuple(read_manifest(Path(folder)) for folder in folders)
    Catalogue.of(manifests=manifests).require_usable()
    for folder in folders:
        register(installation, Path(folder))
    chosen, replaced = {x.model.version for x in manifests}, set(map(_role, manifests)) or {""}
    with installation.database.writing() as session:
        for row in session.scalars(select(ModelRow).order_by(ModelRow.version).with_for_update()):
            if _role(parse_manifest(row.manifest)) in replaced:
                row.active = row.version in chosen


def adopt_downloads(installation: Installation) -> None:
    """Activates this machine's downloaded models, if they are new or their detector has none.

    One that was registered and then replaced stays inactive, or each machine would undo the others.
    """
    registered = Models(installation.database).all()
    known = {manifest.model.version for manifest, _ in registered}
    have = {_role(manifest) for manifest, active in registered if active}
    for folder in downloaded_folders(installation.settings):
        manifest = read_manifest(folder)
        if manifest.model.version not in known or _role(manifest) not in have:
            require_whole(folder, manifest.files)
            activate(installation, [str(folder)])


def _role(manifest: Manifest) -> str:
    """The detector that a downloaded model is for. Trained models are activated together."""
    return manifest.detector if isinstance(manifest, Downloaded) else ""


def register(installation: Installation, folder: Path, owner: str | None = None) -> Manifest:
    manifest = read_manifest(folder)
    if manifest not in (known for known, _ in Models(installation.database).all()):
        for name in manifest.files:
            with (folder / name).open("rb") as file:
                copy_in(installation.store, _key(manifest, name), file)
        row = {"version": manifest.model.version, "manifest": manifest.model_dump_json()}
        with installation.database.writing() as session:
            insert = upsert(session, ModelRow).values(**row, owner=owner)
            session.execute(insert.on_conflict_do_nothing())
    return manifest


def local_copy(
    installation: Installation, spec: DetectorSpec, folder: Path, keep_alive: Callable[[], None]
) -> None:
    for name in spec.files:
        stored = installation.store.open(_key(spec, name), keep_alive)
        with stored as source, (folder / name).open("wb") as file:
            shutil.copyfileobj(source, file)


def trained_on(installation: Installation, manifest: Manifest) -> set[str]:
    """The SHA-256 of each video that a bundle was trained on, if it lists them."""
    if TRAINED_ON not in manifest.files:
        return set()
    with installation.store.open(_key(manifest, TRAINED_ON), lambda: None) as file:
        return set(file.read().decode().split())


def _key(owner: Manifest | DetectorSpec, name: str) -> str:
    return f"models/{owner.model.version}/{name}"
