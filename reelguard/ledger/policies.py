"""One tenant's policies, beside the built-in ones."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.catalogue import DEFAULT_CATALOGUE, Catalogue
from reelguard.errors import ConflictError, InvalidError, NotFoundError
from reelguard.ledger.database import Database
from reelguard.ledger.tables import PolicyRow
from reelguard.policy import BUILT_IN, Policy, built_in_policy


class Policies:
    def __init__(
        self, database: Database, tenant: str, catalogue: Catalogue = DEFAULT_CATALOGUE
    ) -> None:
        self._database, self._tenant, self._catalogue = database, tenant, catalogue

    def all(self) -> list[Policy]:
        query = select(PolicyRow.body).filter_by(tenant=self._tenant).order_by(PolicyRow.name)
        with self._database.reading() as session:
            own = map(Policy.model_validate, session.scalars(query))
            return [*map(self.get, BUILT_IN if self._catalogue.serves_built_ins else ()), *own]

    def get(self, name: str) -> Policy:
        if name in BUILT_IN:
            return built_in_policy(name, self._catalogue)
        with self._database.reading() as session:
            return Policy.model_validate(self._row(session, name).body)

    def chosen(self, name: str) -> Policy:
        """As `get`, for a name given as an option, where an unknown one is the request's fault."""
        try:
            policy = self.get(name)
        except NotFoundError as error:
            raise InvalidError("unknown_policy", error.message) from None
        # It may name the classes of a bundle that is no longer loaded.
        policy.require_known_labels(self._catalogue)
        return policy

    def save(self, policy: Policy, replace: bool) -> None:
        _require_own(policy.name)
        policy.require_known_labels(self._catalogue)
        body = policy.model_dump(mode="json")
        with self._database.writing() as session:
            existing = session.get(PolicyRow, (self._tenant, policy.name))
            if existing and existing.body != body and not replace:
                message = f"Another policy is named {policy.name!r}. PUT replaces it."
                raise ConflictError("policy_exists", message)
            session.merge(PolicyRow(tenant=self._tenant, name=policy.name, body=body))

    def delete(self, name: str) -> None:
        _require_own(name)
        with self._database.writing() as session:
            session.delete(self._row(session, name))

    def _row(self, session: Session, name: str) -> PolicyRow:
        row = session.get(PolicyRow, (self._tenant, name))
        if row is None:
            raise NotFoundError("policy_not_found", f"There is no policy named {name!r}.")
        return row


def _require_own(name: str) -> None:
    if name in BUILT_IN:
        message = f"The built-in policy {name!r} can't be changed. Save yours under another name."
        raise ConflictError("built_in_policy", message)
