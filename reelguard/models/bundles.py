"""One tenant's choice among the registered bundles."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.catalogue import Catalogue
from reelguard.errors import ConflictError, InvalidError, NotFoundError
from reelguard.models.schemas import Bundle
from reelguard.models.service import Models, active_models
from reelguard.models.tables import ChoiceRow
from reelguard.policies.tables import PolicyRow
from reelguard.policy import Policy
from reelguard.tenants.service import TenantService
from reelguard.tenants.tables import TenantRow


class Bundles(TenantService):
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
        lost = set(before.labels) - set(after.labels)
        for body in session.scalars(select(PolicyRow.body).filter_by(tenant=self.tenant)):
            if needed := sorted(lost.intersection(Policy(**body).labels)):
                message = (
                    f"The policy {body['name']!r} checks {', '.join(needed)}. Change it first."
                )
                raise ConflictError("label_in_use", message)
