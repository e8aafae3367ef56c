"""One tenant's policies, beside the built-in ones."""

from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.catalogue import Catalogue
from reelguard.db.database import Database, upsert
from reelguard.errors import ConflictError, InvalidError, NotFoundError
from reelguard.policies.loading import BUILT_IN, built_in_policy, require_built_in
from reelguard.policies.storing import policy_body, read_policy, store_word_lists
from reelguard.policies.tables import PolicyRow
from reelguard.policy import Policy
from reelguard.tenants.service import TenantService


class Policies(TenantService):
    def __init__(self, database: Database, tenant: str, actor: str, catalogue: Catalogue) -> None:
        super().__init__(database, tenant, actor)
        self.catalogue = catalogue

    @cached_property
    def built_in(self) -> tuple[str, ...]:
        """The names. A tenant's own policy keeps a name that was built in only later."""
        query = select(PolicyRow.name).filter_by(tenant=self.tenant)
        with self._database.reading() as session:
            taken = set(session.scalars(query.where(PolicyRow.name.in_(BUILT_IN))))
        return tuple(name for name in BUILT_IN if name not in taken)

    def all(self) -> list[Policy]:
        query = select(PolicyRow.body).filter_by(tenant=self.tenant).order_by(PolicyRow.name)
        with self._database.reading() as session:
            own = [read_policy(session, body) for body in session.scalars(query).all()]
            return [
                *filter(None, (built_in_policy(x, self.catalogue) for x in self.built_in)),
                *own,
            ]

    def get(self, name: str) -> Policy:
        if name in self.built_in:
            return require_built_in(name, self.catalogue)
        with self._database.reading() as session:
            return read_policy(session, self._row(session, name).body)

    def chosen(self, name: str) -> Policy:
        """As `get`, for a name given as an option, where an unknown one is the request's fault."""
        try:
            policy = self.get(name)
        except NotFoundError as error:
            raise InvalidError("unknown_policy", error.message) from None
        # It may name the classes of a bundle that is no longer loaded.
        self.catalogue.require_labels(policy)
        self.catalogue.require_installed(policy)
        return policy

    def save(self, policy: Policy, replace: bool, edited_version: str | None = None) -> None:
        self._require_own(policy.name)
        self.catalogue.require_labels(policy)
        body = policy_body(policy)
        with self._audited("policy.saved", policy.name) as session:
            store_word_lists(session, policy)
            insert = upsert(session, PolicyRow).values(
                tenant=self.tenant, name=policy.name, body=body
            )
            session.execute(insert.on_conflict_do_nothing())
            row = self._row(session, policy.name)
            saved = read_policy(session, row.body)
            if saved != policy and not replace:
                message = f"Another policy is named {policy.name!r}. Rename yours, or replace it."
                raise ConflictError("policy_exists", message)
            if edited_version and saved.version not in (edited_version, policy.version):
                message = (
                    f"Someone else has changed {policy.name!r} since you began. Open it again."
                )
                raise ConflictError("policy_changed", message)
            row.body = body

    def delete(self, name: str) -> None:
        self._require_own(name)
        with self._audited("policy.deleted", name) as session:
            session.delete(self._row(session, name))

    def _row(self, session: Session, name: str) -> PolicyRow:
        row = session.get(PolicyRow, (self.tenant, name))
        if row is None:
            raise NotFoundError("policy_not_found", f"There is no policy named {name!r}.")
        return row

    def _require_own(self, name: str) -> None:
        if name in self.built_in:
            message = f"The built-in policy {name!r} can't be changed. Give yours another name."
            raise ConflictError("built_in_policy", message)
