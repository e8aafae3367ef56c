"""Running totals, kept with the changes that they count, so that every process sees the same."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from reelguard.ledger.database import upsert
from reelguard.ledger.tables import TallyRow


def tally(session: Session, tenant: str, amounts: Mapping[str, float]) -> None:
    # Always in the same order, or two transactions could wait for each other.
    rows = [{"tenant": tenant, "name": name, "total": amounts[name]} for name in sorted(amounts)]
    insert = upsert(session, TallyRow).values(rows)
    total = TallyRow.total + insert.excluded.total
    session.execute(
        insert.on_conflict_do_update(index_elements=["tenant", "name"], set_={"total": total})
    )
