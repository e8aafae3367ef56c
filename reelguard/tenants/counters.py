"""Running totals. Each is updated in the same transaction as the change that it counts."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from reelguard.clock import now
from reelguard.db.database import upsert
from reelguard.tenants.tables import CounterRow, HourRow


def increment(session: Session, tenant: str, amounts: Mapping[str, float]) -> None:
    # Always in the same order, or two transactions could wait for each other.
    rows = [{"tenant": tenant, "name": name, "total": amounts[name]} for name in sorted(amounts)]
    insert = upsert(session, CounterRow).values(rows)
    total = CounterRow.total + insert.excluded.total
    session.execute(
        insert.on_conflict_do_update(index_elements=["tenant", "name"], set_={"total": total})
    )


def count_stages(session: Session, tenant: str, seconds: Mapping[str, float]) -> None:
    times = {f"seconds:{stage}": amount for stage, amount in seconds.items()}
    increment(session, tenant, times | {f"runs:{stage}": 1 for stage in seconds})


def count_hour(session: Session, tenant: str, result: str, seconds: float) -> None:
    hour = now().replace(minute=0, second=0, microsecond=0)
    insert = upsert(session, HourRow).values(
        tenant=tenant, hour=hour, result=result, jobs=1, seconds=seconds
    )
    sums = {"jobs": HourRow.jobs + 1, "seconds": HourRow.seconds + seconds}
    session.execute(
        insert.on_conflict_do_update(index_elements=["tenant", "hour", "result"], set_=sums)
    )
